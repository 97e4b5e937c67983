"""pyarrow reads the table, on all cores."""
import sys

import cupy as cp
import pyarrow as pa
from pyarrow import csv

source, target = sys.argv[1:]
WINDOW = 100

types = {"sensor": pa.dictionary(pa.int32(), pa.string())}
table = csv.read_csv(f"{source}/readings.csv", convert_options=csv.ConvertOptions(column_types=types))
sensor = table["sensor"].combine_chunks()
values = cp.asarray(table["value"].to_numpy())
rows = cp.flatnonzero(~cp.isnan(values))
values, codes = values[rows], cp.asarray(sensor.indices.to_numpy())[rows]

counts = cp.bincount(codes)
means = cp.bincount(codes, values) / counts
spreads = cp.sqrt(cp.bincount(codes, (values - means[codes]) ** 2) / counts)
lows, highs = cp.full(len(counts), cp.inf), cp.full(len(counts), -cp.inf)
cp.minimum.at(lows, codes, values)
cp.maximum.at(highs, codes, values)
columns = {"count": counts, "mean": means, "std": spreads, "min": lows, "max": highs}
summary = pa.table({"sensor": sensor.dictionary, **{name: column.get() for name, column in columns.items()}})
csv.write_csv(summary.sort_by("sensor"), f"{target}/sensors.csv")
cp.save(f"{target}/quantiles.npy", cp.quantile(values, cp.array([0.01, 0.25, 0.5, 0.75, 0.99])))

totals = cp.concatenate([cp.zeros(1), values.cumsum()])
rolling = (totals[WINDOW:] - totals[:-WINDOW]) / WINDOW
starts = rolling.argsort()[:-11:-1]
top = table.take(rows[starts + WINDOW - 1].get()).append_column("rolling", [rolling[starts].get()])
csv.write_csv(top, f"{target}/top.csv")
