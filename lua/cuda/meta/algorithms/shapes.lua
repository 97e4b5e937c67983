---@meta
-- Views and copies in other shapes. cuda.lua explains the form of this file.
-- luacheck: ignore 21 241

---@class cuda.Cuda
local cuda = {}

---@class cuda.Buffer
local Buffer = {}

---@class cuda.WindowOptions
---@field step? integer from one window to the next; 1 by default

---@class cuda.PadOptions
---@field edge? string "constant" (the default), "nearest", "wrap", "symmetric" (b a | a b) or "mirror" (c b | a b)
---@field value? any the constant; 0 by default

-- ## Shapes

---Views without axes of extent 1, by default all of them; with a new one; or with an axis moved.
---```lua
---print(cuda.ones({ 1, 2 }):squeeze():unsqueeze(1):move_axis(1, -1).shape)
---```
---@param axes? cuda.Axes
---@return any
function Buffer:squeeze(axes) end
---@param axis integer
---@return cuda.Buffer
function Buffer:unsqueeze(axis) end
---@param from integer
---@param to integer
---@return cuda.Buffer
function Buffer:move_axis(from, to) end

---A view of a diagonal of the last two axes; and copies with 0 above it, or below it. A positive offset is above the
---main diagonal.
---```lua
---print(cuda.ones({ 3, 3 }):triu(1), cuda.eye(3):diagonal())
---```
---@param offset? integer
---@return cuda.Buffer
function Buffer:diagonal(offset) end
---@param offset? integer
---@return cuda.Buffer
function Buffer:tril(offset) end
---@param offset? integer
---@return cuda.Buffer
function Buffer:triu(offset) end

---A read-only view of each run of `size` neighbours along an axis, by default the last. The runs make a new last axis.
---```lua
---print(cuda.arange(1, 5):windows(3):mean(2))
---```
---@param size integer
---@param axis? integer|cuda.WindowOptions
---@param opts? cuda.WindowOptions
---@return cuda.Buffer
function Buffer:windows(size, axis, opts) end

---Views of a number of equal parts, or of parts of given sizes, along an axis that is the first by default.
---```lua
---print(cuda.arange(1, 5):split({ 2, 3 })[2])
---```
---@param parts integer|integer[]
---@param axis? integer
---@return cuda.Buffer[]
function Buffer:split(parts, axis) end

---Read-only views: of buffers in the shape that they broadcast to, or of 1-D buffers laid along an axis each, the first
---along axis 1.
---```lua
---print(cuda.meshgrid(cuda.arange(1, 2), cuda.arange(1, 3)))
---```
---@param ... cuda.Buffer
---@return cuda.Buffer ...
function cuda.broadcast(...) end
---@param ... cuda.Buffer
---@return cuda.Buffer ...
function cuda.meshgrid(...) end

---Copies: in one axis; moved round an axis; repeated whole, with counts for the last axes; or with each entry of an
---axis repeated. Only a 1-D buffer may leave out the axis.
---```lua
---local x = cuda.arange(1, 3)
---print(x:roll(1), x:tile(2), x:repeat_each({ 2, 0, 1 }))
---```
---@return cuda.Buffer
function Buffer:flatten() end
---@param shift integer
---@param axis? integer
---@return cuda.Buffer
function Buffer:roll(shift, axis) end
---@param counts integer|integer[]
---@return cuda.Buffer
function Buffer:tile(counts) end
---@param counts integer|integer[]|cuda.Buffer
---@param axis? integer
---@return cuda.Buffer
function Buffer:repeat_each(counts, axis) end

---A copy with a border: of one width, or for each axis a width or `{before, after}`.
---```lua
---print(cuda.arange(1, 3):pad({ { 2, 0 } }, { edge = "mirror" }))
---```
---@param widths integer|(integer|integer[])[]
---@param opts? cuda.PadOptions
---@return cuda.Buffer
function Buffer:pad(widths, opts) end
