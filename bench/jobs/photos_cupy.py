"""CuPy has no decoder and no antialiased resize, so Pillow does both, on all cores."""
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cupy as cp
import numpy as np
from cupyx.scipy import ndimage
from PIL import Image

source, target = map(Path, sys.argv[1:])


def shrink(path):
    picture = Image.open(path)
    picture.thumbnail((400, 300), Image.BILINEAR)  # which decodes at half the size
    picture.save(target / path.name, quality=90)
    return np.asarray(picture.convert("L"))


counts = []
with ThreadPoolExecutor() as pool:
    for grey in map(cp.asarray, pool.map(shrink, sorted(source.glob("*.jpg")))):
        levels = cp.bincount(grey.ravel(), minlength=256).cumsum().astype("f4") / grey.size
        smooth = ndimage.gaussian_filter(levels[grey], 1.5)
        counts.append((cp.hypot(ndimage.sobel(smooth, 0), ndimage.sobel(smooth, 1)) > 0.5).sum())
cp.save(target / "counts.npy", cp.stack(counts))
