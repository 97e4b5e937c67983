---@meta cuda
-- The public interface. Editors, cuda.help and docs/reference.md all come from this file.
-- Each entry is a block without blank lines: its text, an example, then what it declares.
-- luacheck: ignore 21 241

---@alias cuda.Shape integer|integer[]
---@alias cuda.Place cuda.Device|string|integer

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
local cuda = { gl = {} }

---Text on a function, an object, a name in CUDA C or a keyword. With no topic it gives an overview.
---```lua
---print(cuda.help("cudaMemcpy2D"))
---```
---@param topic? any
---@return string
function cuda.help(topic) end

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

-- ## Element types and vectors

---Gives `name`, `ctype`, `size`, `alignment`, `lanes`, `kind` and `channels`. The dtypes are bool, i8, u8, i16,
---u16, i32, u32, i64, u64, f16, bf16, f32 and f64, and 2 to 4 lanes of any but bool, as in f32x4. CUDA's and
---NumPy's names serve too.
---```lua
---assert(cuda.dtype("float3").name == "f32x3")
---```
---@param name string
---@return table
function cuda.dtype(name) end

---The dtype with these bits in each channel. The kind is "signed", "unsigned" or "float".
---```lua
---assert(cuda.channel_format(8, 8, 8, 8, "unsigned") == "u8x4")
---```
---@param x integer
---@param y integer
---@param z integer
---@param w integer
---@param kind string
---@return string
function cuda.channel_format(x, y, z, w, kind) end

---An immutable value of 1 to 4 lanes, with `[i]`, `#`, `==`, `+ - * / //` and unary `-`. A list, or one number for
---all lanes, serves wherever a vector is taken. Integer lanes wrap.
---```lua
---print(cuda.float3(1, 2, 3) * 2 + { 0, 0, 1 })
---```
---@class cuda.Vector
---@field x number lane 1
---@field y number lane 2
---@field z number lane 3
---@field w number lane 4
---@field dtype string its type
---@field [integer|table] any
---@operator add: cuda.Vector
---@operator sub: cuda.Vector
---@operator mul: cuda.Vector
---@operator div: cuda.Vector
---@operator idiv: cuda.Vector
---@operator unm: cuda.Vector
local Vector = {}

---Makes a vector from its lanes, or from one number for all of them.
---```lua
---print(cuda.float4(1, 2, 3, 4), cuda.uchar3(7))
---```
---@param ... number
---@return cuda.Vector
function cuda.char1(...) end
---@param ... number
---@return cuda.Vector
function cuda.char2(...) end
---@param ... number
---@return cuda.Vector
function cuda.char3(...) end
---@param ... number
---@return cuda.Vector
function cuda.char4(...) end
---@param ... number
---@return cuda.Vector
function cuda.uchar1(...) end
---@param ... number
---@return cuda.Vector
function cuda.uchar2(...) end
---@param ... number
---@return cuda.Vector
function cuda.uchar3(...) end
---@param ... number
---@return cuda.Vector
function cuda.uchar4(...) end
---@param ... number
---@return cuda.Vector
function cuda.short1(...) end
---@param ... number
---@return cuda.Vector
function cuda.short2(...) end
---@param ... number
---@return cuda.Vector
function cuda.short3(...) end
---@param ... number
---@return cuda.Vector
function cuda.short4(...) end
---@param ... number
---@return cuda.Vector
function cuda.ushort1(...) end
---@param ... number
---@return cuda.Vector
function cuda.ushort2(...) end
---@param ... number
---@return cuda.Vector
function cuda.ushort3(...) end
---@param ... number
---@return cuda.Vector
function cuda.ushort4(...) end
---@param ... number
---@return cuda.Vector
function cuda.int1(...) end
---@param ... number
---@return cuda.Vector
function cuda.int2(...) end
---@param ... number
---@return cuda.Vector
function cuda.int3(...) end
---@param ... number
---@return cuda.Vector
function cuda.int4(...) end
---@param ... number
---@return cuda.Vector
function cuda.uint1(...) end
---@param ... number
---@return cuda.Vector
function cuda.uint2(...) end
---@param ... number
---@return cuda.Vector
function cuda.uint3(...) end
---@param ... number
---@return cuda.Vector
function cuda.uint4(...) end
---@param ... number
---@return cuda.Vector
function cuda.long1(...) end
---@param ... number
---@return cuda.Vector
function cuda.long2(...) end
---@param ... number
---@return cuda.Vector
function cuda.long3(...) end
---@param ... number
---@return cuda.Vector
function cuda.long4(...) end
---@param ... number
---@return cuda.Vector
function cuda.ulong1(...) end
---@param ... number
---@return cuda.Vector
function cuda.ulong2(...) end
---@param ... number
---@return cuda.Vector
function cuda.ulong3(...) end
---@param ... number
---@return cuda.Vector
function cuda.ulong4(...) end
---@param ... number
---@return cuda.Vector
function cuda.longlong1(...) end
---@param ... number
---@return cuda.Vector
function cuda.longlong2(...) end
---@param ... number
---@return cuda.Vector
function cuda.longlong3(...) end
---@param ... number
---@return cuda.Vector
function cuda.longlong4(...) end
---@param ... number
---@return cuda.Vector
function cuda.ulonglong1(...) end
---@param ... number
---@return cuda.Vector
function cuda.ulonglong2(...) end
---@param ... number
---@return cuda.Vector
function cuda.ulonglong3(...) end
---@param ... number
---@return cuda.Vector
function cuda.ulonglong4(...) end
---@param ... number
---@return cuda.Vector
function cuda.float1(...) end
---@param ... number
---@return cuda.Vector
function cuda.float2(...) end
---@param ... number
---@return cuda.Vector
function cuda.float3(...) end
---@param ... number
---@return cuda.Vector
function cuda.float4(...) end
---@param ... number
---@return cuda.Vector
function cuda.double1(...) end
---@param ... number
---@return cuda.Vector
function cuda.double2(...) end
---@param ... number
---@return cuda.Vector
function cuda.double3(...) end
---@param ... number
---@return cuda.Vector
function cuda.double4(...) end

