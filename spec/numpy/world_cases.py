"""The calls between ranks. Each call is one trial for each rank in turn, with that rank's operands and result."""
import random

import numpy as np

from algorithms import COMPLEX_IN, WITH_COMPLEX, awkward, exactly, integers, trial
from cases import case
from values import FLOATS, HELD_IN

SIZE = 1
SHAPE = (3, 5)


def one_for_each_rank(dtype, shape=SHAPE):
    return [awkward(dtype, shape) for _ in range(SIZE)]


def small_numbers(dtype):
    """Whole numbers whose sums and products are exact in any order."""
    values = integers(-3, 3, SHAPE)
    if dtype in COMPLEX_IN:
        return (values + 1j * integers(-3, 3, SHAPE)).astype(COMPLEX_IN[dtype])
    return values.astype(HELD_IN[dtype])


@case("world.allreduce")
def allreduce():
    for dtype in WITH_COMPLEX:
        for name, function in dict(sum=np.add, prod=np.multiply, min=np.minimum, max=np.maximum).items():
            is_order, code = name in ("min", "max"), 'cuda.world():allreduce(x, "%s")' % name
            if not is_order and (dtype in FLOATS or dtype in COMPLEX_IN):
                own = [small_numbers(dtype) for _ in range(SIZE)]
            else:
                own = one_for_each_rank(dtype)
            expected = "have no order"
            if not (is_order and dtype in COMPLEX_IN):
                expected = dict(exactly(function.reduce(own, dtype=own[0].dtype), dtype), any_zero=True)
            for x in own:
                yield trial(code, expected, (x, dtype))


@case("world.broadcast")
def broadcast():
    for dtype in WITH_COMPLEX:
        own, root = one_for_each_rank(dtype), random.randrange(SIZE)
        for x in own:
            yield trial("cuda.world():broadcast(x, %d)" % root, exactly(own[root], dtype), (x, dtype))


@case("world.allgather")
def allgather():
    for dtype in WITH_COMPLEX:
        for own in one_for_each_rank(dtype), [awkward(dtype, (rank + 1, 4)) for rank in range(SIZE)]:
            for x in own:
                yield trial("cuda.world():allgather(x)", exactly(np.concatenate(own), dtype), (x, dtype))


@case("world.exchange")
def exchange():
    for dtype in WITH_COMPLEX:
        own = one_for_each_rank(dtype, (SIZE, *SHAPE))
        code = "cuda.concat(cuda.world():exchange(x:split(%d)))" % SIZE
        for x, received in zip(own, np.swapaxes(own, 0, 1)):
            yield trial(code, exactly(received, dtype), (x, dtype))


@case("world.send_receive")
def send_receive():
    for dtype in WITH_COMPLEX:
        own = one_for_each_rank(dtype)
        for rank, received in enumerate(np.roll(own, 1, 0)):
            code = "cuda.world():send_receive(x, %d, y, %d)" % ((rank + 1) % SIZE, (rank - 1) % SIZE)
            yield trial(code, exactly(received, dtype), (own[rank], dtype), (awkward(dtype, SHAPE), dtype))


@case("world.send")
@case("world.receive")
def chain():
    """Each rank passes rank 0's values on to the next."""
    for dtype in WITH_COMPLEX:
        own = one_for_each_rank(dtype)
        for rank, x in enumerate(own):
            receive = "cuda.world():receive(x, %d) " % (rank - 1) if rank > 0 else ""
            send = "cuda.world():send(x, %d) " % (rank + 1) if rank + 1 < SIZE else ""
            yield trial(receive + send + "return x", exactly(own[0], dtype), (x, dtype))


@case("world.share")
def share():
    for count in 0, 1, 7, 2**20 + 1:
        ends = np.cumsum([0] + [len(part) for part in np.array_split(np.arange(count), SIZE)])
        for rank in range(SIZE):
            code = 'cuda.from({ cuda.world():share(%d) }, "i64")' % count
            yield trial(code, exactly([ends[rank] + 1, ends[rank + 1]], "i64"))
