-- The one call of the back ends' Fourier transforms, and the arithmetic on what they give.
local axes = require("cuda.memory.axes")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local expression = require("cuda.arrays.expression")
local libraries = require("cuda.numerics.libraries")
local operation = require("cuda.arrays.operation")

local transforms = { MOST_AXES = 3 }

---Transforms the last axes, unscaled. Of a real signal, the spectrum has only the first half along the last
---axis. A transform to real numbers overwrites its input.
---@param out cuda.Buffer packed, and not empty
---@param source cuda.Buffer packed, and aligned as complex numbers are
---@param count integer of the axes
---@param is_inverse boolean
---@return cuda.Buffer out
function transforms.run(out, source, count, is_inverse)
  if dtype.is_complex(out.dtype) then
    source = source:readonly()
  end
  libraries.open(out.device, "transforms")
  core.run_routine(out.device, "fft", axes.stacked(out, count), axes.stacked(source, count), is_inverse and 1 or 0)
  return out
end

---An operation that writes into a buffer. Lua's numbers take the precision of its first operand.
---@param label string
---@param ready_for string a word for each operand, as general.declare takes them
---@param code string a node's
---@return function
function transforms.writer(label, ready_for, code)
  local function express(operands)
    local leaves = expression.leaves(operands, dtype.scalar(operands[1].scalar).part)
    return expression.of_node(label, { dtype = leaves[1].dtype, inputs = leaves, code = code })
  end
  return operation.new({ express = express, ready_for = ready_for })("into")
end

return transforms