---A uint3 whose missing parts are 1.
---```lua
---assert(cuda.dim3(16, 16).z == 1)
---```
---@param x? any
---@param y? integer
---@param z? integer
---@return cuda.Vector
function cuda.dim3(x, y, z) end

---Geometry: the two products, the length, the vector of length 1, and the point a share `t` of the way to `other`.
---```lua
---assert(cuda.float2(3, 4):length() == 5)
---```
---@param other any
---@return number
function Vector:dot(other) end
---@param other any
---@return cuda.Vector
function Vector:cross(other) end
---@return number
function Vector:length() end
---@return cuda.Vector
function Vector:normalize() end
---@param other any
---@param t number
---@return cuda.Vector
function Vector:lerp(other, t) end

---These work lane by lane; `unpack` gives the lanes as values.
---```lua
---print(cuda.int2(-5, 9):abs():clamp(0, 7):unpack())
---```
---@param low any
---@param high any
---@return cuda.Vector
function Vector:clamp(low, high) end
---@param other any
---@return cuda.Vector
function Vector:minimum(other) end
---@param other any
---@return cuda.Vector
function Vector:maximum(other) end
---@return cuda.Vector
function Vector:abs() end
---@return cuda.Vector
function Vector:floor() end
---@return number ...
function Vector:unpack() end

-- ## Buffers

---Elements in linear, pitched or host memory, or a view of them. `b[i]` is a value, or a view of row `i`;
---`b[{...}]` is `b:slice(...)`; assigning to either fills or copies. `#b` is the first extent. The operators `+ -
---* / // % ^ & | ~ << >>` give new buffers, with Lua's meaning and NumPy's broadcasting.
---```lua
---local b = cuda.zeros({ 3, 4 })
---b[{ {}, 2 }] = 1
---print(b * 2 + 1)
---```
---@class cuda.Buffer
---@field shape integer[] the extents, slowest first
---@field strides integer[] bytes along each axis
---@field ndim integer the number of axes
---@field size integer the number of elements
---@field nbytes integer their bytes
---@field dtype string their type
---@field device cuda.Device where it belongs
---@field memory string "device", "pinned" or "pageable"
---@field ptr integer the first element's address
---@field pitch integer bytes between rows
---@field slice_pitch integer bytes between slices
---@field contiguous boolean packed in row-major order
---@field base cuda.Buffer the buffer that was allocated
---@field texture_offset integer bytes past the last address where a texture may start
---@field freed boolean whether it has been freed
---@field [integer|table] any
---@operator add: cuda.Buffer
---@operator sub: cuda.Buffer
---@operator mul: cuda.Buffer
---@operator div: cuda.Buffer
---@operator idiv: cuda.Buffer
---@operator unm: cuda.Buffer
local Buffer = {}

