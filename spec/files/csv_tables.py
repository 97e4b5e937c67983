"""Writes seeded tables with Python's csv module, and prints as Lua what that and pandas read from them."""
import csv
import datetime
import math
import pathlib
import random
import sys

import pandas

PARTS = ["a", "Oslo", ",", ";", "\t", '"', '""', "\n", "\r\n", "\r", " ", "é", "€", "😀", "x" * 70, "0"]


def word():
    return "w" + "".join(random.choices(PARTS, k=random.randint(0, 5)))


def stamp():
    return str(datetime.datetime(1900, 1, 1) + datetime.timedelta(microseconds=random.randrange(6 * 10**15)))


def real():
    return repr(random.gauss(0, 1) * 10 ** random.randint(-30, 30))


DRAWS = {"text": word, "time": stamp, "f64": real, "i64": lambda: str(random.randint(-2**63, 2**63 - 1))}


def spell(value):
    if isinstance(value, str):
        return '"%s"' % "".join("\\%03d" % byte for byte in value.encode()) if value else "false"
    if isinstance(value, float):
        return "0/0" if math.isnan(value) else value.hex()
    return hex(value % 2**64)


def values_of(series, kind):
    if kind == "time":
        return [math.nan if time is pandas.NaT else time.value // 1000 / 10**6 for time in map(pandas.Timestamp, series)]
    return (series.fillna("") if kind == "text" else series).tolist()


def listed(columns):
    return "{%s}" % ",".join("{%s,%s,{%s}}" % (spell(name), spell(kind), ",".join(map(spell, values)))
                             for name, kind, values in columns)


def table(path):
    kinds = ["i64"] + random.choices(list(DRAWS), k=random.randint(1, 4))
    random.shuffle(kinds)
    names, separator = ["c%d" % i for i in range(len(kinds))], random.choice(",;\t|")
    rows = [[DRAWS[kind]() if kind == "i64" or row == 0 or random.random() < 0.9 else "" for kind in kinds]
            for row in range(random.randint(1, 40))]
    with open(path, "w", newline="", encoding="utf-8") as file:
        quoting = random.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        for row in [names] + rows:
            # It quotes a return or a line feed only if the line end has one.
            csv.writer(file, delimiter=separator, quoting=quoting).writerow(row)
            if random.random() < 0.5:
                file.seek(file.tell() - 2)
                file.write(random.choice("\r\n"))
                file.truncate()
    with open(path, newline="", encoding="utf-8") as file:
        cells = list(zip(*list(csv.reader(file, delimiter=separator))[1:]))
    frame = pandas.read_csv(path, sep=separator, float_precision="round_trip")
    return "{path=%s,cells=%s,values=%s}" % (
        spell(str(path)), listed(zip(names, ["text"] * len(names), cells)),
        listed((name, kind, values_of(frame[name], kind)) for name, kind in zip(names, kinds)))


random.seed(int(sys.argv[2]))
print("return {%s}" % ",".join(table(pathlib.Path(sys.argv[1], "%d.csv" % i)) for i in range(int(sys.argv[3]))))
