"""The functions of cuda.table."""
import itertools
import random

import pandas as pd

from tables import Table, case, draw, sizes, trial, with_gaps


def sample(rows):
    return draw(rows, k="text", n="i64", x="real", when="time", id="nullable", ok="bool")


@case("cuda.table.head", "cuda.table.tail", "cuda.table.rename", "cuda.table.drop", "cuda.table.column_names")
def parts():
    for t in map(sample, sizes()):
        for name, count in itertools.product(("head", "tail"), (0, 3, 1000)):
            yield trial("t:%s(%d)" % (name, count), t.at(getattr(t.frame, name)(count).index), t)
        yield trial("cuda.table.head(t)", t.at(t.frame.head(10).index), t)
        whole, changed = t.columns_at(range(len(t))), t.frame.rename(columns=dict(k="n", n="k")).drop(columns=["x", "ok"])
        old = dict(k="n", n="k")
        yield trial("t:rename({ k = 'n', n = 'k' }):drop({ 'x', 'ok' })",
                    Table(**{name: whole[old.get(name, name)] for name in changed.columns}), t)
        yield trial("cuda.from(t:column_names())", Table(result=("text", t.frame.columns)), t)


@case("cuda.table.sort", "cuda.table.drop_missing", "cuda.table.distinct")
def rows():
    for t in map(sample, sizes()):
        keys = pd.DataFrame({name: t.codes([name]) for name in t.kinds})
        yield trial("t:sort('x')", t.at(keys.sort_values("x", kind="stable").index), t)
        order = keys.assign(when=t.floats("when")).sort_values(["k", "id", "when"], ascending=[False, True, False])
        yield trial("t:sort({ 'k', 'id', 'when' }, { descending = { true, false, true } })", t.at(order.index), t)
        yield trial("t:drop_missing()", t.at(t.frame.dropna().index), t)
        yield trial("t:drop_missing({ 'n', 'k' })", t.at(t.frame.dropna(subset=["n", "k"]).index), t)
        yield trial("t:distinct()", t.at(keys.drop_duplicates().index), t)
        yield trial("t:distinct({ 'when', 'k' }, { keep = 'last' })",
                    t.at(keys.drop_duplicates(["when", "k"], keep="last").index), t)


@case("cuda.table.count_by", "cuda.table.group_by")
def counts():
    for t, names in itertools.product(map(sample, sizes()), (["k"], ["ok", "id", "when"], ["n", "k"])):
        grouped, listed = pd.Series(range(len(t)), dtype="int64").groupby(t.codes(names)), "{ '%s' }" % "', '".join(names)
        keys = t.columns_at(list(grouped.first()))
        yield trial("(t:group_by(%s))" % listed, Table(**{name: keys[name] for name in names}), t)
        order = (-grouped.size()).sort_values(kind="stable").index
        keys = t.columns_at(list(grouped.first()[order]))
        yield trial("t:count_by(%s)" % listed,
                    Table(**{name: keys[name] for name in names}, count=("i64", grouped.size()[order])), t)


@case("cuda.table.describe")
def describe():
    for t in map(sample, sizes()):
        facts = [(pd.Series(dtype=float) if kind == "text" else t.floats(name)).describe() for name, kind in t.kinds.items()]
        theirs = dict(mean="mean", std="std", min="min", q1="25%", median="50%", q3="75%", max="max")
        expected = Table(
            name=("text", t.kinds), type=("text", [kind.replace("nullable", "i64") for kind in t.kinds.values()]),
            missing=("i64", t.frame.isna().sum()), distinct=("i64", t.frame.nunique()),
            **{ours: with_gaps("f64", [each[name] for each in facts]) for ours, name in theirs.items()})
        yield trial("t:describe()", expected, t, tolerance=1e-9)


def key_numbers(t, u, names):
    """Python compares integers with floats exactly. A row with a missing key gets a number of its own."""
    known, own = {}, itertools.count(-1, -1)
    def number(key):
        return next(own) if None in key else known.setdefault(key, len(known))
    return [pd.DataFrame({"key": pd.Series([number(key) for key in zip(*map(side.__getitem__, names))], dtype="int64"),
                          row: pd.Series(range(len(side)), dtype="int64")}) for side, row in ((t, "left"), (u, "right"))]


def as_rows(series):
    return [None if row != row else int(row) for row in series]


