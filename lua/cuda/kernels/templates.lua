-- The kernels of the algorithms, which are C++ templates in the headers of kernels/runtime. A launcher declares those
-- that it uses, and calls one with its template arguments to get an instance:
--
--     local SEARCH = templates.declare("search.h", { write_guide = {}, search_sorted = {} })
--     work:launch(SEARCH.write_guide(4), threads, guide, ...)
--
-- An instance comes from the ready-made set, or else is compiled when a device first needs it. A launch is checked and
-- ordered as a user's is, so pointers to const are reads and all others are writes.
local Tuning = require("cuda.kernels.tuning")
local builtin = require("cuda.kernels.builtin")
local core = require("cuda.core")
local job = require("cuda.kernels.compiler.job")
local ready_made = require("cuda.kernels.ready_made")
local service = require("cuda.kernels.compiler.service")
local signature = require("cuda.kernels.compiler.signature")
local text = require("cuda.support.text")

---@class cuda.Template
---@field header string
---@field name string in the namespace lua_cuda
---@field label? string its name in errors and profiles, if that differs
---@field shared? string a constant of the header with the same parameters: the bytes that a launch's `shared` counts in
---@field instances table a tree, with a level for each template argument
---@overload fun(...: string|integer|boolean): cuda.Instance

---@class cuda.Instance
---@field template cuda.Template
---@field arguments string as C++, with their angle brackets
---@field kernels table<boolean, table<cuda.Device, cuda.LoadedInstance>> by whether they run in loops
---@field tunings table<boolean, table<cuda.Device, {spent: number, tuning?: cuda.Tuning, is_over?: boolean}>> likewise

---@alias cuda.LoadedInstance {launch: cuda.Kernel, shared_unit?: integer}

---Adds the instances for every combination of the arguments, of which each is a list of choices or one value.
---@alias cuda.AddReadyMade fun(template: cuda.Template, ...: any)

local templates = { SIZES = { 1, 2, 4, 8 }, EITHER = { false, true } }

local listers = {} ---@type table<table, fun(add: cuda.AddReadyMade, in_loops: boolean)>

local ONE_THREAD = { grid = 1, block = 1 }
local INSTANCE = {} -- is the key of the instance at a node of the tree

local TEMPLATE = {}

---@param template cuda.Template
---@param ... string|integer|boolean
---@return cuda.Instance
function TEMPLATE.__call(template, ...)
  local node, arguments = template.instances, { ... }
  for i = 1, #arguments do
    local argument = arguments[i]
    node[argument] = node[argument] or {}
    node = node[argument]
  end
  if not node[INSTANCE] then
    for i, argument in ipairs(arguments) do
      arguments[i] = tostring(math.type(argument) and math.tointeger(argument) or argument)
    end
    local spelled = "<" .. table.concat(arguments, ", ") .. ">"
    local kernels, tunings = { [true] = {}, [false] = {} }, { [true] = {}, [false] = {} }
    node[INSTANCE] = { template = template, arguments = spelled, kernels = kernels, tunings = tunings }
  end
  return node[INSTANCE]
end

---@param header string
---@param declared table<string, table> by name, each template's optional fields
---@return table<string, cuda.Template>
function templates.declare(header, declared)
  for name, template in pairs(declared) do
    template.header, template.name, template.instances = header, name, {}
    setmetatable(template, TEMPLATE)
  end
  return declared
end

---Says which instances of some declared templates are ready-made. `list` is called only when a set is built.
---@param declared table<string, cuda.Template>
---@param list fun(add: cuda.AddReadyMade, in_loops: boolean)
function templates.ready_made(declared, list)
  listers[declared] = list
end

---For `ready_made`, where the templates take no arguments.
---@param declared table<string, cuda.Template>
---@return fun(add: cuda.AddReadyMade)
function templates.each_once(declared)
  return function(add)
    for _, template in pairs(declared) do
      add(template)
    end
  end
end

---@param declared table<string, cuda.Template>
---@param in_loops boolean
---@return cuda.Instance[]
function templates.list_ready_made(declared, in_loops)
  local instances = {}
  listers[declared](function(template, ...)
    for _, arguments in ipairs(text.combinations({ ... })) do
      table.insert(instances, template(table.unpack(arguments)))
    end
  end, in_loops)
  return instances
end

---Whether kernels run as plain loops in one thread. The specs also have the CPU device run the GPU's form.
---@param device cuda.Device
---@return boolean
function templates.in_loops(device)
  return device.kind == "cpu" and not core.emulates_generated()
end

