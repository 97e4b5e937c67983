"""The results for each group, and for each row of a group or of a whole buffer."""
import itertools

import numpy as np
import pandas as pd

from tables import Table, case, column, draw, sizes, trial

# With `count`, the keys 0 and -1 are in no group, and some groups are empty.
GROUPINGS = ["cuda.group(t.k)", "cuda.group(t.k, { count = 8 })"]


def groupings(**kinds):
    """Gives a table, Lua for its groups, each row's key or NaN, and the keys of all the groups."""
    for rows, code in itertools.product(sizes(), GROUPINGS):
        t = draw(rows, k="i64", **kinds)
        keys = t.floats("k")
        if "count" in code:
            yield t, code, keys.where(keys > 0), np.arange(1.0, 9)
        else:
            yield t, code, keys, np.unique(keys)


def ranks_of(t, name):
    """Numbers in the order of any column's values, with NaN where those are missing."""
    return t.codes([name]).astype(float).where(t[name].notna())


@case("groups.count", "groups.distinct_count", "groups.last", "groups.argmin", "groups.argmax")
def counts():
    for kind in ("real", "text", "nullable", "u8"):
        for t, g, keys, every in groupings(v=kind):
            grouped = ranks_of(t, "v").groupby(keys)
            def each(series):
                return column("i64", series.reindex(every).fillna(0).astype("int64"))
            yield trial(g + ":count(t.v)", each(grouped.count()), t)
            yield trial(g + ":distinct_count(t.v)", each(grouped.nunique()), t)
            yield trial(g + ".last", each(pd.Series(np.arange(1.0, len(t) + 1)).groupby(keys).last()), t)
            for name, worst in (("min", np.inf), ("max", -np.inf)):
                rows = getattr(ranks_of(t, "v").fillna(worst).groupby(keys), "idx" + name)() + 1
                yield trial("%s:arg%s(t.v, { skip_nan = true })" % (g, name), each(rows), t)
                if kind == "real":
                    rows = getattr(ranks_of(t, "v").fillna(-worst).groupby(keys), "idx" + name)() + 1
                    yield trial("%s:arg%s(t.v)" % (g, name), each(rows), t)


@case("groups.median", "groups.quantile", "groups.correlation")
def statistics():
    for kind, result in (("real", "f64"), ("moment", "time"), ("i64", "f64")):
        for t, g, keys, every in groupings(v=kind, w="real"):
            v, w = t.floats("v"), t.floats("w")
            grouped, is_whole = v.groupby(keys), v.notna().groupby(keys).all()
            for code, expected in {
                ":median(t.v)": grouped.median().where(is_whole),
                ":median(t.v, { skip_nan = true })": grouped.median(),
                ":quantile(t.v, 0.3, { skip_nan = true })": grouped.quantile(0.3),
                ":quantile(t.v, 1)": grouped.max().where(is_whole),
            }.items():
                yield trial(g + code, column(result, expected.reindex(every)), t, tolerance=1e-14)
            found = [(v[keys == key] - v.min()).corr(w[keys == key]) for key in every]
            yield trial(g + ":correlation(t.v, t.w, { skip_nan = true })", column("f64", found), t, tolerance=1e-9)
            found = [np.nan if (v + w)[keys == key].isna().any() else value for key, value in zip(every, found)]
            yield trial(g + ":correlation(t.v, t.w)", column("f64", found), t, tolerance=1e-9)


def windows(**kinds):
    """Gives a table, Lua for a call with the place of its name and arguments, and each row's key."""
    for t, g, keys, _ in groupings(**kinds):
        yield t, g + ":%s(t.v, %s)", keys
    for t in (draw(rows, **kinds) for rows in sizes()):
        yield t, "t.v:%s(%s)", pd.Series(np.zeros(len(t)))


def cells_at(t, rows):
    return [None if row != row else t["v"][int(row)] for row in rows]


