-- The formulas that cuda.fuse is measured on: each as Lua, and as the peers' users write it.
local cuda = require("cuda")

---@class bench.Formula
---@field body fun(x: cuda.Buffer, y: cuda.Buffer, axis: integer): any
---@field code string Python of x and y, in which AXIS counts from 0
---@field torch? string
---@field jax? string

local KEEPING = { keepdims = true }

---@type table<string, bench.Formula>
local formulas = {}

formulas.axpy = {
  body = function(x, y)
    return 2.5 * x + y
  end,
  code = "2.5 * x + y",
}

formulas.gelu = {
  body = function(x)
    return 0.5 * x * (1 + (0.7978845608 * (x + 0.044715 * x * x * x)):tanh())
  end,
  code = "0.5 * x * (1 + xp.tanh(0.7978845608 * (x + 0.044715 * x * x * x)))",
}

formulas.blend = {
  body = function(x, y)
    return cuda.where(x:gt(y), x * y + 1, (x - y):abs())
  end,
  code = "xp.where(x > y, x * y + 1, xp.abs(x - y))",
}

formulas.squared_error = {
  body = function(x, y, axis)
    return ((x - y) ^ 2):mean(axis)
  end,
  code = "((x - y) ** 2).mean(AXIS)",
}

formulas.inside = {
  body = function(x, y)
    return (x * x + y * y):lt(1):sum()
  end,
  code = "(x * x + y * y < 1).sum()",
}

formulas.range = {
  body = function(x, _, axis)
    return x:max(axis) - x:min(axis)
  end,
  code = "xp.amax(x, AXIS) - xp.amin(x, AXIS)",
}

formulas.softmax = {
  body = function(x, _, axis)
    local raised = (x - x:max(axis, KEEPING)):exp()
    return raised / raised:sum(axis, KEEPING)
  end,
  code = "(lambda e: e / e.sum(AXIS, keepdims=True))(xp.exp(x - x.max(AXIS, keepdims=True)))",
  torch = "xp.softmax(x, AXIS)",
}

formulas.layer_norm = {
  body = function(x, y)
    return (x - x:mean(2, KEEPING)) / (x:var(2, KEEPING) + 1e-5):sqrt() * y
  end,
  code = "(x - x.mean(1, keepdims=True)) / xp.sqrt(x.var(1, keepdims=True) + 1e-5) * y",
  torch = "xp.nn.functional.layer_norm(x, y.shape, y)",
}

formulas.standardise = {
  body = function(x)
    return (x - x:mean(1)) / x:std(1)
  end,
  code = "(x - x.mean(0)) / x.std(0)",
  torch = "(x - x.mean(0)) / x.std(0, correction=0)",
}

formulas.heat = {
  body = function(x)
    local inside, before, after = { 2, -2 }, { 1, -3 }, { 3, -1 }
    local centre = x:slice(inside, inside)
    local around = x:slice(before, inside) + x:slice(after, inside) + x:slice(inside, before) + x:slice(inside, after)
    return centre + 0.1 * (around - 4 * centre)
  end,
  code = "x[1:-1, 1:-1] + 0.1 * (x[:-2, 1:-1] + x[2:, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:] - 4 * x[1:-1, 1:-1])",
}

formulas.grey = {
  body = function(x)
    return 0.299 * x:slice({}, {}, 1) + 0.587 * x:slice({}, {}, 2) + 0.114 * x:slice({}, {}, 3)
  end,
  code = "sum(xp.float32(w) * x[..., c] for c, w in enumerate((0.299, 0.587, 0.114)))",
  torch = "0.299 * x[..., 0] + 0.587 * x[..., 1] + 0.114 * x[..., 2]",
}

formulas.nearest = {
  body = function(x, y)
    return ((x:unsqueeze(2) - y) ^ 2):sum(3):argmin(2)
  end,
  code = "((x[:, None] - y) ** 2).sum(2).argmin(1)",
}

return formulas
