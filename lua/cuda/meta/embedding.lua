---@meta
-- Working with other code. cuda.lua explains the form of this file.
-- luacheck: ignore 21 241

---@class cuda.Cuda
local cuda = {}

---@class cuda.Buffer
local Buffer = {}

---@class cuda.DlpackOptions
---@field stream? integer|lightuserdata the other side's CUstream; 0 or 1 (the default) for the legacy one, -1 for none

-- ## Other code

---Shares memory as a `DLManagedTensorVersioned *`, without a copy. `dlpack` makes the other side's stream wait for the
---buffer's work, and the memory lives until the deleter is called. `from_dlpack` makes the new buffer wait for that
---stream, and owns the tensor unless it raises.
---```lua
---local x = cuda.ones(3)
---print(cuda.from_dlpack(x:dlpack()))
---```
---@param opts? cuda.DlpackOptions
---@return lightuserdata
function Buffer:dlpack(opts) end
---@param pointer lightuserdata|integer
---@param opts? cuda.DlpackOptions
---@return cuda.Buffer
function cuda.from_dlpack(pointer, opts) end

---Whether the work that writes the buffer has ended; and a new event after that work. Neither waits.
---```lua
---local x = cuda.ones(3)
---print(x:ready(), x:event().pollfd)
---```
---@return boolean
function Buffer:ready() end
---@return cuda.Event
function Buffer:event() end
