"""Views and rearrangements."""
import random

import numpy as np

from algorithms import WITH_COMPLEX, awkward, case, exactly, trial

EDGES = dict(constant="constant", nearest="edge", wrap="wrap", symmetric="symmetric", mirror="reflect")


def shaping(name, ways, shape=(4, 1, 5, 3)):
    """Each way is Lua code, and the same in NumPy. Each dtype tries one, and f32 all."""

    @case(name)
    def trials():
        for dtype, code in [(dtype, random.choice(list(ways))) for dtype in WITH_COMPLEX] + [("f32", code) for code in ways]:
            x = awkward(dtype, shape)
            yield trial(code, exactly(ways[code](x), dtype), (x, dtype))


shaping("buffer.squeeze", {"x:squeeze()": np.squeeze, "x:squeeze({ -3 })": np.squeeze,
                           "x:slice({ 1, 1 }):squeeze(1)": lambda x: x[0]})
shaping("buffer.unsqueeze", {"x:unsqueeze(1)": lambda x: x[None], "x:unsqueeze(-1)": lambda x: x[..., None]})
shaping("buffer.move_axis", {"x:move_axis(1, -1)": lambda x: np.moveaxis(x, 0, -1),
                             "x:move_axis(4, 2)": lambda x: np.moveaxis(x, 3, 1)})
shaping("buffer.diagonal", {"x:diagonal(%d)" % k: lambda x, k=k: x.diagonal(k, -2, -1) for k in (-9, -3, 0, 1, 3)})
shaping("buffer.windows", {
    "x:windows(2)": lambda x: np.lib.stride_tricks.sliding_window_view(x, 2, -1),
    "x:windows(3, 3, { step = 2 })": lambda x: np.lib.stride_tricks.sliding_window_view(x, 3, 2)[:, :, ::2]})
shaping("buffer.split", {"x:split(2)[2]": lambda x: np.split(x, 2)[1],
                         "x:split({ 1, 0, 4 }, 3)[3]": lambda x: np.split(x, [1, 1], 2)[2]})
shaping("buffer.flatten", {"x:flatten()": np.ravel})
shaping("buffer.roll", {"x:roll(%d, 3)" % k: lambda x, k=k: np.roll(x, k, 2) for k in (-7, 0, 2, 5)})
shaping("buffer.tile", {"x:tile(3)": lambda x: np.tile(x, 3), "x:tile({ 2, 1, 3, 1, 2 })": lambda x: np.tile(x, (2, 1, 3, 1, 2)),
                        "x:tile({ 0, 1 })": lambda x: np.tile(x, (0, 1))})
shaping("buffer.repeat_each", {"x:repeat_each(2, 3)": lambda x: x.repeat(2, 2),
                               "x:repeat_each({ 0, 3, 1, 0 }, 1)": lambda x: x.repeat([0, 3, 1, 0], 0)})
shaping("buffer.tril", {"x:tril(%d)" % k: lambda x, k=k: np.tril(x, k) for k in (-9, -1, 0, 1)})
shaping("buffer.triu", {"x:triu(%d)" % k: lambda x, k=k: np.triu(x, k) for k in (-9, -1, 0, 1)})
shaping("buffer.pad", {
    "x:pad(1, { value = 1 })": lambda x: np.pad(x, 1, constant_values=1),
    **{'x:pad({ { 1, 0 }, 2, { 0, 4 } }, { edge = "%s" })' % edge: lambda x, mode=mode: np.pad(x, [(1, 0), (2, 2), (0, 4)], mode)
       for edge, mode in EDGES.items()},
    **{'x[1][1]:pad(13, { edge = "%s" })' % edge: lambda x, mode=mode: np.pad(x[0, 0], 13, mode) for edge, mode in EDGES.items()},
}, (4, 1, 5))
shaping("cuda.eye", {"cuda.eye(3, x.dtype)": lambda x: np.eye(3, dtype=x.dtype),
                     "cuda.eye(2, 4, { dtype = x.dtype })": lambda x: np.eye(2, 4, dtype=x.dtype)})
shaping("cuda.ones_like", {"cuda.ones_like(x)": np.ones_like})
shaping("cuda.full_like", {"cuda.full_like(x, 1)": np.ones_like, "cuda.full_like(x, 0)": np.zeros_like})
shaping("cuda.meshgrid", {"cuda.stack({ cuda.meshgrid(x[1], x:slice({}, 1), x[2]) })":
                          lambda x: np.stack(np.meshgrid(x[0], x[:, 0], x[1], indexing="ij"))}, (4, 3))
shaping("cuda.broadcast", {"cuda.stack({ cuda.broadcast(x, x:slice({}, 1, { 1, 1 })) })":
                           lambda x: np.stack(np.broadcast_arrays(x, x[:, 0, :1]))})
