---@meta cuda
-- The public interface is this folder, a file for each topic. Editors, cuda.help and docs/reference all read it.
-- An entry is a block without blank lines: its text, an example, then what it declares. A class with no `local`
-- is a plain table, such as a set of options, and the entries that name it list its fields.
-- luacheck: ignore 21 241

---@alias cuda.Shape integer|integer[]
---@alias cuda.Axes integer|integer[]
---@alias cuda.Size integer|integer[]|cuda.Vector
---@alias cuda.Place cuda.Device|string|integer
---@alias cuda.Memory "device"|"pinned"|"pageable"
---@alias cuda.Operable cuda.Buffer|number|boolean|cuda.Vector|cuda.Complex|table

-- ## Basics

---The module. Positions start at 1, ranges include both ends, and negative positions count from the end. Shapes
---list the slowest axis first. Options are a last table.
---```lua
---print(cuda._VERSION, cuda.null)
---```
---@class cuda.Cuda
---@field _VERSION string the version of lua-cuda
---@field null userdata a null pointer, or no texture, for kernels
---@field gl table OpenGL sharing
---@field linalg table linear algebra
---@field table table functions of frames
---@field text table functions of text
---@field date table functions of times
---@field fft table Fourier transforms
---@field image table filters and resizing, for signals, pictures and volumes
local cuda = { gl = {}, linalg = {}, fft = {}, table = {}, text = {}, date = {}, image = {} }

---The kind of a lua-cuda object, such as "buffer" or "stream"; nil for anything else.
---```lua
---assert(cuda.type(cuda.zeros(1)) == "buffer")
---```
---@param x any
---@return string?
function cuda.type(x) end

---The versions `module`, `toolkit`, `driver` and `nvrtc`; nil where absent.
---```lua
---print(cuda.versions())
---```
---@return table
function cuda.versions() end

return cuda
