-- cuda.linalg, and those of its functions that need no decomposition.
require("cuda.numerics.least_squares")
require("cuda.numerics.matmul")
local Solver = require("cuda.numerics.solver")
local api = require("cuda.support.api")
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local dtype = require("cuda.memory.dtype")
local registry = require("cuda.arrays.registry")
local takes = require("cuda.arrays.takes")
local templates = require("cuda.kernels.templates")
local types = require("cuda.arrays.types")

local KERNELS = templates.declare("cross.h", { cross_vectors = {} })
local UNSIGNED = { i32 = "u32", i64 = "u64" } -- which wrap to the same bits

templates.ready_made(KERNELS, function(add)
  for _, name in ipairs({ "u32", "u64", table.unpack(dtype.INEXACT) }) do
    add(KERNELS.cross_vectors, types.ctype(name))
  end
end)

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

---@param work cuda.Workspace
---@param buffer cuda.Buffer
---@param shape integer[] that it is broadcast to
---@param name string a dtype
---@return cuda.Buffer vectors for a launch
---@return integer step in elements, from one to the next
---@return integer component_step
local function as_vectors(work, buffer, shape, name)
  buffer = buffer.dtype == name and buffer or work:packed(buffer, name)
  if buffer.size == 3 then
    buffer = work:packed(buffer):reshape({ 1, 3 }):broadcast({ axes.size(shape) // 3, 3 })
  elseif #shape > 2 then
    buffer = work:packed(buffer:broadcast(shape)):reshape({ -1, 3 })
  end
  local strides, size = buffer.strides, dtype.size(name)
  return buffer:unchecked(), strides[1] // size, strides[2] // size
end

registry.define("cuda.linalg.cross", {
  operands = { "a", "b" },
  takes = takes.scalars,
  kernels = { KERNELS },
  run = function(work, a, b)
    local name = api.promote(a, b)
    if a.shape[a.ndim] ~= 3 or b.shape[b.ndim] ~= 3 then
      check.fail("cross needs last axes of 3, and the shapes are %s and %s", a.shape, b.shape)
    elseif name == "bool" then
      check.fail("cross does not take bools; convert them with :astype")
    end
    local shape, held = axes.joint({ a.shape, b.shape }), dtype.held(name)
    local out = work:result(shape, held)
    local first, first_step, first_component = as_vectors(work, a, shape, held)
    local second, second_step, second_component = as_vectors(work, b, shape, held)
    local kernel, count = KERNELS.cross_vectors(types.ctype(UNSIGNED[held] or held)), out.size // 3
    work:launch(kernel, count, out, first, second, count, first_step, first_component, second_step, second_component)
    return held == name and out or work:keep(out):astype(name)
  end,
})
