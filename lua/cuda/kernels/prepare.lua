-- Builds a ready-made set: the general kernels of every operation, and the instances that the registry's rows list.
local check = require("cuda.support.check")
local core = require("cuda.core")
local general = require("cuda.arrays.general")
local job = require("cuda.kernels.compiler.job")
local output = require("cuda.files.output")
local ready_made = require("cuda.kernels.ready_made")
local registry = require("cuda.arrays.registry")
local service = require("cuda.kernels.compiler.service")
local templates = require("cuda.kernels.templates")
local text = require("cuda.support.text")

---What is compiled as one unit of a set.
---@class cuda.Batch
---@field job cuda.Job
---@field details table<string, string> by the keys of its kernels

local prepare = {}

-- A first call reads and loads a whole unit, and each unit costs the build a start of the compiler.
local MOST_INSTANCES = { gpu = 6, cpu = 40 }

---@param in_loops boolean
---@return cuda.Instance[] instances in the order of their names
local function list_instances(in_loops)
  local by_name, instances = {}, {}
  local rows = registry.rows --[[@as table<string, cuda.LauncherRow>]]
  local lists = { registry.other_kernels }
  for _, row in pairs(rows) do
    lists[#lists + 1] = row.kernels
  end
  for _, list in ipairs(lists) do
    for _, declared in ipairs(list) do
      for _, instance in ipairs(templates.list_ready_made(declared, in_loops)) do
        by_name[instance.template.header .. " " .. instance.template.name .. instance.arguments] = instance
      end
    end
  end
  for i, name in ipairs(text.sorted_keys(by_name)) do
    instances[i] = by_name[name]
  end
  return instances
end

---@param batches cuda.Batch[]
---@param kind string of the device
---@param in_loops boolean
local function add_instances(batches, kind, in_loops)
  local last, header
  for _, instance in ipairs(list_instances(in_loops)) do
    local own, id = templates.job_for(instance, in_loops)
    if instance.template.header ~= header or #last.job.instances == MOST_INSTANCES[kind] then
      last, header = { job = own, details = {} }, instance.template.header
      table.insert(batches, last)
    else
      last.job.source = last.job.source .. own.source
      table.insert(last.job.instances, own.instances[1])
    end
    last.details[id] = ""
  end
end

---@param name string of a set
---@return cuda.Device device enough of one to compile for
local function device_for(name)
  local major, minor = name:match("^sm_(%d+)(%d)$")
  return major and { kind = "gpu", compute_capability = major .. "." .. minor } or { kind = "cpu" }
end

---@param name string of a set
---@return cuda.Batch[]
function prepare.batches(name)
  local kind = device_for(name).kind
  local in_loops = kind == "cpu" and name ~= "emulated"
  local batches = general.batches(kind, in_loops)
  add_instances(batches, kind, in_loops)
  return batches
end

---@param folder string
---@param name string of the set, as ready_made.names gives it
---@return string path
function prepare.build(folder, name)
  local device, path, jobs = device_for(name), ("%s/%s.set"):format(folder, name), {}
  local file <close> = output.create(path, false)
  local batches = prepare.batches(name)
  for i, batch in ipairs(batches) do
    jobs[i] = job.with(batch.job, { is_ready_made = true, may_share_unit = false })
  end
  local lines, units, offset = { "" }, {}, 0
  for i, compiled in ipairs(service.compile(jobs, device)) do
    units[i] = ready_made.UNIT:pack(compiled.binary, compiled.ptx or "", compiled.symbols)
    local place = ("%d %d %s"):format(offset, #units[i], core.hash(units[i]))
    for _, key in ipairs(text.sorted_keys(batches[i].details)) do
      table.insert(lines, ("%s %s %s"):format(key, place, batches[i].details[key]))
    end
    offset = offset + #units[i]
  end
  local index =
    ready_made.INDEX:pack(ready_made.version(), ready_made.compiler_of(device, name), table.concat(lines, "\n"))
  file:write_text(ready_made.HEAD:pack(core.hash(index), #index) .. index .. table.concat(units))
  file:commit()
  return path
end

---Builds the sets for the CPU device and some GPUs, as far as there are compilers, and prints what it does.
---@param folder? string by default the cache
---@param architectures? string[] such as "90"; by default those of the GPUs that are present
function prepare.all(folder, architectures)
  if not folder then
    folder = service.cache_folder() or check.fail("there is no cache to build in; set LUA_CUDA_CACHE_DIR")
    if not core.open_cache(folder) then
      check.fail("the cache %s must be a folder that belongs to you alone", folder)
    end
  end
  local names = { [service.TOOLS.cpu.set_names()[1]] = true }
  for _, architecture in ipairs(architectures or {}) do
    names["sm_" .. architecture] = true
  end
  for id = 0, architectures and -1 or core.device_count() - 1 do
    names[service.TOOLS.gpu.set_names(core.device(id))[1]] = true
  end
  for _, name in ipairs(text.sorted_keys(names)) do
    local device, start = device_for(name), core.clock()
    local has_compiler, problem = check.attempt(service.TOOLS[device.kind].describe, device)
    io.write("Building the ready-made kernels for ", name, ": "):flush()
    if has_compiler then
      local path = prepare.build(folder, name)
      print(("%s, in %.0f s."):format(path, (core.clock() - start) / 1e3))
    else
      print("passed over, because " .. problem:gsub("^.-:%d+: ", "") .. ".")
    end
  end
end

return prepare
