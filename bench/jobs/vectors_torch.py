import sys

import numpy as np
import torch
from safetensors.torch import load_file

source, target = sys.argv[1:]
K, ROUNDS = 64, 20


def load(name):
    return torch.from_numpy(np.load(f"{source}/{name}")).to("cuda")


def distances(a, b):
    return torch.addmm((b * b).sum(1) / 2, a, b.T, alpha=-1)


points = load("points.npy")
centres = points[:K]
for _ in range(ROUNDS):
    labels = distances(points, centres).argmin(1)
    centres = torch.zeros_like(centres).index_add(0, labels, points) / labels.bincount(minlength=K)[:, None]
np.save(f"{target}/centres.npy", centres.cpu())

model = load_file(f"{source}/model.safetensors", device="cuda")


def embed(name):
    return torch.addmm(model["b2"], torch.addmm(model["b1"], load(name), model["w1"]).relu(), model["w2"])


nearest = distances(embed("queries.npy"), embed("known.npy")).topk(5, largest=False).indices
np.save(f"{target}/nearest.npy", nearest.cpu())
