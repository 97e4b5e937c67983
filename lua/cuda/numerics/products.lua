-- Sums of products, as one generated reduction of two operands that broadcast.
local check = require("cuda.support.check")
local dtype = require("cuda.memory.dtype")
local expression = require("cuda.arrays.expression")
local operation = require("cuda.arrays.operation")
local registry = require("cuda.arrays.registry")
local takes = require("cuda.arrays.takes")
local types = require("cuda.arrays.types")

local products = {}

---@param label string
---@param conjugates boolean the first operand
---@return fun(axes: integer|integer[]|nil, a: cuda.Buffer, b: cuda.Buffer): any
local function sum_of_products(label, conjugates)
  local function express(operands)
    local scalar = types.promote(operands)
    local reducer = { dtype = scalar, inputs = expression.leaves(operands, scalar), works_in = scalar, identity = "0" }
    reducer.total, reducer.code, reducer.combine = types.ctype(scalar), "A * B", "a + b"
    if scalar == "bool" then
      reducer.total, reducer.code, reducer.combine = "int", "A && B", "a | b"
    elseif dtype.is_integer(scalar) then
      reducer.total = dtype.size(scalar) == 8 and "uint64_t" or "uint32_t"
      reducer.code = "wrapping(A) * wrapping(B)"
    elseif conjugates and dtype.is_complex(scalar) then
      reducer.code = "conj(A) * B"
    end
    return expression.of_reducer(label, reducer)
  end
  local along = operation.new({ express = express, ready_for = "scalar scalar", fuses = true, ends_launcher = true })(
    "reduce along"
  )
  return function(axes, a, b)
    return along(nil, axes, a, b)
  end
end

products.sum = sum_of_products("products", false)

for name, sum in pairs({ dot = products.sum, vecdot = sum_of_products("vecdot", true) }) do
  registry.define("buffer." .. name, {
    operands = { check.RECEIVER, "the second operand" },
    takes = takes.scalars,
    fuses = true,
    run = function(_, a, b)
      if name == "dot" and (a.ndim > 1 or b.ndim > 1) then
        local advice = "use :matmul for matrices, or :vecdot along the last axis"
        check.fail("dot takes two 1-D buffers, not shapes %s and %s; %s", a.shape, b.shape, advice)
      elseif a.shape[a.ndim] ~= b.shape[b.ndim] then
        check.fail("%s needs last axes of one length, and the shapes are %s and %s", name, a.shape, b.shape)
      end
      return sum(-1, a, b)
    end,
  })
end

return products
