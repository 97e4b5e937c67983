-- What a launcher works with: one device, and temporaries that are freed when it is closed.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local core = require("cuda.core")
local templates = require("cuda.kernels.templates")

---@class cuda.Workspace
---@field device cuda.Device that of the first buffer to be admitted
---@field in_loops boolean
---@field private place {device: cuda.Device}
---@field private kept cuda.Buffer[]
---@field private was_launching? boolean
local Workspace = {}
Workspace.__index = Workspace

---It must be closed. Until then, calls run at once inside cuda.fuse, since a launcher may keep what it computes.
---@param fuses? boolean it keeps nothing, so cuda.fuse may defer its calls
---@return cuda.Workspace
function Workspace.open(fuses)
  local work = setmetatable({ kept = {} }, Workspace)
  if not fuses then
    work.was_launching = core.set_launching(true)
  end
  return work
end

---Gives a part of a launcher call plans of its own, for when the whole can have none. Its work must follow from its
---arguments, of which the first is a buffer, and it must return only new buffers.
---@param part fun(work: cuda.Workspace, first: cuda.Buffer, ...: any): ...cuda.Buffer
---@return fun(first: cuda.Buffer, ...: any): ...cuda.Buffer
function Workspace.planned(part)
  return core.plan_calls(function(first, ...)
    local work <close> = Workspace.open():use(first.device)
    return part(work, first, ...)
  end)
end

function Workspace:__close()
  if self.was_launching ~= nil then
    core.set_launching(self.was_launching)
  end
  self:free()
end

---Frees the temporaries so far.
function Workspace:free()
  for i = #self.kept, 1, -1 do
    self.kept[i]:free()
  end
end

---@param device cuda.Device
---@return cuda.Workspace self
function Workspace:use(device)
  self.device, self.in_loops, self.place = device, templates.in_loops(device), { device = device }
  return self
end

---Takes the device of the first buffer among some arguments, which may all be Lua's values, or else the current one.
---@param ... any
function Workspace:use_device_of(...)
  for i = 1, select("#", ...) do
    local given = select(i, ...)
    if core.type(given) == "buffer" then
      self:use(given.device)
      return
    end
  end
  self:use(core.device())
end

---A workspace on the same device, for temporaries that can go sooner.
---@return cuda.Workspace
function Workspace:inner()
  return setmetatable({ device = self.device, in_loops = self.in_loops, place = self.place, kept = {} }, Workspace)
end

---@param buffer any an operand
---@param what string
---@return cuda.Buffer
function Workspace:admit(buffer, what)
  local device = core.admit(buffer, what, self.device)
  if not self.device then
    self:use(device)
  end
  return buffer
end

