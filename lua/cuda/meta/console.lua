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

---Text on a function, an object, a name in CUDA C, or a page or a section of the guide. With no topic it gives an
---overview.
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

---@class cuda.ProfileRow
---@field file string of the script
---@field line integer in that file
---@field operation string the label of a kernel, a copy or a library's routine
---@field calls integer how often that line queued it
---@field time number milliseconds on the device
---@field bytes integer that it read and wrote
---@field rate? number GB/s

---Where the time of a function went. It prints as a table. Times are milliseconds.
---```lua
---print(cuda.profile(cuda.zeros, 1000))
---```
---@class cuda.Profile
---@field rows cuda.ProfileRow[] for each line and operation, the longest first
---@field elapsed number from the start until the devices were idle
---@field device_time number of all the rows
---@field waiting number that the script waited for a device
---@field transferring number spent moving data between the host and a device
---@field compiling number spent compiling and loading kernels, and setting up libraries
---@field notes string[] on the lines that waited for single elements
local Profile = {}

---Calls `f` with the arguments, and waits for its work. It gives the profile, and then the results of `f`.
---```lua
---local p, total = cuda.profile(function(x) return (x * x):sum() end, cuda.ones(1000))
---print(p.rows[1].operation, total)
---```
---@param f function
---@param ... any
---@return cuda.Profile
---@return any ...
function cuda.profile(f, ...) end

---Writes a Chrome trace, which ui.perfetto.dev and chrome://tracing open.
---```lua
---cuda.profile(cuda.zeros, 1000):save("trace.json")
---```
---@param path string
function Profile:save(path) end
