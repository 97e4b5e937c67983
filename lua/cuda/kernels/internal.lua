-- The one call with which an algorithm's driver launches its kernels, which are templates in a header of
-- kernels/runtime. Each instance is compiled when a device first needs it. A launch is checked and ordered as
-- a user's is, so pointers to const are reads and all others are writes.
local compiler = require("cuda.kernels.compiler.init")
local core = require("cuda.core")
local job = require("cuda.kernels.compiler.job")
local signature = require("cuda.kernels.compiler.signature")

---@class cuda.InternalKernel
---@field header string
---@field instance string such as "draw<Real<float>, 1>"; its names are those of the namespace lua_cuda
---@field label? string by default, the template's name

local internal = {}

local ONE_THREAD = { grid = 1, block = 1 }

---@type table<boolean, table<string, cuda.Kernel>> by whether they run in loops, and by instance
local kernels = { [true] = {}, [false] = {} }

---@param inside {kernel: cuda.InternalKernel, in_loops: boolean, entries: table<cuda.Device, any>}
---@param device cuda.Device
---@return any entry
local function entry_on(inside, device)
  if not inside.entries[device] then
    local kernel = inside.kernel
    local source = ("#include <lua-cuda/%s>\nusing namespace lua_cuda;\n"):format(kernel.header)
    local options = { "-fmad=false", inside.in_loops and "-DLUA_CUDA_LOOPS" or nil }
    local described = job.new(source, { name = "internal.cu", options = options, instances = { kernel.instance } })
    described.entries, described.is_emulated = {}, not inside.in_loops
    local artifact = compiler.build(described, device)
    local found = artifact.kernels[described.instances[1]]
    local names = signature.names(kernel.label or kernel.instance:match("[%w_]+"), found.parameters)
    inside.entries[device] = core.find_entry(compiler.load(artifact, device), found.symbol, found.parameters, names)
  end
  return inside.entries[device]
end

---Whether kernels run as plain loops in one thread. The specs also have the CPU device run the GPU's form.
---@param device cuda.Device
---@return boolean
function internal.in_loops(device)
  return device.kind == "cpu" and not core.emulates_generated()
end

---@param kernel cuda.InternalKernel
---@param device cuda.Device that of the buffers
---@param config integer|cuda.LaunchConfig for the GPU's form
---@param ... any the kernel's arguments
function internal.launch(kernel, device, config, ...)
  local in_loops = internal.in_loops(device)
  local known = kernels[in_loops]
  if not known[kernel.instance] then
    known[kernel.instance] =
      core.new_shell("kernel", { kernel = kernel, in_loops = in_loops, entries = {}, entry_on = entry_on })
  end
  known[kernel.instance](in_loops and ONE_THREAD or config, ...)
end

return internal