def joined(t, u, names, how):
    left, right = key_numbers(t, u, names)
    if how in ("semi", "anti"):
        return t.at(left.left[left.key.isin(right.key) == (how == "semi")])
    pairs = left.merge(right, on="key", how="outer" if how == "full" else how).sort_values(["left", "right"])
    lefts, rights = as_rows(pairs.left), as_rows(pairs.right)
    columns = t.columns_at(lefts)
    for name in names:
        columns[name] = t.kinds[name], [u[name][b] if a is None else t[name][a] for a, b in zip(lefts, rights)]
    for name, cells in u.columns_at(rights).items():
        if name not in names:
            columns[name + "_right" if name in columns else name] = cells
    return Table(**columns)


@case("cuda.table.join")
def join():
    numbers = ["bool", "u8", "i16", "i32", "i64", "wide", "u64", "nullable", "f32", "f64"]
    for left, right in itertools.product(numbers, numbers):
        t, u = draw(23, k=left, x="real"), draw(9, k=right, x="i32")
        yield trial("t:join(u, 'k', { how = 'left' })", joined(t, u, ["k"], "left"), t, u)
    for keys in (dict(a="text"), dict(a="time"), dict(a="i64", b="text"), dict(a="wide", b="f64", c="i32", d="nullable")):
        for rows, other_rows in ((0, 5), (5, 0), (40, 3), (60, 200)):
            t, u = draw(rows, n="wide", **keys, s="text"), draw(other_rows, s="text", **keys, n="wide", ok="bool")
            unique = u.at(u.codes(list(keys)).drop_duplicates().index)
            for how, other in itertools.product(("inner", "left", "full", "semi", "anti"), (u, unique)):
                code = "t:join(u, { '%s' }, { how = '%s' })" % ("', '".join(keys), how)
                yield trial(code, joined(t, other, list(keys), how), t, other)
    t, u = draw(30, k="text", n="i64"), draw(30, k="text", x="real")
    yield trial("t:join(u:rename({ k = 'key', x = 'n' }), 'k', { right_on = 'key', suffix = '2' }):rename({ n2 = 'x' })",
                joined(t, u, ["k"], "inner"), t, u)


@case("cuda.table.join_asof")
def join_asof():
    for (rows, other_rows), kind, direction, by in itertools.product(
            ((0, 4), (4, 0), (80, 40)), ("moment", "i64"), ("backward", "forward", "nearest"), ([], ["k"], ["k", "ok"])):
        t, u = draw(rows, k="text", ok="bool", at=kind), draw(other_rows, at=kind, k="text", ok="bool", n="i32")
        tolerance = random.choice([None, 0, 600 if kind == "moment" else 1])
        sides = key_numbers(t, u, by) if by else key_numbers(*(Table(z=("i64", [0] * len(side))) for side in (t, u)), ["z"])
        left, right = (side.assign(on=table.floats("at")).dropna().sort_values("on", kind="stable")
                       for side, table in zip(sides, (t, u)))
        found = pd.merge_asof(left, right, on="on", by="key", direction=direction,
                              tolerance=None if tolerance is None else float(tolerance))
        partners = dict(zip(found.left, as_rows(found.right)))
        columns = t.columns_at(range(rows))
        for name, cells in u.columns_at([partners.get(row) for row in range(rows)]).items():
            if name not in by + ["at"]:
                columns[name + "_right" if name in columns else name] = cells
        options = "direction = '%s', tolerance = %s" % (direction, "nil" if tolerance is None else tolerance)
        options += ", by = { '%s' }" % "', '".join(by) if by else ""
        yield trial("t:join_asof(u, 'at', { %s })" % options, Table(**columns), t, u)


@case("cuda.table.pivot", "cuda.table.unpivot")
def pivot():
    for rows, combine in itertools.product(sizes(), ("sum", "max", "count", "last", None)):
        t = draw(rows, k="text", across="i16", n="i64")
        t = t if combine else t.at(t.codes(["k", "across"]).drop_duplicates().index)
        long = pd.DataFrame(dict(k=t.codes(["k"]), across=t.floats("across"), n=t.floats("n")))
        wide = long.groupby(["k", "across"]).n.agg(combine or "first").unstack()
        kind = "f64" if wide.isna().any().any() else "i64"
        keys = t.columns_at(list(pd.Series(long.index).groupby(long.k).first()))["k"]
        expected = Table(k=keys, **{"%d" % name: with_gaps(kind, wide[name]) for name in wide.columns})
        yield trial("t:pivot('k', 'across', 'n', { combine = %s })" % (repr(combine) if combine else "nil"), expected, t)
    for t in (draw(rows, k="text", n="i32", x="real") for rows in sizes()[2:]):
        long = t.frame.melt("k")
        yield trial("t:unpivot('k')", Table(k=("text", long.k), name=("text", long.variable), value=("f64", long.value)), t)
