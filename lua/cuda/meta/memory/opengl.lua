---@meta
-- Sharing OpenGL's memory. cuda.lua explains the form of this file.
-- luacheck: ignore 21 241

---@class cuda.Cuda
local cuda = { gl = {} }

---@class cuda.GlOptions
---@field access? "read_write"|"read"|"write" the last discards the contents

---@class cuda.GlImageOptions: cuda.GlOptions
---@field surface? boolean lets a surface cover an image

---@class cuda.MapOptions
---@field dtype? string of a buffer; u8 by default
---@field shape? cuda.Shape of a buffer; by default, one axis over all of it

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
---"renderbuffer". An image maps as its first mipmap level, with every layer.
---```lua
---local image <close> = cuda.gl.register_image(gl_texture, "2d")
---```
---@param id integer
---@param opts? cuda.GlOptions
---@return cuda.GlResource
function cuda.gl.register_buffer(id, opts) end
---@param id integer
---@param target integer|string
---@param opts? cuda.GlImageOptions
---@return cuda.GlResource
function cuda.gl.register_image(id, target, opts) end

---Gives a buffer or an array, which OpenGL must leave alone until it is unmapped or closed. Unmapping waits for its
---work.
---```lua
---local resource <close> = cuda.gl.register_buffer(gl_buffer)
---resource:map("f32"):fill(1)
---resource:unmap()
---```
---@param dtype? string|cuda.MapOptions
---@param opts? cuda.MapOptions
---@return any
function GlResource:map(dtype, opts) end
function GlResource:unmap() end
