"""torchvision decodes and encodes each batch on the GPU, while threads read and write the files."""
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torchvision import io

source, target = map(Path, sys.argv[1:])
SOBEL = torch.tensor([[-1.0, 0, 1], [-2, 0, 2], [-1, 0, 1]], device="cuda")
GREY = torch.tensor([0.299, 0.587, 0.114], device="cuda")
BELL = torch.exp(-torch.arange(-6, 7, device="cuda") ** 2 / (2 * 1.5**2))
BELL /= BELL.sum()


def correlate(pictures, weights):
    rows, columns = (size // 2 for size in weights.shape)
    return F.conv2d(F.pad(pictures, (columns, columns, rows, rows), "replicate"), weights[None, None])


paths, counts = sorted(source.glob("*.jpg")), []
pool = ThreadPoolExecutor(4)
files, writes = pool.map(io.read_file, paths), []
for first in range(0, len(paths), 50):
    batch = paths[first:first + 50]
    photos = torch.stack(io.decode_jpeg(list(islice(files, 50)), device="cuda"))
    thumbnails = F.interpolate(photos.float(), (300, 400), mode="bilinear", antialias=True).round()
    grey = (thumbnails * GREY[:, None, None]).sum(1).round().long().flatten(1)
    tallies = torch.zeros(len(batch), 256, device="cuda").scatter_add(1, grey, torch.ones(grey.shape, device="cuda"))
    equalised = (tallies.cumsum(1) / grey.shape[1]).gather(1, grey).view(-1, 1, 300, 400)
    smooth = correlate(correlate(equalised, BELL[None]), BELL[:, None])
    counts.append((torch.hypot(correlate(smooth, SOBEL), correlate(smooth, SOBEL.T)) > 0.5).sum((1, 2, 3)))
    for path, data in zip(batch, io.encode_jpeg(list(thumbnails.byte()), quality=90)):
        writes.append(pool.submit(io.write_file, target / path.name, data.cpu()))
np.save(target / "counts.npy", torch.cat(counts).cpu())
for write in writes:
    write.result()
