---@meta
-- Texture memory. cuda.lua explains the form of this file.
-- luacheck: ignore 21 241

---@class cuda.Cuda
local cuda = {}

---@class cuda.ArrayOptions
---@field dtype? string the type of a texel
---@field layered? boolean the first axis counts layers
---@field cubemap? boolean the shape is {6, w, w} or {layers, 6, w, w}, with the faces +x, -x, +y, -y, +z and -z
---@field levels? integer|boolean of mipmaps; `true` is all of them, down to one texel
---@field surface? boolean lets a surface cover it
---@field device? cuda.Place where it belongs

---@class cuda.TextureOptions
---@field filter? "nearest"|"linear" the first by default
---@field address? string|string[] "clamp", "wrap", "mirror" or "border", or one each for x, y and z
---@field normalized? boolean coordinates run from 0 to 1, as they must for mipmaps and cubemaps
---@field read? "element"|"normalized" the second reads integers as 0 to 1, or -1 to 1
---@field border? number|number[]|cuda.Vector what lies outside
---@field mip_filter? "nearest"|"linear" between levels; the first by default
---@field anisotropy? integer up to so many samples, at most 16, along the longer gradient of a `tex*Grad`
---@field srgb? boolean reads u8 as linear light, from 0 to 1; the last of 2 or 4 lanes is alpha
---@field seamless? boolean a cubemap's linear filter blends across the edges of its faces

---@class cuda.SampleOptions
---@field layer? integer of a layered array
---@field lod? number|cuda.Buffer where to read among the levels; 0 is the full size
---@field stream? cuda.Stream for a buffer of points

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
---@field levels integer of mipmaps, or 1. The other fields, and copies, are of the first
---@field device cuda.Device where it belongs
---@field freed boolean whether it has been freed
local Array = {}

---An array of 1 to 3 axes and 1, 2 or 4 lanes, from a shape or as a copy of a buffer, which fills its mipmaps too.
---```lua
---print(cuda.texture_array(cuda.ones({ 2, 3 })))
---```
---@param shape cuda.Shape|cuda.Buffer
---@param dtype? string|cuda.ArrayOptions
---@param opts? cuda.ArrayOptions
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
---@param opts? cuda.QueueOptions
---@return cuda.Array
function Array:copy(src, opts) end
---@param value any
---@param opts? cuda.QueueOptions
---@return cuda.Array
function Array:fill(value, opts) end
---@return table
function Array:totable() end
---@return string
function Array:bytes() end

---A view of one level, where 1 is the full size. `make_mipmaps` averages each later level from the one before.
---```lua
---local a = cuda.texture_array({ 2, 2 }, { levels = true }):copy({ { 1, 2 }, { 3, 4 } })
---assert(a:make_mipmaps():level(2):slice(1, 1) == 2.5)
---```
---@param number integer
---@return cuda.Array
function Array:level(number) end
---@return cuda.Array
function Array:make_mipmaps() end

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

---A texture over an array, one of its levels, a 1-D buffer or a pitched 2-D buffer.
---```lua
---print(cuda.texture(cuda.texture_array(4), { address = "border" }):options())
---```
---@param source cuda.Array|cuda.Buffer
---@param opts? cuda.TextureOptions
---@return cuda.Texture
function cuda.texture(source, opts) end
---@return cuda.TextureOptions
function Texture:options() end

---Reads at x, y, z, each a number or a buffer; or at each point of a buffer of f32x2 or f32x3. Texel centres are at
---0.5, 1.5 and so on. A cubemap takes a direction.
---```lua
---local t = cuda.texture(cuda.texture_array(cuda.from({ 0, 10 })), { filter = "linear" })
---assert(t:sample(1) == 5)
---```
---@param ... number|cuda.Buffer|cuda.SampleOptions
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

---A surface over an array that was made with `surface = true`, or over one of its levels.
---```lua
---print(cuda.surface(cuda.texture_array(4, { surface = true })))
---```
---@param array cuda.Array
---@return cuda.Surface
function cuda.surface(array) end
