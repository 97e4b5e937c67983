"""Evaluates the NumPy side of docs/from-numpy.md. It runs in a folder that has the page's buffers and rows.txt, and saves
each row's results as ROW-1.npy, ROW-2.npy and so on."""
import pathlib
import warnings

import numpy as np

warnings.simplefilter("ignore")
for row, code in enumerate(pathlib.Path("rows.txt").read_text().splitlines(), 1):
    names = {path.stem: np.load(path) for path in pathlib.Path("buffers").glob("*.npy")}
    try:
        results = eval(code, {"np": np, **names})
    except AttributeError:
        if np.lib.NumpyVersion(np.__version__) < "2.1.0":  # it lacks many of the standard's names
            continue
        raise
    is_several = isinstance(results, (tuple, list)) and not code.startswith(("np.shape", "np.broadcast_shapes"))
    for number, result in enumerate(results if is_several else [results], 1):
        if np.asarray(result).dtype.kind in "biufc":
            np.save(f"{row}-{number}.npy", np.atleast_1d(result))