---New buffers, of f32 by default. Options: `device`; `memory` ("device", "pinned" or "pageable"); `pitched` pads
---rows to 512 bytes.
---```lua
---print(cuda.full({ 2, 3 }, 7, "u8", { pitched = true }))
---```
---@param shape cuda.Shape
---@param dtype? string|table
---@param opts? table
---@return cuda.Buffer
function cuda.empty(shape, dtype, opts) end
---@param shape cuda.Shape
---@param dtype? string|table
---@param opts? table
---@return cuda.Buffer
function cuda.zeros(shape, dtype, opts) end
---@param shape cuda.Shape
---@param dtype? string|table
---@param opts? table
---@return cuda.Buffer
function cuda.ones(shape, dtype, opts) end
---@param shape cuda.Shape
---@param value any
---@param dtype? string|table
---@param opts? table
---@return cuda.Buffer
function cuda.full(shape, value, dtype, opts) end

---A new buffer with the shape, dtype, device and memory of `b`, unless the options of `cuda.zeros` or `dtype` say
---otherwise.
---```lua
---print(cuda.zeros_like(cuda.ones(3, "i16")))
---```
---@param b cuda.Buffer
---@param opts? table
---@return cuda.Buffer
function cuda.empty_like(b, opts) end
---@param b cuda.Buffer
---@param opts? table
---@return cuda.Buffer
function cuda.zeros_like(b, opts) end

---Evenly spaced values, with both ends included. An end that the steps miss only by rounding is the last value of
---`arange`, so 0 to 0.3 by 0.1 has four. Integers never wrap. The options are those of `cuda.zeros`.
---```lua
---print(cuda.arange(1, 9, 2), cuda.linspace(0, 1, 5))
---```
---@param first number
---@param last number
---@param step? any
---@param dtype? string|table
---@param opts? table
---@return cuda.Buffer
function cuda.arange(first, last, step, dtype, opts) end
---@param first number
---@param last number
---@param count integer
---@param dtype? string|table
---@param opts? table
---@return cuda.Buffer
function cuda.linspace(first, last, count, dtype, opts) end

---A new buffer from nested tables, a string of bytes, a buffer or an array. Options: those of `cuda.zeros`, and
---`shape`.
---```lua
---print(cuda.from({ { 1, 2 }, { 3, 4 } }, "i32"))
---```
---@param data any
---@param dtype? string|table
---@param opts? table
---@return cuda.Buffer
function cuda.from(data, dtype, opts) end

---A buffer over memory that other code owns. Options: `strides` in bytes, `device`, `memory`, and an `owner` to
---keep alive. Freeing it waits for its work.
---```lua
---local b = cuda.ones(4):synchronize()
---print(cuda.wrap(b.ptr, { 2, 2 }, "f32", { owner = b }))
---```
---@param ptr any
---@param shape cuda.Shape
---@param dtype string
---@param opts? table
---@return cuda.Buffer
function cuda.wrap(ptr, shape, dtype, opts) end

---Joins buffers along an axis that they have, or along a new one.
---```lua
---print(cuda.stack({ cuda.zeros(2), cuda.ones(2) }))
---```
---@param list cuda.Buffer[]
---@param axis? integer
---@return cuda.Buffer
function cuda.concat(list, axis) end
---@param list cuda.Buffer[]
---@param axis? integer
---@return cuda.Buffer
function cuda.stack(list, axis) end

---A view. Each axis takes a position, `{}` for all of it, or `{first, last, step?}`.
---```lua
---print(cuda.arange(1, 9):slice({ -1, 1, -2 }))
---```
---@param ... any
---@return any
function Buffer:slice(...) end

