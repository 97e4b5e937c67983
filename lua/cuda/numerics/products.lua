-- Sums of products, as one generated reduction of two operands that broadcast.
local Workspace = require("cuda.arrays.workspace")
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local dtype = require("cuda.memory.dtype")
local expression = require("cuda.arrays.expression")
local operation = require("cuda.arrays.operation")
local types = require("cuda.arrays.types")

local products = {}

local Buffer = class.methods("buffer")

---@param what string the function
---@param buffer cuda.Buffer
function products.check_scalars(what, buffer)
  if dtype.lanes(buffer.dtype) > 1 then
    check.fail("%s does not take vectors; use a :lane, or :split_lanes()", what)
  end
end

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
  local along = operation.new({ arity = 2, express = express })("reduce along")
  return function(axes, a, b)
    return along(nil, axes, a, b)
  end
end

products.sum = sum_of_products("products", false)
local sum_with_conjugate = sum_of_products("vecdot", true)

---@param what string
---@param a any
---@param b any
local function check_pair(what, a, b)
  Workspace.of(a):admit(b, "the second operand")
  products.check_scalars(what, a)
  products.check_scalars(what, b)
  if what == "dot" and (a.ndim > 1 or b.ndim > 1) then
    local advice = "use :matmul for matrices, or :vecdot along the last axis"
    check.fail("dot takes two 1-D buffers, not shapes %s and %s; %s", a.shape, b.shape, advice)
  elseif a.shape[a.ndim] ~= b.shape[b.ndim] then
    check.fail("%s needs last axes of one length, and the shapes are %s and %s", what, a.shape, b.shape)
  end
end

---@param other cuda.Buffer
---@return any
function Buffer:vecdot(other)
  check_pair("vecdot", self, other)
  return sum_with_conjugate(-1, self, other)
end

---@param other cuda.Buffer
---@return any
function Buffer:dot(other)
  check_pair("dot", self, other)
  return products.sum(-1, self, other)
end

return products
