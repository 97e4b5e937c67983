---@meta
-- Buffers, their views, fills and copies. cuda.lua explains the form of this file.
-- luacheck: ignore 21 241

---@class cuda.Cuda
local cuda = {}

---@class cuda.PlaceOptions
---@field dtype? string the type of the elements
---@field device? cuda.Place where it belongs
---@field memory? cuda.Memory "device", "pinned" or "pageable"
---@field pitched? boolean pads rows to 512 bytes

---@class cuda.RangeOptions: cuda.PlaceOptions
---@field step? number for `arange`; 1 by default

---@class cuda.FromOptions: cuda.PlaceOptions
---@field shape? cuda.Shape in place of the data's own

---@class cuda.WrapOptions
---@field dtype? string the type of the elements
---@field strides? integer[] bytes along each axis; packed by default
---@field device? cuda.Place by default, the current one
---@field memory? cuda.Memory "device", "pinned" or "pageable"
---@field owner? any is kept alive as long as the buffer

-- ## Buffers

---Elements in linear, pitched or host memory, or a view of them. `b[i]` is a value, or a view of row `i`;
---`b[{...}]` is `b:slice(...)`; assigning to either fills or copies. A buffer as the key is a mask, or positions
---along axis 1. `#b` is the first extent. The operators `+ - * / // % ^ & | ~ << >>` give new buffers, with Lua's
---meaning and NumPy's broadcasting.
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
---@field labels string[]? of a column of text: a new list, in the order of the positions that `:view("i32")` gives
---@field time boolean? true for a column of seconds since 1970
---@field texture_offset integer bytes past the last address where a texture may start
---@field freed boolean whether it has been freed
---@field [integer|table|cuda.Buffer] any
---@operator add: cuda.Buffer
---@operator sub: cuda.Buffer
---@operator mul: cuda.Buffer
---@operator div: cuda.Buffer
---@operator idiv: cuda.Buffer
---@operator mod: cuda.Buffer
---@operator pow: cuda.Buffer
---@operator band: cuda.Buffer
---@operator bor: cuda.Buffer
---@operator bxor: cuda.Buffer
---@operator shl: cuda.Buffer
---@operator shr: cuda.Buffer
---@operator unm: cuda.Buffer
---@operator bnot: cuda.Buffer
local Buffer = {}

---New buffers, of f32 by default.
---```lua
---print(cuda.full({ 2, 3 }, 7, "u8", { pitched = true }))
---```
---@param shape cuda.Shape
---@param dtype? string|cuda.PlaceOptions
---@param opts? cuda.PlaceOptions
---@return cuda.Buffer
function cuda.empty(shape, dtype, opts) end
---@param shape cuda.Shape
---@param dtype? string|cuda.PlaceOptions
---@param opts? cuda.PlaceOptions
---@return cuda.Buffer
function cuda.zeros(shape, dtype, opts) end
---@param shape cuda.Shape
---@param dtype? string|cuda.PlaceOptions
---@param opts? cuda.PlaceOptions
---@return cuda.Buffer
function cuda.ones(shape, dtype, opts) end
---@param shape cuda.Shape
---@param value any
---@param dtype? string|cuda.PlaceOptions
---@param opts? cuda.PlaceOptions
---@return cuda.Buffer
function cuda.full(shape, value, dtype, opts) end

---A new buffer with the shape, dtype, device and memory of `b`, unless the options say otherwise.
---```lua
---print(cuda.zeros_like(cuda.ones(3, "i16")))
---```
---@param b cuda.Buffer
---@param opts? cuda.PlaceOptions
---@return cuda.Buffer
function cuda.empty_like(b, opts) end
---@param b cuda.Buffer
---@param opts? cuda.PlaceOptions
---@return cuda.Buffer
function cuda.zeros_like(b, opts) end
---@param b cuda.Buffer
---@param opts? cuda.PlaceOptions
---@return cuda.Buffer
function cuda.ones_like(b, opts) end
---@param b cuda.Buffer
---@param value any
---@param opts? cuda.PlaceOptions
---@return cuda.Buffer
function cuda.full_like(b, value, opts) end

