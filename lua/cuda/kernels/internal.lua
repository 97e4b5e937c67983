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
---@field label string

local internal = {}

local ONE_THREAD = { grid = 1, block = 1 }

local kernels = {} ---@type table<string, cuda.Kernel> by instance

---@param inside {kernel: cuda.InternalKernel, entries: table<cuda.Device, any>}
---@param device cuda.Device
---@return any entry
local function entry_on(inside, device)
  if not inside.entries[device] then
    local kernel = inside.kernel
    local source = ("#include <lua-cuda/%s>\nusing namespace lua_cuda;\n"):format(kernel.header)
    local described =
      job.new(source, { name = "internal.cu", options = { "-fmad=false" }, instances = { kernel.instance } })
    described.entries = {}
    local artifact = compiler.build(described, device)
    local found = artifact.kernels[described.instances[1]]
    local names = signature.names(kernel.label, found.parameters)
    inside.entries[device] = core.find_entry(compiler.load(artifact, device), found.symbol, found.parameters, names)
  end
  return inside.entries[device]
end

---@param kernel cuda.InternalKernel
---@param device cuda.Device that of the buffers
---@param config integer|cuda.LaunchConfig for a GPU; the CPU device runs the kernel's plain loop in one thread
---@param ... any the kernel's arguments
function internal.launch(kernel, device, config, ...)
  if not kernels[kernel.instance] then
    kernels[kernel.instance] = core.new_shell("kernel", { kernel = kernel, entries = {}, entry_on = entry_on })
  end
  kernels[kernel.instance](device.kind == "cpu" and ONE_THREAD or config, ...)
end

return internal
