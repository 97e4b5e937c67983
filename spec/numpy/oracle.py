"""Prints seeded trials, one Lua table to a line: code, its operands, and what NumPy says it gives.

usage: oracle.py SEED [RANKS]

With RANKS it prints only the world's trials, in turn for each of so many ranks.
The filters' trials need SciPy and Pillow.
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
    MODULES.append("image")
for module in MODULES:
    importlib.import_module(module + "_cases")


def literal(value):
    if isinstance(value, dict):
        return "{%s}" % ",".join("%s=%s" % (key, literal(item)) for key, item in value.items() if item is not None)
    if isinstance(value, (list, tuple)):
        return "{%s}" % ",".join(map(literal, value))
    if isinstance(value, np.ndarray):
        return literal(value.ravel().tolist())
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
    if len(sys.argv) > 2:
        world_cases.SIZE = int(sys.argv[2])
    for name in {**cases.CASES, **complex_cases.CASES}:
        if len(sys.argv) > 2 and not name.startswith("world."):
            continue
        random.seed(sys.argv[1] + name)  # a new case leaves the others as they were
        for trial in itertools.chain(cases.CASES.get(name, list)(), complex_cases.CASES.get(name, list)()):
            print(literal(dict(trial, name=name)))


main()
