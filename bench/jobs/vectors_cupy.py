"""CuPy's argpartition sorts whole rows, so five minima are quicker."""
import sys

import cupy as cp
from safetensors.numpy import load_file

source, target = sys.argv[1:]
K, ROUNDS = 64, 20


def distances(a, b):
    return (b * b).sum(1) / 2 - a @ b.T


points = cp.load(f"{source}/points.npy")
centres = points[:K]
for _ in range(ROUNDS):
    members = (distances(points, centres).argmin(1) == cp.arange(K)[:, None]).astype("f4")
    centres = members @ points / members.sum(1, keepdims=True)
cp.save(f"{target}/centres.npy", centres)

model = {name: cp.asarray(weights) for name, weights in load_file(f"{source}/model.safetensors").items()}


def embed(name):
    return cp.maximum(cp.load(f"{source}/{name}") @ model["w1"] + model["b1"], 0) @ model["w2"] + model["b2"]


apart, nearest = distances(embed("queries.npy"), embed("known.npy")), []
for _ in range(5):
    nearest.append(apart.argmin(1))
    apart[cp.arange(len(apart)), nearest[-1]] = cp.inf
cp.save(f"{target}/nearest.npy", cp.stack(nearest, 1))
