-- Sharing OpenGL's buffers and textures.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local core = require("cuda.core")
local text = require("cuda.support.text")

local Resource, gl = class.methods("gl_resource"), {}

local BUFFER_OPTIONS, IMAGE_OPTIONS = check.names("access"), check.names("access surface")
local MAP_OPTIONS = check.names("dtype shape")
local TARGETS = { ["2d"] = 0x0de1, ["3d"] = 0x806f, ["2d_array"] = 0x8c1a, rectangle = 0x84f5, renderbuffer = 0x8d41 }

local state_of = class.owns("gl_resource", function(state)
  local _ <close> = state.parent
  local _ <close> = state.mapped
end)

---@return cuda.Device[]
function gl.devices()
  local devices = { core.gl_devices() }
  for i, id in ipairs(devices) do
    devices[i] = core.device(id)
  end
  return text.list(devices)
end

function gl.set_device()
  core.set_device(gl.devices()[1])
end

---@param value any
---@param what string
---@return integer
local function check_gl_number(value, what)
  if check.at_least(value, what, 1) >> 32 ~= 0 then
    check.fail("%s has 32 bits, and %d has more", what, value)
  end
  return value
end

---@param id any
---@param target integer
---@param options table
---@return cuda.GlResource
local function register(id, target, options)
  local access = options.access == nil and "read_write" or options.access
  local surface = options.surface ~= nil and check.type(options.surface, "surface", "boolean")
  local registration = core.gl_register(check_gl_number(id, "an OpenGL name"), target, access, surface)
  return core.new_object("gl_resource", { parent = registration, id = id, image = target ~= 0, access = access })
end

---@param id integer
---@param options? cuda.GlOptions
---@return cuda.GlResource
function gl.register_buffer(id, options)
  return register(id, 0, check.options(options, BUFFER_OPTIONS))
end

---@param id integer
---@param target integer|string
---@param options? cuda.GlImageOptions
---@return cuda.GlResource
function gl.register_image(id, target, options)
  if type(target) == "string" then
    target = TARGETS[target] or core.raise_unknown("target", target, TARGETS)
  end
  return register(id, check_gl_number(target, "the target"), check.options(options, IMAGE_OPTIONS))
end

---@param dtype? string|table
---@param options? cuda.MapOptions
---@return cuda.Buffer|cuda.Array
function Resource:map(dtype, options)
  options = check.dtype_and_options(dtype, options, MAP_OPTIONS)
  local state = state_of(self)
  if state.mapped and not state.mapped.freed then
    check.fail("the OpenGL object is already mapped")
  end
  local mapped = core.gl_map(state.parent, options.dtype or "u8", options.shape or -1, state.access == "read")
  if state.image and ((options.dtype or mapped.dtype) ~= mapped.dtype or options.shape ~= nil) then
    local _ <close> = mapped
    check.fail("an image has its own shape and dtype, here %s of %s", mapped.shape, mapped.dtype)
  end
  state.mapped = mapped
  return mapped
end

function Resource:unmap()
  local _ <close> = state_of(self).mapped
end

class.prints("gl_resource", function(resource)
  local state = state_of(resource)
  local mapping = state.mapped and not state.mapped.freed and "mapped" or "not mapped"
  return ("OpenGL %s %d, %s"):format(state.image and "image" or "buffer", state.id, mapping)
end)

api.gl = setmetatable(gl, {
  __index = function(_, name)
    core.raise_unknown("cuda.gl function", name, gl)
  end,
})
