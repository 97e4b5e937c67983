---@meta
-- Devices, and the order of work on them. cuda.lua explains the form of this file.
-- luacheck: ignore 21 241

---@class cuda.Cuda
local cuda = {}

---@class cuda.QueueOptions
---@field stream? cuda.Stream by default, the current one

---@class cuda.StreamOptions
---@field priority? integer lower is sooner
---@field device? cuda.Place by default, the current one
---@field ordered? boolean false leaves waiting for other streams to the script

---@class cuda.EventOptions
---@field timing? boolean false makes it cheaper, and of no use to `elapsed`
---@field device? cuda.Place by default, the current one

---@class cuda.TimeOptions
---@field warmup? integer calls that are not timed; 1 by default
---@field repeats? integer calls that are; 10 by default

---@class cuda.CompareOptions
---@field bytes? number|table<string,number> that a call moves, for all or by name; it adds `gb_per_s`
---@field flops? number|table<string,number> likewise; it adds `tflop_per_s`
---@field cold_cache? boolean empties the device's cache before each call

-- ## Devices

---A GPU, or one of eight CPU devices. The first is `LUA_CUDA_DEVICE` if that is set, else gpu:0, else the CPU
---device.
---```lua
---print(cuda.device().name)
---```
---@class cuda.Device
---@field kind string "gpu" or "cpu"
---@field id integer from 0
---@field name string its model
---@field uuid? string nil if unknown
---@field description string one line about it
---@field total_memory integer bytes
---@field compute_capability string such as "9.0"
---@field multiprocessor_count integer how many it has
---@field warp_size integer threads in a warp
---@field shared_memory_per_block integer bytes of static shared memory
---@field shared_memory_per_multiprocessor integer bytes
---@field shared_memory_per_block_optin integer bytes, with dynamic shared memory
---@field total_constant_memory integer bytes
---@field pci_domain_id integer or -1
---@field pci_bus_id integer or -1
---@field pci_device_id integer or -1
local Device = {}

---Gives or changes the current device. An id is "gpu", "gpu:1", "cpu", "cpu:1" or a GPU's number.
---```lua
---cuda.set_device(cuda.device())
---```
---@param id? cuda.Place
---@return cuda.Device
function cuda.device(id) end
---@param device cuda.Place
function cuda.set_device(device) end

---The GPUs; none without a driver.
---```lua
---assert(#cuda.devices() == cuda.device_count())
---```
---@return integer
function cuda.device_count() end
---@return cuda.Device[]
function cuda.devices() end

---Waits for all the streams of the current device, or of this one.
---```lua
---cuda.synchronize()
---```
function cuda.synchronize() end
function Device:synchronize() end

---Calls `f` with this device current, and gives its results.
---```lua
---print(cuda.device("cpu:1"):with(cuda.zeros, 3))
---```
---@param f function
---@param ... any
---@return any ...
function Device:with(f, ...) end

---The device's fields, and CUDA's attributes in lower case without their prefix.
---```lua
---print(cuda.device():properties().max_threads_per_block)
---```
---@return table
function Device:properties() end

---`memory_info` gives bytes: `total`, `free`, `used` by live objects, and `cached` for reuse. `trim` gives the
---cache back. The limit caps `used`; nil removes it.
---```lua
---cuda.device():trim()
---print(cuda.device():memory_info())
---```
---@return table
function Device:memory_info() end
function Device:trim() end
---@param bytes? integer
function Device:set_memory_limit(bytes) end

---Waits, then frees this Lua state's buffers, arrays, textures, graphs, events and created streams on the device.
---Kernels stay usable.
---```lua
---local b = cuda.zeros(1)
---cuda.device():reset()
---assert(b.freed)
---```
function Device:reset() end

-- ## Streams, events and graphs

---A queue of work. Results are as if all streams ran in program order.
---```lua
---print(cuda.current_stream().device)
---```
---@class cuda.Stream
---@field handle integer the CUstream
---@field device cuda.Device where it runs
---@field freed boolean whether it has been freed
local Stream = {}

---A new stream, or the current one.
---```lua
---cuda.zeros(4):fill(1, { stream = cuda.stream() })
---```
---@param opts? cuda.StreamOptions
---@return cuda.Stream
function cuda.stream(opts) end
---@return cuda.Stream
function cuda.current_stream() end

---Calls `f` with this stream and its device current in this coroutine, and gives its results.
---```lua
---print(cuda.stream():with(cuda.ones, 3))
---```
---@param f function
---@param ... any
---@return any ...
function Stream:with(f, ...) end

---Waits for the stream; asks whether it is idle; makes it wait for an event or a stream; records a new event on
---it.
---```lua
---local a, b = cuda.stream(), cuda.stream()
---b:wait(a:event()):synchronize()
---```
function Stream:synchronize() end
---@return boolean
function Stream:query() end
---@param other cuda.Event|cuda.Stream
---@return cuda.Stream
function Stream:wait(other) end
---@return cuda.Event
function Stream:event() end

---A point in a stream's work.
---```lua
---print(cuda.event())
---```
---@class cuda.Event
---@field pollfd integer a descriptor that is readable once it has happened or the device is lost; `record` rearms it
---@field events string "r", for `cqueues.poll`
---@field timeout nil for `cqueues.poll`
---@field device cuda.Device where it belongs
---@field freed boolean whether it has been freed
local Event = {}

---Makes an event, records it, asks about it or waits for it. `elapsed` waits, and gives milliseconds.
---```lua
---local start = cuda.event():record()
---cuda.zeros(1e6)
---print(start:elapsed(cuda.event():record()))
---```
---@param opts? cuda.EventOptions
---@return cuda.Event
function cuda.event(opts) end
---@param stream? cuda.Stream
---@return cuda.Event
function Event:record(stream) end
---@return boolean
function Event:query() end
function Event:synchronize() end
---@param stop cuda.Event
---@return number
function Event:elapsed(stop) end

---The median, least and greatest milliseconds until the work that `f` queues has ended. Only the warm-up is
---checked, and operations get their tuned kernels first.
---```lua
---print(cuda.time(function() cuda.zeros(1e6) end))
---```
---@param f function
---@param opts? cuda.TimeOptions
---@return number
---@return number
---@return number
function cuda.time(f, opts) end

---Times functions in turns, by the device's clock. It gives a frame with the fastest first: `name`, `median_ms`,
---`spread_ms` between the quartiles, the rates, and `speed` as a share of the best's.
---```lua
---local x = cuda.ones(1e4)
---print(cuda.compare({ copy = function() x:clone() end, add = function() return x + 1 end }, { bytes = 2 * x.nbytes }))
---```
---@param functions table<string, function>
---@param opts? cuda.CompareOptions
---@return cuda.Frame
function cuda.compare(functions, opts) end

---Recorded work, which keeps the memory that it uses.
---```lua
---print(cuda.graph(function() cuda.ones(3) end))
---```
---@class cuda.Graph
---@field size integer the number of operations
---@field device cuda.Device where it runs
---@field freed boolean whether it has been freed
local Graph = {}

---Records the work that `f` queues without running it, and gives the graph and the results of `f`. `f` may not
---yield, wait for results or touch pageable memory.
---```lua
---local x = cuda.zeros(3)
---local graph = cuda.graph(function() x:fill(1) end)
---graph:launch()
---```
---@param f function
---@return cuda.Graph
---@return any ...
function cuda.graph(f) end
---@param opts? cuda.QueueOptions
---@return cuda.Graph
function Graph:launch(opts) end