---Reads or writes one element; the value follows the positions.
---```lua
---assert(cuda.zeros({ 2, 2 }):set(1, 2, 5):get(1, 2) == 5)
---```
---@param ... integer
---@return any
function Buffer:get(...) end
---@param ... any
---@return cuda.Buffer
function Buffer:set(...) end

---Views with rearranged axes; none copies. `reshape` takes one -1. `transpose` swaps two axes, or reverses them
---all.
---```lua
---print(cuda.arange(1, 6):reshape({ 2, -1 }):transpose():flip(1))
---```
---@param shape cuda.Shape
---@return cuda.Buffer
function Buffer:reshape(shape) end
---@param i? integer
---@param j? integer
---@return cuda.Buffer
function Buffer:transpose(i, j) end
---@param ... integer
---@return cuda.Buffer
function Buffer:permute(...) end
---@param axis integer
---@return cuda.Buffer
function Buffer:flip(axis) end

---A read-only view that repeats the buffer; a view that kernels are taken only to read; a view that a pointer
---parameter takes although it is not contiguous.
---```lua
---print(cuda.arange(1, 3):broadcast({ 2, 3 }))
---```
---@param shape cuda.Shape
---@return cuda.Buffer
function Buffer:broadcast(shape) end
---@return cuda.Buffer
function Buffer:readonly() end
---@return cuda.Buffer
function Buffer:unchecked() end

---Views of the same bytes: as another dtype, with lanes as a last axis, with the last axis as lanes, or of one
---lane.
---```lua
---print(cuda.from("abcdef"):view("u8x3"):lane(2))
---```
---@param dtype string
---@return cuda.Buffer
function Buffer:view(dtype) end
---@return cuda.Buffer
function Buffer:split_lanes() end
---@return cuda.Buffer
function Buffer:join_lanes() end
---@param k integer
---@return cuda.Buffer
function Buffer:lane(k) end

---Sets every element, or every byte. The one option is `stream`.
---```lua
---print(cuda.empty(2, "u8x3"):fill({ 255, 128, 0 }))
---```
---@param value any
---@param opts? table
---@return cuda.Buffer
function Buffer:fill(value, opts) end
---@param byte integer
---@param opts? table
---@return cuda.Buffer
function Buffer:memset(byte, opts) end

---Copies from a buffer, array, table or string, between any layouts, dtypes, memories and devices. The source
---broadcasts, and may overlap. The one option is `stream`.
---```lua
---print(cuda.empty({ 2, 3 }, "f16"):copy({ 1, 2, 3 }))
---```
---@param src any
---@param opts? table
---@return cuda.Buffer
function Buffer:copy(src, opts) end

---A contiguous copy: with the options of `cuda.zeros`, converted, or on a device or in "pinned" or "pageable"
---memory.
---```lua
---print(cuda.linspace(0, 300, 3):astype("u8"):to("pinned"))
---```
---@param opts? table
---@return cuda.Buffer
function Buffer:clone(opts) end
---@param dtype string
---@return cuda.Buffer
function Buffer:astype(dtype) end
---@param place cuda.Place
---@return cuda.Buffer
function Buffer:to(place) end

---Reads nested tables, or packed bytes; or waits for the work that uses the buffer.
---```lua
---assert(cuda.ones(2):totable()[2] == 1)
---```
---@return table
function Buffer:totable() end
---@return string
function Buffer:bytes() end
---@return cuda.Buffer
function Buffer:synchronize() end

-- ## Computing

---A new buffer with the function applied to each element. `round` takes halves to the even neighbour.
---```lua
---print(cuda.from({ 1, 4, 9 }):sqrt())
---```
---@return cuda.Buffer
function Buffer:abs() end
---@return cuda.Buffer
function Buffer:sqrt() end
---@return cuda.Buffer
function Buffer:exp() end
---@return cuda.Buffer
function Buffer:log() end
---@return cuda.Buffer
function Buffer:sin() end
---@return cuda.Buffer
function Buffer:cos() end
---@return cuda.Buffer
function Buffer:tanh() end
---@return cuda.Buffer
function Buffer:floor() end
---@return cuda.Buffer
function Buffer:ceil() end
---@return cuda.Buffer
function Buffer:round() end
---@param low any
---@param high any
---@return cuda.Buffer
function Buffer:clamp(low, high) end

