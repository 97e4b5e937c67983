"""Fourier transforms."""
import random

import numpy as np

from algorithms import awkward, case, exactly, spelled, trial
from numerics import PRECISIONS, near, options, smooth, wide

LENGTHS = [1, 2, 3, 8, 30, 31, 37, 64, 77, 101, 1009, 1024, 1155]
# The shape, the axes from 1, and the sizes.
FORMS = [((3, 5, 6), None, None), ((3, 5, 6), 1, None), ((3, 5, 6), 2, 8), ((3, 5, 6), -1, 3), ((3, 7, 6), [2, 3], None),
         ((4, 5, 6), [3, 1], [5, 7]), ((4, 5, 6), [1, 2, 3], None), ((2, 3, 2, 4, 3), [5, 2, 1, 4], [4, 3, 3, 2]),
         ((0, 4), None, None), ((3, 1, 4), [1, 2], [3, 1]), ((2, 37, 5), [2, 3], [37, 9])]


def transform(name, function, inputs, gives_real=False):
    def one(dtype, shape, axes, size, norm=None):
        x, listed = smooth(dtype, shape), np.atleast_1d(axes or -1)
        values = function(wide(x), None if size is None else list(np.atleast_1d(size)), [a - (a > 0) for a in listed], norm)
        is_double = dtype in ("f64", "c128", "i64")
        gives = ("f64" if is_double else "f32") if gives_real else ("c128" if is_double else "c64")
        code = "cuda.fft.%s(x, %s, %s)" % (name, spelled(axes), options(size=size, norm=norm))
        return trial(code, near(values, gives, 64), (x, dtype))

    @case("cuda.fft." + name)
    def trials():
        for length in LENGTHS:
            for dtype in inputs[-2:]:
                yield one(dtype, (2, length // 2 + 1 if gives_real else length), None, length if gives_real else None)
        for form in FORMS:
            yield one(random.choice(inputs[-2:]), *form, random.choice([None, "backward", "ortho", "forward"]))
        for dtype in inputs + ["u8", "i64", "f16"]:
            yield one(dtype, (12,), None, None)


transform("fft", np.fft.fftn, PRECISIONS)
transform("ifft", np.fft.ifftn, PRECISIONS)
transform("rfft", np.fft.rfftn, PRECISIONS[:2])
transform("irfft", np.fft.irfftn, PRECISIONS, gives_real=True)


@case("cuda.fft.frequencies")
def frequencies():
    for n in 1, 2, 7, 8:
        yield trial("cuda.fft.frequencies(%d)" % n, near(np.fft.fftfreq(n), "f64", 2))
        yield trial("cuda.fft.frequencies(%d, { spacing = 0.1, real = true })" % n, near(np.fft.rfftfreq(n, 0.1), "f64", 2))


for name, function in dict(shift=np.fft.fftshift, unshift=np.fft.ifftshift).items():
    @case("cuda.fft." + name)
    def trials(name=name, function=function):
        for dtype, axes in ("c64", None), ("f32", 2), ("u8", [1, 3]):
            x = awkward(dtype, (3, 4, 5))
            expected = exactly(function(x, axes and list(np.atleast_1d(axes) - 1)), dtype)
            yield trial("cuda.fft.%s(x, %s)" % (name, spelled(axes)), expected, (x, dtype))
