"""cuda.text and cuda.date."""
import datetime
import itertools
import random
import re
import zoneinfo

import pandas as pd

from tables import CHANGES, WORDS, Table, case, column, draw, sizes, trial

ZONES = ["Europe/Oslo", "America/Havana", "Australia/Lord_Howe", "America/Sao_Paulo", "Pacific/Apia", "Asia/Kolkata"]
EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.timezone.utc)


def texts():
    """The last has enough labels to keep them only on the device."""
    many = ["id%05d,%s" % (random.randrange(50000), random.choice(WORDS)) for _ in range(4500)]
    return [draw(rows, s="text") for rows in sizes()] + [Table(s=("text", many))]


def each(t, kind, function, missing=None):
    return column(kind, [missing if cell is None else function(cell) for cell in t["s"]])


@case("cuda.text.contains", "cuda.text.starts_with", "cuda.text.ends_with", "cuda.text.like", "cuda.text.length")
def tests():
    for t in texts():
        for word in ("", "b", "slo", "本語", "id1") if len(t) < 1000 else ("id1",):
            for name, holds in dict(contains=str.__contains__, starts_with=str.startswith, ends_with=str.endswith).items():
                yield trial("cuda.text.%s(t.s, '%s')" % (name, word), each(t, "bool", lambda s: holds(s, word), False), t)
        for pattern in ("", "%", "_", "b%", "%o", "%b%b%", "_本_", "%,_,%c", "%g %g _", "%_%_") if len(t) < 1000 else ():
            regex = "".join({"%": ".*", "_": "."}.get(each, re.escape(each)) for each in pattern)
            yield trial("cuda.text.like(t.s, '%s')" % pattern,
                        each(t, "bool", lambda s: bool(re.fullmatch(regex, s, re.S)), False), t)
        yield trial("cuda.text.length(t.s)", each(t, "i64", len), t)


def part(cell, separator, index):
    parts = cell.split(separator)
    return parts[index] if -len(parts) <= index < len(parts) else None


@case("cuda.text.trim", "cuda.text.sub", "cuda.text.part", "cuda.text.replace", "cuda.text.map")
def edits():
    for t in texts():
        for code, function in {
            "trim(t.s)": str.strip,
            "sub(t.s, 1, 5)": lambda s: s[:5],
            "sub(t.s, 2, -2)": lambda s: s[1:-1],
            "sub(t.s, -2)": lambda s: s[-2:],
            "sub(t.s, 3, 2)": lambda s: "",
            "part(t.s, ',', 1)": lambda s: part(s, ",", 0),
            "part(t.s, ',', 3)": lambda s: part(s, ",", 2),
            "part(t.s, 'g l', -2)": lambda s: part(s, "g l", -2),
            "replace(t.s, 'b', '[本]')": lambda s: s.replace("b", "[本]"),
            "replace(t.s, 'id', '')": lambda s: s.replace("id", ""),
            "map(t.s, function(s) return s ~= 'b' and s .. '!' or nil end)": lambda s: s + "!" if s != "b" else None,
        }.items():
            yield trial("cuda.text." + code, each(t, "text", function), t)
        if any(t["s"]):
            yield trial("cuda.text.map(t.s, string.len)", each(t, "i64", lambda s: len(s.encode())), t)
            yield trial("cuda.text.map(t.s, function(s) return #s > 2 end)",
                        each(t, "bool", lambda s: len(s.encode()) > 2, False), t)


@case("cuda.text.lower", "cuda.text.upper")
def cases():
    plain = Table(s=("text", [None, "", "Oslo", "OSLO", "a_Z[`{@"]))
    foreign = Table(s=("text", ["Straße", "ÅSE", "İstanbul", "ΟΔΥΣΣΕΥΣ", "Σ ΑΣ' ΑΣ'Α", "ǅ ﬃ 𐐷", "日本語", None]))
    for name in ("lower", "upper"):
        yield trial("cuda.text.%s(t.s)" % name, each(plain, "text", getattr(str, name)), plain)
        yield dict(trial("cuda.text.%s(t.s)" % name, each(foreign, "text", getattr(str, name)), foreign), needs_icu=True)


@case("cuda.text.concat", "cuda.text.from")
def building():
    for t in (draw(rows, s="text", r="text", n="wide", id="nullable", x="real", ok="bool", at="moment") for rows in sizes()):
        yield trial("cuda.text.concat('<', t.s, '>')", each(t, "text", lambda s: "<%s>" % s), t)
        joined = [None if None in (s, r) else s + "-" + r + s for s, r in zip(t["s"], t["r"])]
        yield trial("cuda.text.concat(t.s, '-', t.r, t.s)", column("text", joined), t)
        for name, format, spell in (
                ("n", "nil", str), ("id", "nil", str), ("x", "nil", repr), ("ok", "nil", lambda ok: str(ok).lower()),
                ("x", "'$%.2f%%'", "$%.2f%%".__mod__), ("id", "'%05d'", "%05d".__mod__),
                ("at", "'%d %b %Y %H:%M'", lambda at: pd.Timestamp(at, unit="s").strftime("%d %b %Y %H:%M")),
                ("at", "nil", lambda at: str(pd.Timestamp(at, unit="s")).replace(" 00:00:00", ""))):
            expected = column("text", [None if cell is None else spell(cell) for cell in t[name]])
            yield trial("cuda.text.from(t.%s, %s)" % (name, format), expected, t)


