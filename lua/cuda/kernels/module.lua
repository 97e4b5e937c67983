-- Modules and kernels. A module is compiled and loaded for each device that uses it.
local api = require("cuda.support.api")
local binary = require("cuda.kernels.compiler.binary")
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local compiler = require("cuda.kernels.compiler.init")
local core = require("cuda.core")
local inspect = require("cuda.kernels.inspect")
local job = require("cuda.kernels.compiler.job")
local signature = require("cuda.kernels.compiler.signature")
local system = require("cuda.support.system")
local target = require("cuda.kernels.compiler.target")
local text = require("cuda.support.text")

local Module, Kernel = class.methods("module"), class.methods("kernel")

api.tensor_map = core.tensor_map
class.prints("tensor_map", function(map)
  return ("tensor map of %s %s on %s, with box %s"):format(
    map.source.dtype,
    map.source.shape,
    text.label(map.device),
    map.box
  )
end)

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

---@class cuda.ModuleState
---@field name string
---@field job? cuda.Job
---@field build fun(device: cuda.Device): cuda.Artifact
---@field artifact cuda.Artifact the first that was built
---@field first_device cuda.Device the one that was current then
---@field inspected? cuda.Output
---@field loaded table<cuda.Device, cuda.Loaded>
---@field instances table<string, cuda.Module> the modules of templates compiled on demand

local module_state = class.owns("module", function(state)
  for _, loaded in pairs(state.loaded) do
    loaded.code:free()
    for _, instrumented in pairs(loaded.instrumented) do
      instrumented.code:free()
    end
  end
  for _, instance in pairs(state.instances) do
    instance:free()
  end
end)

local kernel_state = class.owns("kernel", function(state, kernel)
  state.entries = {}
  core.forget_entry(kernel)
end)

---@param state cuda.ModuleState
---@param device cuda.Device
---@return cuda.Loaded
local function load_on(state, device)
  if not state.loaded[device] then
    local artifact = state.build(device)
    core.finish_warm_up()
    local code = compiler.load(artifact, device)
    state.loaded[device] = { artifact = artifact, code = code, textures = {}, taken = {}, instrumented = {} }
  end
  return state.loaded[device]
end

---@param name string
---@param build fun(device: cuda.Device): cuda.Artifact
---@param source? cuda.Job
---@return cuda.Module
local function new_module(name, build, source)
  local state = { name = name, build = build, job = source, loaded = {}, instances = {}, first_device = core.device() }
  if source and source.arch then
    state.artifact = build(target.stand_in(source.arch))
  else
    state.artifact = load_on(state, core.device()).artifact
  end
  return core.new_object("module", state)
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

---@param state cuda.ModuleState
---@param items table<string, any>
---@param what string
---@param name string
---@return any
local function find(state, items, what, name)
  local item = items[check.type(name, "the name of a " .. what, "string")]
  if not item and not next(items) then
    check.fail("%s has no %s, so none named '%s'", state.name, what, name)
  end
  return item or core.raise_unknown(what, name, items)
end

---@param kernel table
---@param device cuda.Device
---@return any entry
local function entry_on(kernel, device)
  local module = module_state(kernel.parent)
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
  local module = module_state(kernel.parent)
  local launch = { job = module.job, plain = module.loaded[device], name = kernel.name, geometry = geometry }
  local place = stream or device
  place:with(require("cuda.kernels.checks.init").launch, launch, table.pack(...))
end

---@param name string
---@return cuda.Kernel
function Module:kernel(name)
  local state = module_state(self)
  name = job.tidy_name(check.type(name, "the name of a kernel", "string"))
  if not state.artifact.kernels[name] and state.job and name:find("<") then
    for _, variable in pairs(state.artifact.globals) do
      if not variable.const then
        check.fail("%s has globals, so list %q in its `instances` when it is compiled", state.name, name)
      end
    end
    state.instances[name] = state.instances[name] or compile(job.with_instance(state.job, name))
    return state.instances[name]:kernel(name)
  end
  local found = find(state, state.artifact.kernels, "kernel", name)
  if found.overloaded then
    check.fail("the kernel %s is overloaded; give each one its own name", name)
  elseif not found.parameters then
    check.fail('a binary does not say what %s takes; load it with {signatures = {%s = "float*, int"}}', name, name)
  end
  local kernel =
    { parent = self, name = name, signature = signature.text(found.parameters), entries = {}, entry_on = entry_on }
  kernel.launch_checked = state.job and launch_checked
  if state.loaded[core.device()] then
    entry_on(kernel, core.device())
  end
  return core.new_object("kernel", kernel)
