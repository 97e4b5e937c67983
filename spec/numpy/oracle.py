"""Writes seeded trials, one Lua table to a line: code, its operands, and what NumPy says it gives.

usage: oracle.py PATH SEED [RANKS]

The elements of arrays go to PATH.bin, as 8-byte integers or doubles. With RANKS it writes only the world's trials, in
turn for each of so many ranks. The filters' trials need SciPy and Pillow.
"""
import importlib
import importlib.util
import itertools
import random
import sys

import numpy as np

import cases
import complex_cases
import world_cases

# These add to cases.CASES, and have their own trials of complex numbers.
MODULES = "positions order statistics counting shape product linalg fft column".split()
if importlib.util.find_spec("scipy") and importlib.util.find_spec("PIL"):
    MODULES += ["image", "sparse"]
for module in MODULES:
    importlib.import_module(module + "_cases")


# By NumPy's kind of dtype. Lua wraps unsigned integers, as u64 needs.
STORED_AS = dict(b=("boolean", "<i8"), i=("integer", "<i8"), u=("integer", "<u8"), f=("float", "<f8"),
                 c=("complex", "<c16"))
ELEMENTS = open(sys.argv[1] + ".bin", "wb")


def stored(array):
    kind, dtype = STORED_AS[array.dtype.kind]
    reference = dict(kind=kind, offset=ELEMENTS.tell(), count=array.size)
    ELEMENTS.write(array.astype(dtype).tobytes())
    return reference


def literal(value):
    if isinstance(value, dict):
        return "{%s}" % ",".join("%s=%s" % (key, literal(item)) for key, item in value.items() if item is not None)
    if isinstance(value, (list, tuple)):
        return "{%s}" % ",".join(map(literal, value))
    if isinstance(value, np.ndarray):
        return literal(stored(value))
    if isinstance(value, str):
        return "[=[%s]=]" % value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return hex(value % 2**64)  # Lua wraps these, as u64 needs
    if isinstance(value, complex):
        return "complex(%s,%s)" % (literal(value.real), literal(value.imag))
    value = float(value)
    if value != value:
        return "-nan" if np.signbit(value) else "nan"
    return value.hex().replace("inf", "1e999")


def main():
    np.seterr(all="ignore")
    path, seed, *ranks = sys.argv[1:]
    if ranks:
        world_cases.SIZE = int(ranks[0])
    with open(path, "w") as lines, ELEMENTS:
        for name in {**cases.CASES, **complex_cases.CASES}:
            if ranks and not name.startswith("world."):
                continue
            random.seed(seed + name)  # a new case leaves the others as they were
            for trial in itertools.chain(cases.CASES.get(name, list)(), complex_cases.CASES.get(name, list)()):
                print(literal(dict(trial, name=name)), file=lines)


main()
