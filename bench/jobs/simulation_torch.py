import math
import sys

import numpy as np
import torch

source, target = sys.argv[1:]

spot, strike, rate, volatility, days, paths = np.load(f"{source}/option.npy").tolist()
price = torch.ones(int(paths), device="cuda")
total, growth = torch.zeros_like(price), torch.empty_like(price)
for _ in range(int(days)):
    total += price.mul_(growth.log_normal_((rate - volatility**2 / 2) / days, volatility / days**0.5))
np.save(f"{target}/price.npy", [(spot * total / days - strike).relu().mean().item() * math.exp(-rate)])

IN, LOW, HIGH = slice(1, -1), slice(None, -2), slice(2, None)
now = torch.from_numpy(np.load(f"{source}/heat.npy")).to("cuda")
for _ in range(100):
    around = now[IN, IN, LOW] + now[IN, IN, HIGH] + now[IN, LOW, IN] + now[IN, HIGH, IN] + now[LOW, IN, IN]
    around += now[HIGH, IN, IN]
    now[IN, IN, IN].mul_(0.4).add_(around, alpha=0.1)
np.save(f"{target}/heat.npy", now.cpu())
