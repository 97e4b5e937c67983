---@meta
-- Freeing. cuda.lua explains the form of this file.
-- luacheck: ignore 21 241

---@class cuda.Buffer
local Buffer = {}

---@class cuda.Array
local Array = {}

---@class cuda.TensorMap
local TensorMap = {}
---@class cuda.Texture
local Texture = {}

---@class cuda.Surface
local Surface = {}

---@class cuda.Stream
local Stream = {}

---@class cuda.Event
local Event = {}

---@class cuda.Graph
local Graph = {}

---@class cuda.Module
local Module = {}

---@class cuda.Kernel
local Kernel = {}

---@class cuda.GlResource
local GlResource = {}

---@class cuda.Writer
local Writer = {}

---@class cuda.Plot
local Plot = {}

---@class cuda.Groups
local Groups = {}

---@class cuda.Sparse
local Sparse = {}

---@class cuda.Saver
local Saver = {}

-- ## Lifetime

---Releases the object now, as `<close>` and the collector also do. It is safe while queued work uses the object,
---and can be repeated. Freeing a view releases no memory.
---```lua
---local b <close> = cuda.zeros(1000)
---b:free()
---```
function Buffer:free() end
function Array:free() end
function Texture:free() end
function TensorMap:free() end
function Surface:free() end
function Stream:free() end
function Event:free() end
function Graph:free() end
function Module:free() end
function Kernel:free() end
function GlResource:free() end
function Writer:free() end
function Plot:free() end
function Groups:free() end
function Sparse:free() end
function Saver:free() end