---@generic T
---@param object T a buffer or anything else that has `free`, which is to be freed with the workspace
---@return T
function Workspace:keep(object)
  self.kept[#self.kept + 1] = object
  return object
end

---Lets a temporary outlive the workspace.
---@param buffer cuda.Buffer
---@return cuda.Buffer same
function Workspace:release(buffer)
  for i = #self.kept, 1, -1 do
    if rawequal(self.kept[i], buffer) then
      table.remove(self.kept, i)
    end
  end
  return buffer
end

---The same for many.
---@param buffers table<any, cuda.Buffer>
function Workspace:release_all(buffers)
  local is_released, kept = {}, {}
  for _, buffer in pairs(buffers) do
    is_released[buffer] = true
  end
  for _, object in ipairs(self.kept) do
    kept[#kept + 1] = not is_released[object] and object or nil
  end
  self.kept = kept
end

---A new buffer that outlives the workspace.
---@param shape cuda.Shape
---@param name string
---@return cuda.Buffer
function Workspace:result(shape, name)
  return core.empty(shape, name, self.place)
end

---@param shape cuda.Shape
---@param name string
---@return cuda.Buffer
function Workspace:temporary(shape, name)
  return self:keep(self:result(shape, name))
end

---@param shape cuda.Shape
---@param name string
---@return cuda.Buffer
function Workspace:zeros(shape, name)
  return self:keep(core.zeros(shape, name, self.place))
end

---@param first integer
---@param last integer
---@return cuda.Buffer
function Workspace:range(first, last)
  return self:keep(api.arange(first, last, "i64", self.place))
end

---Where two masks both hold. Nil stands for one that holds everywhere.
---@param a? cuda.Buffer
---@param b? cuda.Buffer
---@return cuda.Buffer?
function Workspace:both(a, b)
  if a and b then
    return self:keep(a & b)
  end
  return a or b
end

---A buffer as it is, or a temporary of a list or of one value.
---@param given any
---@param what string
---@param name string the dtype for Lua's values
---@return cuda.Buffer
function Workspace:operand(given, what, name)
  if type(given) == "table" then
    return self:keep(api.from(given, name, self.place))
  elseif core.type(given) ~= "buffer" then
    check.type(given, what, "buffer", "table", "number", "boolean", "vector", "complex")
    return self:keep(core.full(1, given, name, self.place))
  end
  return self:admit(given, what)
end

---The buffer, or a temporary copy if it is not contiguous or not of the dtype.
---@param buffer cuda.Buffer
---@param name? string
---@return cuda.Buffer
function Workspace:packed(buffer, name)
  name = name or buffer.dtype
  if buffer.contiguous and buffer.dtype == name then
    return buffer
  end
  return self:keep(buffer:astype(name))
end

---The buffer, or a temporary copy if it is not in the device's memory.
---@param buffer cuda.Buffer
---@return cuda.Buffer
function Workspace:local_copy(buffer)
  if buffer.memory == "device" and buffer.device == self.device then
    return buffer
  end
  return self:keep(buffer:to(self.device))
end

---A call's result in its shape, or as a Lua value if that has no axes. The launcher must return it as it is, and not
---look at it.
---@param result cuda.Buffer new and packed
---@param shape integer[]
---@return any
function Workspace:deliver(result, shape)
  if #shape == 0 then
    return core.read_result(self:keep(result))
  end
  return core.reshape_result(result, shape)
end

---Asks for kernels ahead of their launches, so that those which are new compile together.
---@param ... cuda.Instance
function Workspace:want(...)
  for i = 1, select("#", ...) do
    templates.want(select(i, ...), self.device, self.in_loops)
  end
end

---@param kernel cuda.Instance
---@return boolean
function Workspace:has_ready_made(kernel)
  return templates.is_ready_made(kernel, self.device, self.in_loops)
end

---Whether to launch these tuned kernels. If not, the launcher must get the same bits from ready-made ones.
---@param bytes integer that those would move
---@param ... cuda.Instance
---@return boolean
function Workspace:has(bytes, ...)
  local has_all = true
  for i = 1, select("#", ...) do
    has_all = templates.is_ready(select(i, ...), self.device, self.in_loops, bytes) and has_all
  end
  return has_all
end

---@param kernel cuda.Instance
---@param config integer|cuda.LaunchConfig
---@param ... any
function Workspace:launch(kernel, config, ...)
  templates.launch(kernel, self.device, self.in_loops, config, ...)
end

---Cuts elements into one chunk for each block: enough of them to fill the device, unless that makes them small.
---@param count integer
---@param least integer elements in a chunk
---@param per_multiprocessor? integer blocks; by default 12
---@return integer chunk
---@return integer blocks
function Workspace:chunks(count, least, per_multiprocessor)
  local wanted = self.in_loops and 1 or (per_multiprocessor or 12) * self.device.multiprocessor_count
  local chunk = math.min(math.max(least, count // wanted + 1), 1 << 31) -- for counters of 32 bits
  chunk = (chunk + 1023) // 1024 * 1024
  return chunk, (count + chunk - 1) // chunk
end

return Workspace