---Compares each element, giving bools.
---```lua
---print(cuda.arange(1, 4):lt(3))
---```
---@param other any
---@return cuda.Buffer
function Buffer:lt(other) end
---@param other any
---@return cuda.Buffer
function Buffer:le(other) end
---@param other any
---@return cuda.Buffer
function Buffer:gt(other) end
---@param other any
---@return cuda.Buffer
function Buffer:ge(other) end
---@param other any
---@return cuda.Buffer
function Buffer:eq(other) end
---@param other any
---@return cuda.Buffer
function Buffer:ne(other) end

---Chooses between `a` and `b` for each element. NaN propagates.
---```lua
---print(cuda.maximum(cuda.arange(-2, 2), 0))
---```
---@param condition any
---@param a any
---@param b any
---@return cuda.Buffer
function cuda.where(condition, a, b) end
---@param a any
---@param b any
---@return cuda.Buffer
function cuda.minimum(a, b) end
---@param a any
---@param b any
---@return cuda.Buffer
function cuda.maximum(a, b) end

---Reduces everything to a Lua value, or an axis or a list of axes to a buffer. Options: `keepdims`, `dtype`, and
---`out`, with which nothing waits. `argmin` and `argmax` give the first position, from 1.
---```lua
---local x = cuda.from({ { 1, 2 }, { 3, 4 } })
---print(x:sum(), x:sum(1))
---```
---@param axes? any
---@param opts? table
---@return any
function Buffer:sum(axes, opts) end
---@param axes? any
---@param opts? table
---@return any
function Buffer:prod(axes, opts) end
---@param axes? any
---@param opts? table
---@return any
function Buffer:mean(axes, opts) end
---@param axes? any
---@param opts? table
---@return any
function Buffer:min(axes, opts) end
---@param axes? any
---@param opts? table
---@return any
function Buffer:max(axes, opts) end
---@param axes? any
---@param opts? table
---@return any
function Buffer:argmin(axes, opts) end
---@param axes? any
---@param opts? table
---@return any
function Buffer:argmax(axes, opts) end
---@param axes? any
---@param opts? table
---@return any
function Buffer:any(axes, opts) end
---@param axes? any
---@param opts? table
---@return any
function Buffer:all(axes, opts) end

---One fused kernel from a C++ expression, called as `f(...)` or `f:into(out, ...)`. `i` is the flat index, from 0.
---Options: `dtype` of the result, and a `preamble` of helper code. Without `dtype` the result has the operands'
---promoted type, whatever the expression's: u8 in gives u8 out, even of `x / 2.0f`.
---```lua
---local f = cuda.elementwise("x, a", "a * x + i")
---print(f(cuda.ones(4), 10))
---```
---@param names string
---@param expression string
---@param opts? table
---@return any
function cuda.elementwise(names, expression, opts) end

---A reduction, called as `r(...)`, `r:along(axes, ...)` or `r:into(out, ...)`; `into` reduces the axes that `out`
---lacks or has one of. Options: the expressions `map`, `reduce` (of `a` and `b`, in any order) and `identity`;
---`dtype`; `preamble`. Without `dtype` the total has the operands' promoted type, so a sum of u8 wraps at 256.
---```lua
---local dot = cuda.reduction("x, y", { map = "x * y", reduce = "a + b", identity = "0" })
---assert(dot(cuda.ones(4), cuda.arange(1, 4)) == 10)
---```
---@param names string
---@param opts table
---@return any
function cuda.reduction(names, opts) end

---Floats that are uniform in [0, 1), or standard normal. Options: `seed`, and those of `cuda.zeros`. With a seed,
---`rand` is the same on every device. Without one, each launch of a graph draws afresh.
---```lua
---print(cuda.rand(3, { seed = 1 }))
---```
---@param shape cuda.Shape
---@param dtype? string|table
---@param opts? table
---@return cuda.Buffer
function cuda.rand(shape, dtype, opts) end
---@param shape cuda.Shape
---@param dtype? string|table
---@param opts? table
---@return cuda.Buffer
function cuda.randn(shape, dtype, opts) end

