-- Stand-ins in device memory, for work that needs a buffer there.
local core = require("cuda.core")

local temporary = {}

---Calls `use` with the data as a buffer.
---@param data cuda.Buffer|cuda.Array
---@param use fun(buffer: cuda.Buffer)
function temporary.read(data, use)
  local unpacked <close> = core.type(data) == "array" and core.empty(data.shape, data.dtype, { device = data.device })
    or nil
  use(unpacked and unpacked:copy(data) or data --[[@as cuda.Buffer]])
end

---Has a kernel write a buffer, which may be in the host's memory.
---@param buffer cuda.Buffer
---@param write fun(target: cuda.Buffer)
---@return cuda.Buffer buffer
function temporary.write(buffer, write)
  local target <close> = buffer.memory ~= "device"
      and core.empty(buffer.shape, buffer.dtype, { device = buffer.device })
    or nil
  write(target or buffer)
  return target and buffer:copy(target) or buffer
end

return temporary