---@param instance cuda.Instance
---@param in_loops boolean
---@return cuda.Job
---@return string id its key in a ready-made set, which the names that it exports end with
function templates.job_for(instance, in_loops)
  local template = instance.template
  local name = template.name .. instance.arguments
  local id = core.hash(name .. tostring(in_loops)):sub(1, 16)
  local source = ("using namespace lua_cuda;\nLUA_CUDA_KERNEL(%s, ::%s)\n"):format(id, name)
  if template.shared and not in_loops then
    source = ("%sLUA_CUDA_CONSTANT(%s, %s%s)\n"):format(source, id, template.shared, instance.arguments)
  end
  local made = job.new(source, { name = "internal.cu" })
  made.options, made.instances = { "-fmad=false", in_loops and "-DLUA_CUDA_LOOPS" or nil }, { name }
  made.includes = { "signature.h", template.header }
  made.is_ours, made.is_emulated, made.may_share_unit = true, not in_loops, true
  return made, id
end

---@param state {entry: any}
---@return any
local function only_entry(state)
  return state.entry
end

---A kernel that launches an entry of loaded code.
---@param entry any
---@return cuda.Kernel
function templates.kernel_of(entry)
  return core.new_object("kernel", { entry = entry, entry_on = only_entry })
end

---@param instance cuda.Instance
---@param device cuda.Device
---@param in_loops boolean
---@param otherwise? fun(job: cuda.Job, device: cuda.Device): cuda.Unit? is called if the ready-made set lacks it
---@return cuda.LoadedInstance?
local function load(instance, device, in_loops, otherwise)
  local described, id = templates.job_for(instance, in_loops)
  local template = instance.template
  local unit = ready_made.find(id, device, in_loops) or otherwise and otherwise(described, device)
  if not unit then
    return nil
  end
  local parameters = signature.of_kernel(unit.exported["lua_cuda_signature_" .. id])
  local symbol = service.symbol_of(unit, described.instances[1]) or ("lua_cuda_kernel_" .. id)
  local names, constant =
    signature.names(template.label or template.name, parameters), unit.exported["lua_cuda_constant_" .. id]
  instance.kernels[in_loops][device] = {
    launch = templates.kernel_of(core.find_entry(unit.code, symbol, parameters, names)),
    shared_unit = constant and string.unpack("<i4", constant),
  }
  return instance.kernels[in_loops][device]
end

---@param instance cuda.Instance
---@param device cuda.Device
---@param in_loops boolean
function templates.want(instance, device, in_loops)
  if not instance.kernels[in_loops][device] then
    load(instance, device, in_loops, builtin.want)
  end
end

---@param instance cuda.Instance
---@param device cuda.Device
---@param in_loops boolean
---@return boolean whether it is loaded, or in the ready-made set
function templates.is_ready_made(instance, device, in_loops)
  if not instance.kernels[in_loops][device] and not instance.tunings[in_loops][device] then
    load(instance, device, in_loops)
    instance.tunings[in_loops][device] = { spent = 0 }
  end
  return instance.kernels[in_loops][device] ~= nil
end

---Whether to launch an instance, and not the ready-made ones that can stand in for it. Their cost is counted until it
---has been tuned.
---@param instance cuda.Instance
---@param device cuda.Device
---@param in_loops boolean
---@param bytes integer that the others would move
---@return boolean
function templates.is_ready(instance, device, in_loops, bytes)
  if templates.is_ready_made(instance, device, in_loops) or not ready_made.exists(device, in_loops) then
    return true
  end
  local progress = instance.tunings[in_loops][device]
  if progress.is_over then
    return false
  end
  local spent = progress.spent + core.cost_of_general(device, bytes)
  progress.spent = spent < math.huge and spent or progress.spent
  if spent < Tuning.SEARCH_MS then
    return false
  end
  progress.tuning = progress.tuning or Tuning.new(templates.job_for(instance, in_loops), device)
  local unit = progress.tuning:advance(spent)
  progress.is_over = unit == false
  return unit and load(instance, device, in_loops, builtin.fetch) ~= nil or false
end

---@param instance cuda.Instance
---@param device cuda.Device that of the buffers
---@param in_loops boolean
---@param config integer|cuda.LaunchConfig for the GPU's form
---@param ... any the kernel's arguments
function templates.launch(instance, device, in_loops, config, ...)
  local kernel = instance.kernels[in_loops][device] or load(instance, device, in_loops, builtin.fetch)
  ---@cast kernel cuda.LoadedInstance
  if in_loops then
    config = ONE_THREAD
  elseif kernel.shared_unit then
    ---@cast config cuda.LaunchConfig
    config = { grid = config.grid, block = config.block, shared = config.shared * kernel.shared_unit }
  end
  kernel.launch(config, ...)
end

return templates