---Whether shapes and values are the same; or whether each difference is within `atol` (1e-8) plus `rtol` (1e-5)
---times the size of `b`.
---```lua
---assert(cuda.equal(cuda.ones(3), cuda.full(3, 1)))
---```
---@param a cuda.Buffer
---@param b cuda.Buffer
---@return boolean
function cuda.equal(a, b) end
---@param a cuda.Buffer
---@param b cuda.Buffer
---@param opts? table
---@return boolean
function cuda.allclose(a, b, opts) end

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

---A new stream, or the current one. Options: `priority` (lower is sooner), `device`, and `ordered = false` to
---leave waiting for other streams to the script.
---```lua
---cuda.zeros(4):fill(1, { stream = cuda.stream() })
---```
---@param opts? table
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
---@param other any
---@return cuda.Stream
function Stream:wait(other) end
---@return cuda.Event
function Stream:event() end

---A point in a stream's work.
---```lua
---print(cuda.event())
---```
---@class cuda.Event
---@field device cuda.Device where it belongs
---@field freed boolean whether it has been freed
local Event = {}

---Makes an event (options: `timing`, `device`), records it, asks about it or waits for it. `elapsed` waits, and
---gives milliseconds.
---```lua
---local start = cuda.event():record()
---cuda.zeros(1e6)
---print(start:elapsed(cuda.event():record()))
---```
---@param opts? table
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

---The median, least and greatest milliseconds until the work that `f` queues has ended. Options: `warmup` (1) and
---`repeats` (10).
---```lua
---print(cuda.time(function() cuda.zeros(1e6) end))
---```
---@param f function
---@param opts? table
---@return number
---@return number
---@return number
function cuda.time(f, opts) end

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
---yield, wait for results or touch pageable memory. `launch` takes the option `stream`.
---```lua
---local x = cuda.zeros(3)
---local graph = cuda.graph(function() x:fill(1) end)
---graph:launch()
---```
---@param f function
---@return cuda.Graph
---@return any ...
function cuda.graph(f) end
---@param opts? table
---@return cuda.Graph
function Graph:launch(opts) end

-- ## Arrays, textures and surfaces

---Texels in the texture units' own layout, or a box or a run of them.
---```lua
---print(cuda.texture_array({ 2, 2 }, "u8x4"):fill(0))
---```
---@class cuda.Array
---@field shape integer[] the extents
---@field dtype string the type of a texel
---@field size integer the number of texels
---@field nbytes integer their bytes
---@field device cuda.Device where it belongs
---@field freed boolean whether it has been freed
local Array = {}

---An array of 1 to 3 axes and 1, 2 or 4 lanes, from a shape or as a copy of a buffer. Options: `layered` (layers
---are the first axis), `surface`, `device`.
---```lua
---print(cuda.texture_array(cuda.ones({ 2, 3 })))
---```
---@param shape any
---@param dtype? string|table
---@param opts? table
---@return cuda.Array
function cuda.texture_array(shape, dtype, opts) end

---A box with step 1, or a run in row-major order. The rest are as for buffers.
---```lua
---local a = cuda.texture_array({ 2, 3 }):fill(0)
---a:flat(3, 4):copy({ 7, 8 })
---```
---@param ... any
---@return any
function Array:slice(...) end
---@param first integer
---@param last integer
---@return cuda.Array
function Array:flat(first, last) end
---@param src any
---@param opts? table
---@return cuda.Array
function Array:copy(src, opts) end
---@param value any
---@param opts? table
---@return cuda.Array
function Array:fill(value, opts) end
---@return table
function Array:totable() end
---@return string
function Array:bytes() end

---Filtered, addressed reads of an array or a buffer.
---```lua
---print(cuda.texture(cuda.ones(4)))
---```
---@class cuda.Texture
---@field source any what it reads
---@field handle integer the cudaTextureObject_t
---@field device cuda.Device where it belongs
---@field freed boolean whether it or its source has been freed
local Texture = {}

---A texture over an array, a 1-D buffer or a pitched 2-D buffer. Options: `filter` ("nearest", "linear");
---`address` ("clamp", "wrap", "mirror", "border", or a list for x, y, z); `normalized` coordinates; `read`
---("element", "normalized"); `border` colour.
---```lua
---print(cuda.texture(cuda.texture_array(4), { address = "border" }):options())
---```
---@param source any
---@param opts? table
---@return cuda.Texture
function cuda.texture(source, opts) end
---@return table
function Texture:options() end

