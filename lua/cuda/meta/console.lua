---@meta
-- What the prompt shows. cuda.lua explains the form of this file.
-- luacheck: ignore 21 241

---@class cuda.Cuda
local cuda = {}

---@class cuda.ShowOptions
---@field width? integer columns; by default, the terminal's
---@field min? number the bottom of the scale
---@field max? number its top

-- ## Console

---Text on a function, an object, a name in CUDA C or a keyword. With no topic it gives an overview.
---```lua
---print(cuda.help("cudaMemcpy2D"))
---```
---@param topic? any
---@return string
function cuda.help(topic) end

---Draws a line plot, a heat map or a picture; of 3-D data, the middle slice. Large data is sampled at even steps,
---and the scale is that of the samples.
---```lua
---cuda.show(cuda.linspace(0, 1, 50))
---```
---@param data any
---@param opts? cuda.ShowOptions
function cuda.show(data, opts) end
