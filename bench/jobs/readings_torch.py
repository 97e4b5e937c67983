"""pyarrow reads the table, on all cores."""
import sys

import numpy as np
import pyarrow as pa
import torch
from pyarrow import csv

source, target = sys.argv[1:]
WINDOW = 100

types = {"sensor": pa.dictionary(pa.int32(), pa.string())}
table = csv.read_csv(f"{source}/readings.csv", convert_options=csv.ConvertOptions(column_types=types))
sensor = table["sensor"].combine_chunks()
values = torch.tensor(table["value"].to_numpy(), device="cuda")
rows = (~values.isnan()).nonzero()[:, 0]
values, codes = values[rows], torch.tensor(sensor.indices.to_numpy(), device="cuda")[rows].long()


def by_sensor(data, how):
    return data.new_zeros(len(sensor.dictionary)).scatter_reduce(0, codes, data, how, include_self=False)


means = by_sensor(values, "mean")
columns = {"count": codes.bincount(), "mean": means, "std": by_sensor((values - means[codes]) ** 2, "mean").sqrt(),
           "min": by_sensor(values, "amin"), "max": by_sensor(values, "amax")}
summary = pa.table({"sensor": sensor.dictionary, **{name: column.cpu().numpy() for name, column in columns.items()}})
csv.write_csv(summary.sort_by("sensor"), f"{target}/sensors.csv")
np.save(f"{target}/quantiles.npy", values.quantile(values.new_tensor([0.01, 0.25, 0.5, 0.75, 0.99])).cpu())

highest, starts = values.unfold(0, WINDOW, 1).mean(1).topk(10)
top = table.take(rows[starts + WINDOW - 1].cpu().numpy()).append_column("rolling", [highest.cpu().numpy()])
csv.write_csv(top, f"{target}/top.csv")
