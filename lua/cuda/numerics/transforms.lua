-- The one call of the back ends' Fourier transforms.
local axes = require("cuda.memory.axes")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local libraries = require("cuda.numerics.libraries")

local transforms = { MOST_AXES = 3 }

---Transforms the last axes, unscaled. Of a real signal, the spectrum has only the first half along the last
---axis. A transform to real numbers overwrites its input.
---@param out cuda.Buffer packed, and not empty
---@param source cuda.Buffer packed, and aligned as complex numbers are
---@param count integer of the axes
---@param is_inverse boolean
---@return cuda.Buffer out
function transforms.run(out, source, count, is_inverse)
  local function stack(buffer)
    local shape = buffer.shape
    return buffer:reshape({ axes.size(shape, 1, #shape - count), table.unpack(shape, #shape - count + 1) })
  end
  source = dtype.is_complex(out.dtype) and source:readonly() or source
  libraries.open(out.device, "transforms")
  core.run_routine(out.device, "fft", stack(out), stack(source), is_inverse and 1 or 0)
  return out
end

return transforms
