---@meta
-- What the prompt shows. cuda.lua explains the form of this file.
-- luacheck: ignore 21 241

---@class cuda.Cuda
local cuda = {}

---@class cuda.PrintOptions
---@field digits? integer the most significant digits of a float; by default, as many as tell it from its neighbours
---@field rows? integer the most rows of a frame, a matrix or a plot (from 8), or elements of a list, that are shown
---@field width? integer the columns that a line may fill; by default the terminal's, and otherwise no limit

-- ## Console

---Text on a function, an object, a name in CUDA C, or a page or a section of the guide. With no topic it gives an
---overview.
---```lua
---print(cuda.help("cudaMemcpy2D"))
---```
---@param topic? any
---@return string
function cuda.help(topic) end

---Sets how buffers and frames print. What is left out stays as it is; with no argument, the defaults come back.
---```lua
---cuda.set_print({ digits = 3 })
---print(cuda.from({ math.pi }))
---cuda.set_print()
---```
---@param opts? cuda.PrintOptions
function cuda.set_print(opts) end

---Seconds on a wall clock that never goes back, from an arbitrary start. It does not wait for the device.
---```lua
---local start = cuda.clock()
---cuda.ones(1000):sum()
---print(cuda.clock() - start)
---```
---@return number
function cuda.clock() end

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
