-- cuda.linalg, and those of its functions that need no decomposition.
require("cuda.numerics.least_squares")
require("cuda.numerics.matmul")
local Solver = require("cuda.numerics.solver")
local api = require("cuda.support.api")
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local operation = require("cuda.arrays.operation")
local registry = require("cuda.arrays.registry")
local takes = require("cuda.arrays.takes")

registry.define("cuda.linalg.matrix_power", {
  operands = { "a" },
  required = 1,
  takes = takes.scalars,
  run = function(work, a, n)
    Solver.measure("matrix_power", a, true)
    n = check.integer(n, "the power")
    if n == 0 then
      local identity = api.zeros(a.shape, a.dtype, { device = work.device })
      identity:diagonal():fill(1)
      return identity
    end
    local base, bits, place = n < 0 and work:keep(api.linalg.inv(a)) or a, math.abs(n), 63
    while bits >> place == 0 do
      place = place - 1
    end
    local power = base:clone()
    local function multiply(factor)
      local before <close> = power
      power = before:matmul(factor)
    end
    for later = place - 1, 0, -1 do
      multiply(power)
      if bits >> later & 1 == 1 then
        multiply(base)
      end
    end
    return power
  end,
})

local write_minor = operation.of_code("cross", "held same same same", nil, "$1 * $2 - $3 * $4", "into")

-- Each has some components, and those after and before them in the cycle. The first two share a launch.
local MINORS = { { { 1, 2 }, { 2, 3 }, { 3, 1, -2 } }, { { 3, 3 }, { 1, 1 }, { 2, 2 } } }

registry.define("cuda.linalg.cross", {
  operands = { "a", "b" },
  takes = takes.scalars,
  run = function(work, a, b)
    local name = api.promote(a, b)
    if a.shape[a.ndim] ~= 3 or b.shape[b.ndim] ~= 3 then
      check.fail("cross needs last axes of 3, and the shapes are %s and %s", a.shape, b.shape)
    elseif name == "bool" then
      check.fail("cross does not take bools; convert them with :astype")
    end
    local out = work:result(axes.joint({ a.shape, b.shape }), name)
    a, b = a.dtype == name and a or work:packed(a, name), b.dtype == name and b or work:packed(b, name)
    local function part(buffer, range)
      return axes.part(buffer, buffer.ndim, table.unpack(range))
    end
    for _, minor in ipairs(MINORS) do
      local own, after, before = table.unpack(minor)
      write_minor(nil, part(out, own), part(a, after), part(b, before), part(a, before), part(b, after))
    end
    return out
  end,
})
