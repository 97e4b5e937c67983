"""Evaluates the pandas side of docs/from-pandas.md. It runs in a folder that has the page's tables and rows.txt, and saves
each row's result as ROW.csv."""
import pathlib

import pandas as pd

for row, code in enumerate(pathlib.Path("rows.txt").read_text().splitlines(), 1):
    tables = {name: pd.read_csv(name + ".csv", parse_dates=["at"]) for name in "tu"}
    result = eval(code, {"pd": pd, **tables})
    frame = result.to_frame("result") if isinstance(result, pd.Series) else result
    frame.assign(row=1).to_csv("%d.csv" % row, index=False)  # With a column that has no gaps, no line is blank.