def moments():
    near = [change + 900.0 * step + random.choice([0, 0.5, 899]) for change in CHANGES for step in range(-4, 14)]
    anywhere = [float(random.randrange(5 * 10**8, 2 * 10**9)) for _ in range(40)]
    new_years = [pd.Timestamp(year, 1, 1).timestamp() + 86400 * day for year in range(2019, 2028) for day in (-3, -1, 0, 2)]
    return near + anywhere + new_years + [3e10 + 86400 * 30 * month for month in range(12)]


def reading(seconds, zone):
    return (EPOCH + datetime.timedelta(seconds=seconds)).astimezone(zoneinfo.ZoneInfo(zone))


PARTS = dict(year=lambda d: d.year, quarter=lambda d: (d.month + 2) // 3, month=lambda d: d.month,
             week=lambda d: d.isocalendar()[1], day=lambda d: d.day, weekday=lambda d: d.isoweekday(),
             hour=lambda d: d.hour, minute=lambda d: d.minute, second=lambda d: d.second)


def in_zones(call, expect, kind):
    for zone in ["UTC"] + ZONES:
        t = Table(at=("time", moments() + ([None, -1.5, -3e9] if zone == "UTC" else [])))
        expected = column(kind, [None if at is None else expect(at, zone) for at in t["at"]])
        yield dict(trial(call % "{ zone = '%s' }" % zone, expected, t), needs_icu=zone != "UTC")


@case("cuda.date.part")
def parts():
    for name, take in PARTS.items():
        yield from in_zones("cuda.date.part(t.at, '%s', %%s)" % name, lambda at, zone: take(reading(at, zone)), "i64")


PERIODS = dict(year=lambda d: d.year, quarter=lambda d: (d.month + 2) // 3, month=lambda d: d.month,
               week=lambda d: d.isocalendar()[1], day=lambda d: d.day, hour=lambda d: d.hour)


def start_of(seconds, zone, unit):
    """Walks back for as long as the clocks show the same period. All the zones' offsets are whole quarters of an hour."""
    period = PERIODS[unit](reading(seconds, zone))
    start = seconds // 900 * 900
    for step in (20 * 86400, 86400, 900)[dict(year=0, quarter=0, month=1, week=1).get(unit, 2):]:
        while PERIODS[unit](reading(start - step, zone)) == period and (unit != "hour" or reading(start, zone).minute):
            start -= step
    return start


@case("cuda.date.floor")
def floors():
    for unit in PERIODS:
        yield from in_zones("cuda.date.floor(t.at, '%s', %%s)" % unit, lambda at, zone: start_of(at, zone, unit), "time")
    t = Table(at=("time", [None] + [random.randrange(-10**12, 2 * 10**12) / 1000 for _ in range(200)]))
    stamps = pd.to_datetime((t.floats("at") * 1000).round(), unit="ms").dt.round("ms")
    for unit, frequency in {"'minute'": "min", "'second'": "s", "300": "300s", "0.1": "100ms", "1.5": "1500ms"}.items():
        floored = [None if pd.isna(each) else each.value // 10**6 / 1000 for each in stamps.dt.floor(frequency)]
        yield trial("cuda.date.floor(t.at, %s)" % unit, column("time", floored), t)


@case("cuda.text.time")
def times():
    stamps = pd.Series(pd.to_datetime([int(at) for at in moments() if at < 3e9], unit="s"))
    for format, is_given in (("%Y-%m-%dT%H:%M:%S", False), ("%d/%m/%Y %H:%M:%S", False), ("%m/%d/%Y %H:%M:%S", False),
                             ("%S.%M.%H on %d %b %y", True)):
        t = Table(s=("text", list(stamps.dt.strftime(format)) + [None, "NA"]))
        expected = column("time", [each.timestamp() for each in stamps] + [None, None])
        yield trial("cuda.text.time(t.s, %s)" % (repr(format) if is_given else "nil"), expected, t)
    for zone in ZONES:
        readings = pd.Series([reading(at.timestamp(), "UTC").replace(tzinfo=None) + datetime.timedelta(hours=hours)
                              for at, hours in itertools.product(stamps[::3], (-4, 1, 11))])
        t = Table(s=("text", list(readings.astype(str)) + ["2026-03-01 00:00Z", "soon"]))
        found = [None if pd.isna(each) else each.timestamp()
                 for each in readings.dt.tz_localize(zone, ambiguous="NaT", nonexistent="NaT")]
        code = "cuda.text.time(t.s, { zone = '%s', invalid = 'missing' })" % zone
        yield dict(trial(code, column("time", found + [1772323200.0, None]), t), needs_icu=True)