---Reads at x, y, z, or at each point of a buffer of f32, f32x2 or f32x3. Texel centres are at 0.5, 1.5 and so on.
---Options: `layer`, and for a buffer `stream`.
---```lua
---local t = cuda.texture(cuda.texture_array(cuda.from({ 0, 10 })), { filter = "linear" })
---assert(t:sample(1) == 5)
---```
---@param ... any
---@return any
function Texture:sample(...) end

---An array as kernels read and write it.
---```lua
---print(cuda.surface(cuda.texture_array(4, { surface = true })).source.shape)
---```
---@class cuda.Surface
---@field source cuda.Array its array
---@field handle integer the cudaSurfaceObject_t
---@field device cuda.Device where it belongs
---@field freed boolean whether it or its array has been freed
local Surface = {}

---A surface over an array that was made with `surface = true`.
---```lua
---print(cuda.surface(cuda.texture_array(4, { surface = true })))
---```
---@param array cuda.Array
---@return cuda.Surface
function cuda.surface(array) end

-- ## OpenGL

---An OpenGL buffer or image that is registered with a GPU. These need a current OpenGL context.
---```lua
---print(cuda.gl.register_buffer(gl_buffer))
---```
---@class cuda.GlResource
---@field freed boolean whether it has been freed
local GlResource = {}

---The GPUs behind the current OpenGL context; or makes the first of them current.
---```lua
---cuda.gl.set_device()
---```
---@return cuda.Device[]
function cuda.gl.devices() end
function cuda.gl.set_device() end

---Registers an OpenGL object. The target is OpenGL's number, or "2d", "3d", "2d_array", "rectangle" or
---"renderbuffer". Options: `access` ("read_write", "read", or "write", which discards the contents), and for
---images `surface`. An image maps as its first mipmap level, with every layer.
---```lua
---local image <close> = cuda.gl.register_image(gl_texture, "2d")
---```
---@param id integer
---@param opts? table
---@return cuda.GlResource
function cuda.gl.register_buffer(id, opts) end
---@param id integer
---@param target any
---@param opts? table
---@return cuda.GlResource
function cuda.gl.register_image(id, target, opts) end

---Gives a buffer (of u8 by default; option `shape`) or an array, which OpenGL must leave alone until it is
---unmapped or closed. Unmapping waits for its work.
---```lua
---local resource <close> = cuda.gl.register_buffer(gl_buffer)
---resource:map("f32"):fill(1)
---resource:unmap()
---```
---@param dtype? string|table
---@param opts? table
---@return any
function GlResource:map(dtype, opts) end
function GlResource:unmap() end

-- ## Kernels

---Compiled CUDA source, loaded on each device at its first use there.
---```lua
---print(cuda.compile("__global__ void f() {}"))
---```
---@class cuda.Module
---@field freed boolean whether it has been freed
local Module = {}

---Compiles CUDA C++, or loads a .cu, .cuh, .h, .hpp, .ptx, .cubin or .fatbin file. Options: `name`, NVRTC's
---`options`, `defines`, `include_dirs`, `headers` (text by name) and template `instances`. A binary takes
---`signatures`, such as `{saxpy = "float*, const float*, float, int"}`; write a struct there as
---`struct(size, alignment)`.
---```lua
---print(cuda.compile("__global__ void f() {}"):kernels())
---```
---@param source string
---@param opts? table
---@return cuda.Module
function cuda.compile(source, opts) end
---@param path string
---@param opts? table
---@return cuda.Module
function cuda.load_module(path, opts) end

---One kernel, such as "ns::scale<float, 4>"; or the names of them all.
---```lua
---print(cuda.compile("__global__ void f() {}"):kernel("f"))
---```
---@param name string
---@return cuda.Kernel
function Module:kernel(name) end
---@return string[]
function Module:kernels() end

---A buffer over a `__device__` or `__constant__` variable, on the current device.
---```lua
---cuda.compile("__constant__ float gain[2];"):global("gain"):copy({ 1, 2 })
---```
---@param name string
---@param dtype? string
---@return cuda.Buffer
function Module:global(name, dtype) end

