-- Modules and kernels. A module is compiled and loaded for each device that uses it.
local api = require("cuda.support.api")
local binary = require("cuda.kernels.compiler.binary")
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local compiler = require("cuda.kernels.compiler.init")
local core = require("cuda.core")
local job = require("cuda.kernels.compiler.job")
local signature = require("cuda.kernels.compiler.signature")
local system = require("cuda.support.system")
local text = require("cuda.support.text")

local Module, Kernel = class.methods("module"), class.methods("kernel")

api.null = core.null
class.extend("null", {
  __tostring = function()
    return "cuda.null"
  end,
})

---A module on one device.
---@class cuda.Loaded
---@field artifact cuda.Artifact
---@field code any
---@field textures table<string, cuda.Texture> by the name of their global
---@field taken table<string, true> the globals that the script has asked for
---@field instrumented table<boolean, cuda.Instrumented> the same code with checks, by whether those allow for padding

---@class cuda.ModuleInside
---@field name string
---@field job? cuda.Job
---@field build fun(device: cuda.Device): cuda.Artifact
---@field artifact cuda.Artifact the first that was built
---@field loaded table<cuda.Device, cuda.Loaded>
---@field instances table<string, cuda.Module> the modules of templates compiled on demand

local inside_module = class.owns("module", function(inside)
  for _, loaded in pairs(inside.loaded) do
    loaded.code:free()
    for _, instrumented in pairs(loaded.instrumented) do
      instrumented.code:free()
    end
  end
  for _, instance in pairs(inside.instances) do
    instance:free()
  end
end)

local inside_kernel = class.owns("kernel", function(inside, kernel)
  inside.entries = {}
  core.forget_entry(kernel)
end)

---@param inside cuda.ModuleInside
---@param device cuda.Device
---@return cuda.Loaded
local function load_on(inside, device)
  if not inside.loaded[device] then
    local artifact = inside.build(device)
    local code = compiler.load(artifact, device)
    inside.loaded[device] = { artifact = artifact, code = code, textures = {}, taken = {}, instrumented = {} }
  end
  return inside.loaded[device]
end

---@param name string
---@param build fun(device: cuda.Device): cuda.Artifact
---@param source? cuda.Job
---@return cuda.Module
local function new_module(name, build, source)
  local inside = { name = name, build = build, job = source, loaded = {}, instances = {} }
  inside.artifact = load_on(inside, core.device()).artifact
  return core.new_shell("module", inside)
end

---@param source cuda.Job
---@return cuda.Module
local function compile(source)
  return new_module(source.name, function(device)
    return compiler.build(source, device)
  end, source)
end

---@param source string
---@param options? cuda.CompileOptions
---@return cuda.Module
function api.compile(source, options)
  return compile(job.new(source, check.options(options, job.OPTIONS)))
end

local SOURCE_EXTENSIONS = check.names("cu cuh h hpp")
local BINARY_OPTIONS = check.names("signatures")

---@param path string
---@param options? cuda.ModuleOptions
---@return cuda.Module
function api.load_module(path, options)
  local extension = text.extension(check.type(path, "the path", "string"))
  if not SOURCE_EXTENSIONS[extension] and not binary.FORMATS[extension] then
    check.fail("cannot tell what %s holds: use .cu, .cuh, .ptx, .cubin or .fatbin", path)
  end
  local file <close> = core.open_file(path)
  local contents, name = file:read("a"), path:match("[^/]*$")
  if SOURCE_EXTENSIONS[extension] then
    options = check.options(options, job.OPTIONS)
    options.name = options.name or name
    return compile(job.new(contents, options, system.folder_of(path)))
  end
  local artifact = binary.describe(path, extension, contents, check.options(options, BINARY_OPTIONS).signatures)
  return new_module(name, function(device)
    if device.kind == "cpu" then
      check.fail("the CPU device cannot run binaries such as %s; load the .cu source", path)
    end
    return artifact
  end)
end

---@param inside cuda.ModuleInside
---@param items table<string, any>
---@param what string
---@param name string
---@return any
local function find(inside, items, what, name)
  local item = items[check.type(name, "the name of a " .. what, "string")]
  if not item and not next(items) then
    check.fail("%s has no %s, so none named '%s'", inside.name, what, name)
  end
  return item or core.raise_unknown(what, name, items)
end

---@param kernel table
---@param device cuda.Device
---@return any entry
local function entry_on(kernel, device)
  local module = inside_module(kernel.parent)
  if kernel.freed then
    check.fail("the kernel has been freed")
  elseif not kernel.entries[device] then
    local loaded = load_on(module, device)
    local found = find(module, loaded.artifact.kernels, "kernel", kernel.name)
    local names = signature.names(kernel.name, found.parameters)
    kernel.entries[device] = core.find_entry(loaded.code, found.symbol, found.parameters, names, found.shared)
  end
  return kernel.entries[device]
end

---@param on boolean
function api.set_checks(on)
  core.set_checks(check.type(on, "whether checks are on", "boolean"))
end

local setting = os.getenv("LUA_CUDA_CHECKS") or ""
core.set_checks(setting ~= "" and setting ~= "0")

---@param kernel table
---@param device cuda.Device
---@param geometry cuda.Geometry
---@param stream? cuda.Stream
---@param ... any
local function launch_checked(kernel, device, geometry, stream, ...)
  local module = inside_module(kernel.parent)
  local launch = { job = module.job, plain = module.loaded[device], name = kernel.name, geometry = geometry }
  local target = stream or device
  target:with(require("cuda.kernels.checks.init").launch, launch, table.pack(...))
