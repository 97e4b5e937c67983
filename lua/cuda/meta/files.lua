---@meta
-- Files. cuda.lua explains the form of this file.
-- luacheck: ignore 21 241

---@class cuda.Cuda
local cuda = {}

---@class cuda.SaveOptions
---@field format? "npy"|"png"|"raw" by default, that of the extension

---@class cuda.ReadOptions: cuda.SaveOptions, cuda.PlaceOptions
---@field shape? cuda.Shape of a raw file
---@field offset? integer bytes to skip in a raw file

---@class cuda.LoadOptions: cuda.ReadOptions
---@field channels? integer converts a PNG file to 1 to 4 channels
---@field into? cuda.Buffer takes the data, in place of a new buffer

---@class cuda.ChunkOptions: cuda.ReadOptions
---@field rows? integer in a chunk
---@field progress? boolean|function true for a bar, or a function of the rows done and in all

---@class cuda.WriterOptions: cuda.SaveOptions
---@field dtype? string by default, the first chunk's
---@field row_shape? cuda.Shape by default, the first chunk's

-- ## Files

---Reads, writes or describes an npy, png or raw file, by its extension or `format`. Saving is atomic. `save` takes
---only the option `format`. `dtype` converts, or is what a raw file holds. PNG files give their stored samples
---whatever their colour metadata. Floats are saved to PNG as 0 to 1.
---```lua
---cuda.save("ramp.npy", cuda.arange(1, 4))
---print(cuda.load("ramp.npy"), cuda.info("ramp.npy"))
---```
---@param path string
---@param opts? cuda.LoadOptions
---@return cuda.Buffer
function cuda.load(path, opts) end
---@param path string
---@param data any
---@param opts? cuda.SaveOptions
function cuda.save(path, data, opts) end
---@param path string
---@param opts? cuda.LoadOptions
---@return table
function cuda.info(path, opts) end

---Loops over an npy or raw file along its first axis, giving each chunk and its first row. A chunk is freed when
---the loop moves on. A step that fails can be tried again.
---```lua
---cuda.save("ramp.npy", cuda.arange(1, 10))
---for chunk, first in cuda.chunks("ramp.npy", { rows = 4 }) do print(first, chunk) end
---```
---@param path string
---@param opts? cuda.ChunkOptions
---@return function
function cuda.chunks(path, opts) end

---A file that is being written. Only `close` makes it appear.
---```lua
---local w <close> = cuda.writer("never.npy")
---```
---@class cuda.Writer
---@field freed boolean whether it has been closed or freed
local Writer = {}

---Appends chunks to an npy or raw file.
---```lua
---local w <close> = cuda.writer("rows.npy")
---w:write(cuda.ones({ 2, 3 })):close()
---```
---@param path string
---@param opts? cuda.WriterOptions
---@return cuda.Writer
function cuda.writer(path, opts) end
---@param chunk cuda.Buffer
---@return cuda.Writer
function Writer:write(chunk) end
function Writer:close() end
