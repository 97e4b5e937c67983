"""Seeded tables for the trials, as pandas frames of Python values with None for what is missing."""
import random

import pandas as pd

CASES = {}
WORDS = ["", " pad\t", "Oslo", "oslo", "a,b,,c", "Bern", "b", "bb", "50%", "a_b", "long " * 9, "x\u00a0", "日本語"]
# Clocks changed an hour after each of these, in Oslo, Havana, Lord Howe Island, São Paulo and Apia.
CHANGES = [1774742400, 1792886400, 1793505600, 1772942400, 1775311200, 1541296800, 1325235600]
POOLS = dict(
    bool=[False, True],
    u8=[0, 1, 2, 3, 255],
    i16=[-3, -1, 0, 1, 2, 3, 255],
    i32=[-2**31, -1, 0, 1, 2, 3, 4, 5, 2**31 - 1],
    i64=[-1, 0, 1, 2, 3, 4, 5, 6],
    wide=[-2**63 + 1, -1, 0, 2, 2**53, 2**53 + 1, 2**60, 2**60 + 1, 2**63 - 1],
    u64=[0, 2, 2**60, 2**60 + 1, 2**63, 2**64 - 1],
    nullable=[None, -1, 2, 2**60, 2**60 + 1],
    f32=[None, -0.0, 0.0, 0.5, 1.0, 2.0, 3.0, 255.0],
    f64=[None, -1.0, -0.0, 0.0, 0.5, 1.0, 2.0, 3.0, 2.0**53, 2.0**60, 2.0**63],
    time=[None, -86400.5, 0.0, 1772323200.0, 1772323200.25, 1772326800.0],
    text=[None] + WORDS,
)


def case(*names):
    def add(function):
        CASES[names] = function
        return function
    return add


def values(kind, rows):
    if kind == "real":
        return [None if random.random() < 0.1 else round(random.gauss(5, 3), 1) for _ in range(rows)]
    if kind == "moment":
        return [None if random.random() < 0.1 else 1772323200.0 + 600 * random.randrange(60) for _ in range(rows)]
    pool = random.sample(POOLS[kind], random.randint(min(4, len(POOLS[kind])), len(POOLS[kind])))
    return [random.choice(pool) for _ in range(rows)]


class Table:
    """`kinds` has the type of each column, as spec/pandas/trials.lua takes it."""

    def __init__(self, **columns):
        self.kinds = {name: dict(real="f64", moment="time", wide="i64").get(kind, kind)
                      for name, (kind, _) in columns.items()}
        self.frame = pd.DataFrame({name: pd.Series(list(cells), dtype=object) for name, (_, cells) in columns.items()})

    def __getitem__(self, name):
        return self.frame[name]

    def __len__(self):
        return len(self.frame)

    def floats(self, name):
        return pd.Series([float("nan") if cell is None else float(cell) for cell in self[name]], dtype=float)

    def codes(self, names):
        """A number for each row, in the order of its keys. Missing text and integers come first, and NaN last."""
        def key(name, cell):
            return (0, cell) if cell is not None else (1, 0) if self.kinds[name] in ("f32", "f64", "time") else (-1, 0)
        keys = [tuple(key(name, self[name][row]) for name in names) for row in range(len(self))]
        places = {each: place for place, each in enumerate(sorted(set(keys)))}
        return pd.Series([places[each] for each in keys], dtype="int64")

    def columns_at(self, rows):
        """None gives missing values."""
        return {name: with_gaps(kind, [None if row is None else self[name][row] for row in rows], self[name])
                for name, kind in self.kinds.items()}

    def at(self, rows):
        return Table(**self.columns_at(list(rows)))


def with_gaps(kind, cells, source=()):
    """Whole numbers that have gained a missing value are doubles, unless those would round one of their source."""
    cells = [None if cell is None or cell != cell else cell for cell in cells]
    if None not in cells or kind in ("f32", "f64", "time", "text", "nullable"):
        return kind, cells
    return ("f64" if all(float(cell) == cell for cell in source) else "nullable"), cells


def column(kind, cells, source=()):
    return Table(result=with_gaps(kind, list(cells), source))


def draw(rows, **kinds):
    return Table(**{name: (kind, values(kind, rows)) for name, kind in kinds.items()})


def sizes():
    return [0, 1, 23, 300]


def trial(code, expected, t, u=None, tolerance=0):
    return dict(code=code, expected=expected, t=t, u=u, tolerance=tolerance)