@case("groups.rank", "buffer.rank")
def rank():
    for kind in ("f64", "text", "nullable", "i16"):
        for (t, call, keys), ties, descending in itertools.product(
                windows(v=kind), ("min", "dense", "first", "average"), (False, True)):
            ranks = ranks_of(t, "v").groupby(keys).rank(ties, not descending).reindex(keys.index).where(keys.notna())
            options = "{ ties = '%s', descending = %s }" % (ties, str(descending).lower())
            yield trial(call % ("rank", options), column("f64" if ties == "average" else "i64", ranks), t)


@case("groups.shift", "buffer.shift", "groups.fill_forward", "buffer.fill_forward")
def moves():
    for kind in ("real", "text", "time", "wide", "nullable", "i32"):
        for t, call, keys in windows(v=kind):
            rows = pd.Series(np.arange(len(t)), dtype=float)
            for distance in (1, -2, 0, 1000):
                cells = cells_at(t, rows.groupby(keys).shift(distance).reindex(keys.index).where(keys.notna()))
                widened = column(t.kinds["v"], [None], t["v"] if kind != "nullable" else ()).kinds["result"]
                yield trial(call % ("shift", distance), column(widened, cells), t)
            filled = rows.where(t["v"].notna()).groupby(keys).ffill().reindex(keys.index).where(keys.notna(), rows)
            yield trial(call % ("fill_forward", "nil"), column(t.kinds["v"], cells_at(t, filled)), t)


@case("groups.cumsum")
def cumsum():
    for kind in ("real", "i16"):
        for t, g, keys, _ in groupings(v=kind):
            v, result = t.floats("v"), "f64" if kind == "real" else "i64"
            sums = v.groupby(keys).cumsum().reindex(keys.index).where(keys.notna())
            yield trial(g + ":cumsum(t.v, { skip_nan = true })", column(result, sums), t, tolerance=1e-12)
            is_spoiled = v.isna().astype(float).groupby(keys).cummax().reindex(keys.index) > 0
            yield trial(g + ":cumsum(t.v)", column(result, sums.mask(is_spoiled)), t, tolerance=1e-12)


def rolled(t, keys, size, name, by):
    found = pd.Series(np.nan, keys.index)
    for key in keys.dropna().unique():
        v = t.floats("v")[keys == key]
        times = t.floats("at")[v.index].dropna().sort_values(kind="stable")
        rows = times.index if by else v.index
        series = pd.Series(v[rows].values, pd.to_datetime(times.values, unit="s") if by else rows)
        if name == "count":
            series = series.notna().astype(float)
        window = series.rolling("%ds" % size if by else size, min_periods=1)
        found[rows] = getattr(window, "sum" if name == "count" else name)().values
    return found


@case("groups.rolling", "buffer.rolling")
def rolling():
    for kind in ("real", "i64"):
        for (t, call, keys), name, (size, by) in itertools.product(
                windows(v=kind, at="moment"), ("sum", "mean", "min", "max", "std", "count"),
                ((1, False), (3, False), (280, False), (1800, True))):
            result = "i64" if name == "count" or kind == "i64" and name in ("sum", "min", "max") else "f64"
            arguments = "%d, '%s'%s" % (size, name, ", { by = t.at }" if by else "")
            # pandas updates one total as its window moves, so its deviations are good to only half their digits.
            yield trial(call % ("rolling", arguments), column(result, rolled(t, keys, size, name, by)), t,
                        tolerance=1e-6 if name == "std" else 1e-12)
    t = draw(40, v="moment", at="moment")
    yield trial("t.v:rolling(4, 'max')", column("time", rolled(t, pd.Series(np.zeros(40)), 4, "max", False)), t)
    t = Table(v=("f64", [1.0, 1e300, float("inf"), 2.0, 3.0, 4.0]))
    yield trial("t.v:rolling(2, 'sum')", column("f64", [sum(t["v"][max(i - 1, 0):i + 1]) for i in range(6)]), t)