end

---@return string[]
function Module:kernels()
  return text.list(text.sorted_keys(module_state(self).artifact.kernels))
end

---@param state cuda.ModuleState
---@param name string
---@param device cuda.Device
---@return cuda.Buffer bytes
---@return table variable
local function global_bytes(state, name, device)
  local loaded = load_on(state, device)
  local variable = loaded.artifact.opaque and not loaded.artifact.globals[name] and { symbol = name }
    or find(state, loaded.artifact.globals, "global", name)
  loaded.taken[name] = true
  return core.find_global(loaded.code, variable.symbol, variable.bytes), variable
end

---@param name string
---@param dtype? string
---@return cuda.Buffer
function Module:variable(name, dtype)
  local bytes, variable = global_bytes(module_state(self), name, core.device())
  dtype = dtype ~= nil and core.dtype(dtype).name or variable.dtype or "u8"
  local typed = bytes:view(dtype)
  if dtype == variable.dtype then
    typed = typed:reshape(variable.shape)
  end
  return variable.const and typed:readonly() or typed
end

---@param state cuda.ModuleState
---@param name string
---@param device cuda.Device
---@param texture? cuda.Texture
local function bind_on(state, name, device, texture)
  local bytes <close>, variable = global_bytes(state, name, device)
  if #bytes ~= 8 or variable.const or (variable.dtype or "u64") ~= "u64" then
    check.fail("%s is not a cudaTextureObject_t", name)
  end
  local loaded, used = state.loaded[device], { texture }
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
  local state = module_state(self)
  local bound = texture ~= core.null and check.type(texture, "what is bound", "texture") --[[@as cuda.Texture]] or nil
  if bound then
    bind_on(state, name, bound.device, bound)
  end
  for device, loaded in pairs(state.loaded) do
    if not bound or loaded.textures[name] and loaded.textures[name] ~= bound then
      bind_on(state, name, device, nil)
    end
  end
  return self
end

---@param name string
---@return cuda.Texture?
function Module:texture(name)
  local state = module_state(self)
  global_bytes(state, name, core.device()):free()
  for _, loaded in pairs(state.loaded) do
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

---@param kernel cuda.Kernel
---@return cuda.ModuleState
---@return string name
local function source_of(kernel)
  local state = kernel_state(kernel)
  return module_state(state.parent), state.name
end

---@return table<string, integer>
function Kernel:attributes()
  local module, name = source_of(self)
  local arch, device = module.job and module.job.arch, core.device()
  if arch and device.compute_capability ~= target.stand_in(arch).compute_capability then
    return text.record(inspect.attributes(module, name))
  end
  local threads, shared, constant, locals, registers = core.describe_entry(entry_on(kernel_state(self), device))
  return text.record({
    max_threads_per_block = threads,
    shared_size_bytes = shared,
    const_size_bytes = constant,
    local_size_bytes = locals,
    num_regs = registers,
    spills = locals == 0 and 0 or inspect.attributes(module, name).spills,
  })
end

---@return string
function Kernel:ptx()
  return inspect.ptx(source_of(self))
end

---@return string
function Kernel:sass()
  return inspect.sass(source_of(self))
end

class.compute("module", { "log" }, function(module)
  return inspect.log(module_state(module))
end)

class.compute("kernel", { "name", "signature" }, function(kernel, field)
  return kernel_state(kernel)[field]
end)

class.prints("kernel", function(kernel)
  return ("kernel %s(%s)"):format(kernel.name, kernel.signature)
end)

class.prints("module", function(module)
  return ("module %s with kernels %s"):format(module_state(module).name, module:kernels())
end)