---A matrix of `n` rows, and as many columns or `m`, with 1 on its diagonal and 0 elsewhere.
---```lua
---print(cuda.eye(2, 3, "i32"))
---```
---@param n integer
---@param m? integer|string|cuda.PlaceOptions
---@param dtype? string|cuda.PlaceOptions
---@param opts? cuda.PlaceOptions
---@return cuda.Buffer
function cuda.eye(n, m, dtype, opts) end

---Evenly spaced values, with both ends included. An end that the steps miss only by rounding is the last value of
---`arange`, so 0 to 0.3 by 0.1 has four. Integers never wrap.
---```lua
---print(cuda.arange(1, 9, 2), cuda.linspace(0, 1, 5))
---```
---@param first number
---@param last number
---@param step? number|string|cuda.RangeOptions
---@param dtype? string|cuda.RangeOptions
---@param opts? cuda.RangeOptions
---@return cuda.Buffer
function cuda.arange(first, last, step, dtype, opts) end
---@param first number
---@param last number
---@param count integer
---@param dtype? string|cuda.PlaceOptions
---@param opts? cuda.PlaceOptions
---@return cuda.Buffer
function cuda.linspace(first, last, count, dtype, opts) end

---A new buffer from nested tables, a string of bytes, a buffer or an array. A list of strings gives text.
---```lua
---print(cuda.from({ { 1, 2 }, { 3, 4 } }, "i32"))
---```
---@param data any
---@param dtype? string|cuda.FromOptions
---@param opts? cuda.FromOptions
---@return cuda.Buffer
function cuda.from(data, dtype, opts) end

---A buffer over memory that other code owns. Freeing it waits for its work.
---```lua
---local b = cuda.ones(4):synchronize()
---print(cuda.wrap(b.ptr, { 2, 2 }, "f32", { owner = b }))
---```
---@param ptr any
---@param shape cuda.Shape
---@param dtype string
---@param opts? cuda.WrapOptions
---@return cuda.Buffer
function cuda.wrap(ptr, shape, dtype, opts) end

---Joins buffers along an axis that they have, or along a new one. Text is matched by label, and may be strings.
---`concat` also joins frames, by their columns' names.
---```lua
---print(cuda.stack({ cuda.zeros(2), cuda.ones(2) }))
---```
---@param list any[]
---@param axis? integer
---@return any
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

---Reads or writes one element; the value follows the positions. Buffers of positions broadcast, and reach many.
---```lua
---assert(cuda.zeros({ 2, 2 }):set(1, 2, 5):get(1, 2) == 5)
---```
---@param ... integer|cuda.Buffer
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
---@param ... integer|integer[]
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

---Sets every element, or every byte.
---```lua
---print(cuda.empty(2, "u8x3"):fill({ 255, 128, 0 }))
---```
---@param value any
---@param opts? cuda.QueueOptions
---@return cuda.Buffer
function Buffer:fill(value, opts) end
---@param byte integer
---@param opts? cuda.QueueOptions
---@return cuda.Buffer
function Buffer:memset(byte, opts) end

---Copies from a buffer, array, table or string, between any layouts, dtypes, memories and devices. The source
---broadcasts, and may overlap.
---```lua
---print(cuda.empty({ 2, 3 }, "f16"):copy({ 1, 2, 3 }))
---```
---@param src any
---@param opts? cuda.QueueOptions
---@return cuda.Buffer
function Buffer:copy(src, opts) end

---A contiguous copy: as the options say, converted, or on a device or in "pinned" or "pageable" memory.
---```lua
---print(cuda.linspace(0, 300, 3):astype("u8"):to("pinned"))
---```
---@param opts? cuda.PlaceOptions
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