---Puts a texture, or `cuda.null`, in a global cudaTextureObject_t; or gives the one that is there.
---```lua
---cuda.compile("__device__ cudaTextureObject_t t;"):bind_texture("t", cuda.texture(cuda.ones(4)))
---```
---@param name string
---@param texture any
---@return cuda.Module
function Module:bind_texture(name, texture) end
---@param name string
---@return cuda.Texture?
function Module:texture(name) end

---Launch it as `k(config, args...)`. The config is a number of threads, or a table with one of `threads`, `over`
---(a buffer) and `grid`, and any of `block`, `shared` and `stream`. Arguments are checked against the signature.
---```lua
---local k = cuda.kernel("__global__ void f(int *x) { *x = 7; }")
---k({ grid = 1, block = 1 }, cuda.zeros(1, "i32"))
---```
---@class cuda.Kernel
---@field name string its name in the source
---@field signature string its parameters' types
---@field freed boolean whether it or its module has been freed
local Kernel = {}

---Compiles as `cuda.compile` does, and picks a kernel. The name may be left out if there is one.
---```lua
---print(cuda.kernel("__global__ void f() {}"))
---```
---@param source string
---@param name? any
---@param opts? table
---@return cuda.Kernel
function cuda.kernel(source, name, opts) end

---A function of the arguments alone; the kernel's registers, memory and largest block; how many such blocks a
---multiprocessor holds, and the share of its threads that they fill.
---```lua
---print(cuda.kernel("__global__ void f() {}"):occupancy(256))
---```
---@param config any
---@return function
function Kernel:configure(config) end
---@return table
function Kernel:attributes() end
---@param block any
---@param shared? integer
---@return integer
---@return number
function Kernel:occupancy(block, shared) end

-- ## Files and pictures

---Reads, writes or describes an npy, png or raw file, by its extension or `format`. Saving is atomic. `load` takes
---the options of `cuda.from`, or `into`; `dtype` converts. Raw files take `dtype`, `shape` and `offset`; PNG files
---take `channels`, and give their stored samples whatever their colour metadata. Floats are saved to PNG as 0 to 1.
---```lua
---cuda.save("ramp.npy", cuda.arange(1, 4))
---print(cuda.load("ramp.npy"), cuda.info("ramp.npy"))
---```
---@param path string
---@param opts? table
---@return cuda.Buffer
function cuda.load(path, opts) end
---@param path string
---@param data any
---@param opts? table
function cuda.save(path, data, opts) end
---@param path string
---@param opts? table
---@return table
function cuda.info(path, opts) end

---Loops over an npy or raw file along its first axis, giving each chunk and its first row. A chunk is freed when
---the loop moves on. Options: `rows`; `progress`, true for a bar or a function of the rows done and in all; and
---those of `cuda.load` but `into`. A step that fails can be tried again.
---```lua
---cuda.save("ramp.npy", cuda.arange(1, 10))
---for chunk, first in cuda.chunks("ramp.npy", { rows = 4 }) do print(first, chunk) end
---```
---@param path string
---@param opts? table
---@return function
function cuda.chunks(path, opts) end

---A file that is being written. Only `close` makes it appear.
---```lua
---local w <close> = cuda.writer("never.npy")
---```
---@class cuda.Writer
---@field freed boolean whether it has been closed or freed
local Writer = {}

---Appends chunks to an npy or raw file. Options: `dtype`, `row_shape` and `format`; the first chunk gives the
---defaults.
---```lua
---local w <close> = cuda.writer("rows.npy")
---w:write(cuda.ones({ 2, 3 })):close()
---```
---@param path string
---@param opts? table
---@return cuda.Writer
function cuda.writer(path, opts) end
---@param chunk cuda.Buffer
---@return cuda.Writer
function Writer:write(chunk) end
function Writer:close() end

---Draws a line plot, a heat map or a picture; of 3-D data, the middle slice. Large data is sampled at even steps,
---and the scale is that of the samples. Options: `width`, `min`, `max`.
---```lua
---cuda.show(cuda.linspace(0, 1, 50))
---```
---@param data any
---@param opts? table
function cuda.show(data, opts) end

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
function Surface:free() end
function Stream:free() end
function Event:free() end
function Graph:free() end
function Module:free() end
function Kernel:free() end
function GlResource:free() end
function Writer:free() end

return cuda
