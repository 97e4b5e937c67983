"""Text, times and frames, beside NumPy's strings, datetime64 and records."""
import random

import numpy as np

from algorithms import case, exactly, integers, spelled, trial

COUNT, ROUNDS = 37, 3
# Labels spell numbers, so that a result's labels can be compared as a buffer. Their byte order is not their numbers'.
WORDS = ["1", "10", "19", "2", "200", "31", "4", "55", "9"]
MISSING = ""


def quoted(strings):
    return spelled(['"%s"' % each for each in strings])


def draw_text():
    """Gives the positions as an operand, the labels as Lua writes them, and the strings."""
    labels = sorted(random.sample(WORDS, 5))
    positions = integers(0, len(labels), (COUNT,))
    return (positions.astype("i4"), "i32"), quoted(labels), np.array([MISSING] + labels)[positions]


def as_numbers(strings):
    return exactly(np.array([int(each or 0) for each in strings], "i8"), "i64")


def draw_times():
    """Gives the seconds as an operand, and the times. Some are equal, and some before 1970."""
    pool = integers(-4 * 10**15, 4 * 10**15, (COUNT // 2,))
    times = pool[integers(0, len(pool) - 1, (COUNT,))].astype("datetime64[us]")
    return (seconds_of(times), "f64"), times


def seconds_of(times):
    return times.astype("i8") / 1e6


def as_bools(values):
    return exactly(values, "bool")


@case("buffer.labels")
def text():
    for _ in range(ROUNDS):
        (x, x_labels, a), (y, y_labels, b) = draw_text(), draw_text()
        word, words = random.choice(WORDS), random.sample(WORDS, 3)
        for code, expected in {
            "a:eq(b)": as_bools(a == b),
            "a:ne('%s')" % word: as_bools(a != word),
            "a:isin(%s)" % quoted(words): as_bools(np.isin(a, words)),
            "a:isin(b)": as_bools(np.isin(a, b)),
            "cuda.from(a:totable()):lt(cuda.from(b:totable()))": as_bools((a < b) & (a != MISSING)),
            "label_numbers(cuda.from(a:totable()):set(1, '%s'):sort())" % word: as_numbers(np.sort(np.append(a[1:], word))),
            "a:argsort()": exactly(np.argsort(a, kind="stable") + 1, "i64"),
            "label_numbers(a:sort())": as_numbers(np.sort(a)),
            "label_numbers(a:unique())": as_numbers(np.unique(a)),
            "label_numbers(cuda.group(a).keys)": as_numbers(np.unique(a)),
            "label_numbers(a[a:ne(b)])": as_numbers(a[a != b]),
            "label_numbers(cuda.concat({ a, b }):sort())": as_numbers(np.sort(np.concatenate([a, b]))),
            "label_numbers(cuda.where(a:ismissing(), b, a))": as_numbers(np.where(a == MISSING, b, a)),
        }.items():
            yield trial("local a, b = text(x, %s), text(y, %s) return %s" % (x_labels, y_labels, code), expected, x, y)


def on_text(code, expect):
    positions, labels, strings = draw_text()
    return trial("local a = text(x, %s) return %s" % (labels, code), expect(strings), positions)


def draw_gaps():
    values = integers(-5, 5, (COUNT,)).astype("f8")
    return np.where(values > 2, np.nan, values)


@case("buffer.ismissing")
def ismissing():
    values = draw_gaps()
    yield on_text("a:ismissing()", lambda a: as_bools(a == MISSING))
    yield trial("x:ismissing()", as_bools(np.isnan(values)), (values, "f64"))


@case("buffer.fill_missing")
def fill_missing():
    values = draw_gaps()
    yield on_text("label_numbers(a:fill_missing('77'))", lambda a: as_numbers(np.where(a == MISSING, "77", a)))
    yield trial("x:fill_missing(7)", exactly(np.nan_to_num(values, nan=7), "f64"), (values, "f64"))


@case("cuda.text.number")
def number():
    yield on_text("cuda.text.number(a:fill_missing('0'))", as_numbers)
    yield on_text("cuda.text.number(a:fill_missing('2.5e3'))",
                  lambda a: exactly(np.where(a == MISSING, "2.5e3", a).astype("f8"), "f64"))


@case("buffer.time")
def time():
    for _ in range(ROUNDS):
        (x, a), (y, b) = draw_times(), draw_times()
        moment, day = random.choice(a), random.choice(a).astype("datetime64[D]")
        in_india = "%s+05:30" % (moment + np.timedelta64(330, "m"))
        for code, expected in {
            "a:lt(b)": as_bools(a < b),
            "a:ge('%s')" % day: as_bools(a >= day),
            "a:eq('%s')" % moment: as_bools(a == moment),
            "a:eq('%s')" % in_india: as_bools(a == moment),
            "a:isin({ '%s', '%s' })" % (a[0], a[1]): as_bools(np.isin(a, a[:2])),
            "seconds(a:sort())": exactly(seconds_of(np.sort(a)), "f64"),
            "seconds(a:unique())": exactly(seconds_of(np.unique(a)), "f64"),
            "seconds(cuda.where(a:lt(b), a, '%s'))" % day: exactly(seconds_of(np.where(a < b, a, day)), "f64"),
        }.items():
            yield trial("local a, b = times(x), times(y) return " + code, expected, x, y)


@case("cuda.frame")
def frame():
    (x, labels, words), (y, times), numbers = draw_text(), draw_times(), integers(-50, 50, (COUNT,))
    t = np.rec.fromarrays([words, times, numbers], names="word, when, n")
    start = "local t = cuda.frame({ { 'word', x, labels = %s }, { 'when', y, time = true }, { 'n', z } })" % labels
    for code, rows in {
        "t[t.n:gt(0)]": t[t.n > 0],
        "t[t.when:argsort()]": t[np.argsort(t.when, kind="stable")],
        "t[cuda.sort_order({ t.word, t.n })]": t[np.lexsort([t.n, t.word])],
        "t[{ { 3, -2, 4 } }][{ 'n', 'when', 'word' }]": t[2:-1:4],
        "cuda.concat({ t[~t.word:ismissing()], t })": np.concatenate([t[t.word != MISSING], t]),
    }.items():
        for column, expected in {
            "label_numbers(%s.word)": as_numbers(rows["word"]),
            "seconds(%s.when)": exactly(seconds_of(rows["when"]), "f64"),
            "%s.n": exactly(rows["n"], "i64"),
        }.items():
            yield trial("%s return %s" % (start, column % code), expected, x, y, (numbers, "i64"))
