"""CuPy has no decoder and no antialiased resize, so Pillow does both, on all cores. The GPU takes batches."""
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import cupy as cp
import numpy as np
from cupyx.scipy import ndimage
from PIL import Image

source, target = map(Path, sys.argv[1:])
SOBEL = cp.array([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]], "f4")


def shrink(path):
    picture = Image.open(path)
    picture.thumbnail((400, 300), Image.BILINEAR)  # which decodes at half the size
    picture.save(target / path.name, quality=90)
    return np.asarray(picture.convert("L"))


paths, counts = sorted(source.glob("*.jpg")), []
with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
    pictures = pool.map(shrink, paths)
    for _ in range(0, len(paths), 50):
        grey = cp.asarray(np.stack(list(islice(pictures, 50))))
        cells = grey + 256 * cp.arange(len(grey))[:, None, None]
        levels = cp.bincount(cells.ravel(), minlength=256 * len(grey)).reshape(-1, 256).cumsum(1).astype("f4") / grey[0].size
        smooth = ndimage.gaussian_filter(levels.ravel()[cells], (0, 1.5, 1.5))
        counts.append((cp.hypot(ndimage.correlate(smooth, SOBEL[None]), ndimage.correlate(smooth, SOBEL.T[None])) > 0.5).sum((1, 2)))
cp.save(target / "counts.npy", cp.concatenate(counts))