end

---@param name string
---@return cuda.Kernel
function Module:kernel(name)
  local inside = inside_module(self)
  name = job.tidy_name(check.type(name, "the name of a kernel", "string"))
  if not inside.artifact.kernels[name] and inside.job and name:find("<") then
    for _, variable in pairs(inside.artifact.globals) do
      if not variable.const then
        check.fail("%s has globals, so list %q in its `instances` when it is compiled", inside.name, name)
      end
    end
    inside.instances[name] = inside.instances[name] or compile(job.with_instance(inside.job, name))
    return inside.instances[name]:kernel(name)
  end
  local found = find(inside, inside.artifact.kernels, "kernel", name)
  if found.overloaded then
    check.fail("the kernel %s is overloaded; give each one its own name", name)
  elseif not found.parameters then
    check.fail('a binary does not say what %s takes; load it with {signatures = {%s = "float*, int"}}', name, name)
  end
  local kernel =
    { parent = self, name = name, signature = signature.text(found.parameters), entries = {}, entry_on = entry_on }
  kernel.launch_checked = inside.job and launch_checked
  if inside.loaded[core.device()] then
    entry_on(kernel, core.device())
  end
  return core.new_shell("kernel", kernel)
end

---@return string[]
function Module:kernels()
  return text.list(text.sorted_keys(inside_module(self).artifact.kernels))
end

---@param inside cuda.ModuleInside
---@param name string
---@param device cuda.Device
---@return cuda.Buffer bytes
---@return table variable
local function global_bytes(inside, name, device)
  local loaded = load_on(inside, device)
  local variable = loaded.artifact.opaque and not loaded.artifact.globals[name] and { symbol = name }
    or find(inside, loaded.artifact.globals, "global", name)
  loaded.taken[name] = true
  return core.find_global(loaded.code, variable.symbol, variable.bytes), variable
end

---@param name string
---@param dtype? string
---@return cuda.Buffer
function Module:variable(name, dtype)
  local bytes, variable = global_bytes(inside_module(self), name, core.device())
  dtype = dtype ~= nil and core.dtype(dtype).name or variable.dtype or "u8"
  local typed = bytes:view(dtype)
  if dtype == variable.dtype then
    typed = typed:reshape(variable.shape)
  end
  return variable.const and typed:readonly() or typed
end

---@param inside cuda.ModuleInside
---@param name string
---@param device cuda.Device
---@param texture? cuda.Texture
local function bind_on(inside, name, device, texture)
  local bytes <close>, variable = global_bytes(inside, name, device)
  if #bytes ~= 8 or variable.const or (variable.dtype or "u64") ~= "u64" then
    check.fail("%s is not a cudaTextureObject_t", name)
  end
  local loaded, used = inside.loaded[device], { texture }
  for other, bound in pairs(loaded.textures) do
    if other ~= name then
      used[#used + 1] = bound
    end
  end
  if #used > core.max_bound_textures then
    check.fail("a module has a limit of %d bound textures", core.max_bound_textures)
  end
  bytes:view("u64"):fill(texture and texture.handle or 0)
  core.bind_textures(loaded.code, used)
  loaded.textures[name] = texture
end

---@param name string
---@param texture cuda.Texture|userdata
---@return cuda.Module
function Module:bind_texture(name, texture)
  local inside = inside_module(self)
  local bound = texture ~= core.null and check.type(texture, "what is bound", "texture") --[[@as cuda.Texture]] or nil
  if bound then
    bind_on(inside, name, bound.device, bound)
  end
  for device, loaded in pairs(inside.loaded) do
    if not bound or loaded.textures[name] and loaded.textures[name] ~= bound then
      bind_on(inside, name, device, nil)
    end
  end
  return self
end

---@param name string
---@return cuda.Texture?
function Module:texture(name)
  local inside = inside_module(self)
  global_bytes(inside, name, core.device()):free()
  for _, loaded in pairs(inside.loaded) do
    if loaded.textures[name] then
      return loaded.textures[name]
    end
  end
end

---@param source string
---@param name? any a string, or the options
---@param options? cuda.CompileOptions
---@return cuda.Kernel
function api.kernel(source, name, options)
  if type(name) == "table" and options == nil then
    name, options = nil, name
  end
  local described = job.new(source, check.options(options, job.OPTIONS))
  if name ~= nil and check.type(name, "the name of a kernel", "string"):find("<") then
    described = job.with_instance(described, name)
  end
  local module = compile(described)
  local names = module:kernels()
  if name == nil and #names == 0 then
    check.fail('the source has no __global__ function; a template needs a name such as "scale<float>"')
  elseif name == nil and #names > 1 then
    check.fail("the source has %d kernels, %s; name the one that you want", #names, names)
  end
  return module:kernel(name or names[1])
end

---@return table<string, integer>
function Kernel:attributes()
  local threads, shared, constant, locals, registers = core.describe_entry(entry_on(inside_kernel(self), core.device()))
  return text.record({
    max_threads_per_block = threads,
    shared_size_bytes = shared,
    const_size_bytes = constant,
    local_size_bytes = locals,
    num_regs = registers,
  })
end

class.compute("kernel", { "name", "signature" }, function(kernel, field)
  return inside_kernel(kernel)[field]
end)

class.prints("kernel", function(kernel)
  return ("kernel %s(%s)"):format(kernel.name, kernel.signature)
end)

class.prints("module", function(module)
  return ("module %s with kernels %s"):format(inside_module(module).name, module:kernels())
end)
