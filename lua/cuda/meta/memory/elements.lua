---@meta
-- What buffers hold. cuda.lua explains the form of this file.
-- luacheck: ignore 21 241

---@class cuda.Cuda
local cuda = {}

---@class cuda.DType
---@field name string its own name
---@field ctype string its name in CUDA C++
---@field size integer bytes
---@field alignment integer bytes
---@field lanes integer 1 to 4
---@field kind string "bool", "signed", "unsigned", "float" or "complex"
---@field channels integer[] the bits of each channel
---@field min number|boolean the least finite value of a lane or a part
---@field max number|boolean the greatest; -1 for u64, whose bits Lua reads as signed
---@field epsilon? number the step from 1 to the next float
---@field tiny? number the least normal float above 0

-- ## Element types, vectors and complex numbers

---Describes a dtype: bool, i8, u8, i16, u16, i32, u32, i64, u64, f16, bf16, f32, f64, c64 or c128, or 2 to 4 lanes
---of an integer or a float, as in f32x4; or f8e4m3 or f8e5m2. CUDA's and NumPy's names serve too.
---```lua
---assert(cuda.dtype("float3").name == "f32x3")
---```
---@param name string
---@return cuda.DType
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

---An immutable complex number in doubles, with `==`, `+ - * /` and unary `-`. Elements of c64 and c128 are read as
---these. A real number serves wherever one is taken.
---```lua
---assert(cuda.complex(0, 1) * cuda.complex(0, 1) == cuda.complex(-1, 0))
---```
---@class cuda.Complex
---@field re number the real part
---@field im number the imaginary part
---@operator add: cuda.Complex
---@operator sub: cuda.Complex
---@operator mul: cuda.Complex
---@operator div: cuda.Complex
---@operator unm: cuda.Complex
local Complex = {}

---A complex number from two numbers, or a buffer of them if either part is a buffer.
---```lua
---print(cuda.complex(1, 2), cuda.complex(cuda.arange(1, 3), 0))
---```
---@param re number|cuda.Buffer
---@param im number|cuda.Buffer
---@return cuda.Complex|cuda.Buffer
function cuda.complex(re, im) end
