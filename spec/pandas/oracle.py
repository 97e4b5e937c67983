"""Writes seeded trials, one Lua table to a line: code, the tables t and u that it takes, and what pandas says it gives.

usage: oracle.py PATH SEED
"""
import numbers
import random
import sys
import warnings

import numpy as np

import frame_cases  # noqa: F401, since these add to CASES
import group_cases  # noqa: F401
import text_cases  # noqa: F401
from tables import CASES, Table


def cell(value, kind):
    if value is None or value != value:
        return "false"
    if kind == "text":
        return '"%s"' % "".join(chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else "\\%03d" % byte
                                for byte in value.encode())
    if kind == "bool":
        return str(bool(value)).lower()
    if kind in ("f32", "f64", "time"):
        return float(value).hex().replace("inf", "1e999")
    return hex(int(value) % 2**64)  # Lua wraps these, as u64 needs


def literal(value):
    if isinstance(value, Table):
        return "{%s}" % ",".join("{%s,'%s',{%s}}" % (cell(name, "text"), kind, ",".join(cell(v, kind) for v in value[name]))
                                 for name, kind in value.kinds.items())
    if isinstance(value, (bool, np.bool_)):
        return cell(value, "bool")
    return repr(value) if isinstance(value, numbers.Number) else cell(value, "text")


def main():
    warnings.simplefilter("ignore")  # Empty and constant groups are the point.
    path, seed = sys.argv[1:]
    with open(path, "w") as lines:
        for names, trials in CASES.items():
            random.seed(seed + names[0])  # a new case leaves the others as they were
            for trial in trials():
                print("{%s}" % ",".join("%s=%s" % (key, literal(value)) for key, value in trial.items() if value is not None),
                      file=lines)


main()
