"""PyTorch's side of measurements.lua. As a program, it prints the seconds that the exploring script takes."""

import pathlib
import statistics
import time

import torch
import torch.cuda.jiterator

NAMES = {"xp": torch, "F": torch.nn.functional, "jit": torch.cuda.jiterator._create_jit_fn}


def operands():
    """As operands.lua makes them, for 1024 floats."""
    def floats(*shape):
        return 1 + 7.9 * torch.rand(shape, device="cuda")

    def integers(end):
        return torch.randint(end, (1024,), device="cuda")

    return dict(NAMES, x=floats(1024), y=floats(1024), m=floats(32, 32), w=floats(32, 32), triples=floats(341, 3),
                others=floats(341, 3), i=integers(100).int(), j=integers(100), p=integers(1024),
                mask=integers(2).bool(), window=floats(3, 3), z=floats(1024).cfloat(),
                sorted=torch.arange(1.0, 1025, device="cuda"),
                a=0.5 + torch.arange(31.5, 63, device="cuda").diag())


def time_small_call(code, count):
    """Microseconds for each call, in a loop that ends with a wait."""
    call = eval("lambda: " + code, operands())

    def sample():
        began = time.perf_counter()
        for _ in range(count):
            call()
        torch.cuda.synchronize()
        return (time.perf_counter() - began) / count * 1e6

    sample()
    return statistics.median(sample() for _ in range(21))


def explore():
    lines = pathlib.Path(__file__).with_name("explore.txt").read_text().splitlines()
    names, began = dict(NAMES), time.perf_counter()
    for line in lines:
        code = line.split(" @ ", 1)[1]
        try:
            compiled = compile(code, "explore", "eval")
        except SyntaxError:
            compiled = compile(code, "explore", "exec")
        str(eval(compiled, names))
        torch.cuda.synchronize()
    return time.perf_counter() - began


if __name__ == "__main__":
    print(explore())
