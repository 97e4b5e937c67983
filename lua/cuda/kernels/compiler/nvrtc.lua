-- How NVRTC builds CUDA source for a GPU.
local check = require("cuda.support.check")
local core = require("cuda.core")
local failure = require("cuda.kernels.compiler.failure")
local symbols = require("cuda.kernels.compiler.symbols")
local target = require("cuda.kernels.compiler.target")
local text = require("cuda.support.text")
local toolkit = require("cuda.kernels.compiler.toolkit")

local nvrtc = { wants_lines = false }

local NO_HEADERS = "The toolkit's headers are not beside %s: install conda-forge's cuda-cudart-dev and cuda-cccl, or "
  .. "pip's nvidia-cuda-runtime and nvidia-cuda-cccl."

---@return cuda.Toolkit
local function required()
  return toolkit.find()
    or check.fail(
      "compiling for a GPU needs NVRTC (libnvrtc.so.12 or later): install the CUDA toolkit, conda-forge's cuda-nvrtc "
        .. "or pip's nvidia-cuda-nvrtc, or set CUDA_HOME"
    )
end

---@return boolean
function nvrtc.is_installed()
  return toolkit.find() ~= nil
end

---The ready-made sets that the GPU can run, best first.
---@param device cuda.Device
---@return string[]
function nvrtc.set_names(device)
  local names, own = {}, target.choose({}, device).own
  for number = own, own // 10 * 10, -1 do
    names[#names + 1] = target.choose({ "-arch=sm_" .. number }, device).runs_cubin and "sm_" .. number or nil
  end
  return names
end

---@return integer version 0 without NVRTC
function nvrtc.version()
  local found = toolkit.find()
  return found and core.nvrtc_version(found.library, found.builtins) or 0
end

---@return string
function nvrtc.summary()
  local found = required()
  local note = #found.folders == 0 and ". " .. NO_HEADERS:format("it") or ""
  return ("%s, %s%s"):format(text.version(nvrtc.version()), found.library, note)
end

---@param device cuda.Device
---@return cuda.Compiler
function nvrtc.describe(device)
  local found = required()
  return {
    is_nvrtc = true,
    path = found.library,
    builtins = found.builtins,
    target = device.compute_capability,
    system_folders = { table.unpack(found.folders) },
  }
end

---@param request cuda.Request
---@param job cuda.Job
---@param device cuda.Device
function nvrtc.complete(request, job, device)
  local chosen = target.choose(job.options, device)
  -- Our headers would fill the user's log with warnings: of redefined macros, unsigned x < 0, and deprecated vectors.
  request.options = { "-default-device", "--diag-suppress=47,186,1444", table.unpack(chosen.options) }
  if chosen.named then
    table.insert(request.options, ("-arch=%s_%s"):format(job.only_lists and "compute" or "sm", chosen.named))
  end
  if job.is_checked or nvrtc.wants_lines and not job.may_share_unit then
    table.insert(request.options, "-lineinfo")
  end
  if job.is_inspected then
    table.insert(request.options, "--ptxas-options=-v")
    -- NVRTC's own cache would skip the assembler, and so its report.
    request.options[#request.options + 1] = nvrtc.version() >= 12090 and "-no-cache" or nil
  end
  request.expressions, request.architecture = job.instances, not chosen.named and chosen.own or nil
  request.is_minimal = job.is_minimal
  request.wants_binary = not job.only_lists
  request.wants_ptx = job.only_lists or job.is_checked or job.is_inspected or not chosen.runs_cubin
end

---@param log string
---@return string?
function nvrtc.advise(_, log)
  local found = required()
  return #found.folders == 0 and log:find("open source file") and NO_HEADERS:format(found.library) or nil
end

---@param job cuda.Job
---@param output cuda.Output
---@return cuda.Listing
function nvrtc.read_listing(job, output)
  local ptx = output.ptx or ""
  if ptx:find(".attribute(.managed)", 1, true) then
    failure.raise(job, "lua-cuda has no __managed__ variables; use __device__ ones")
  end
  local kernels, variables = symbols.of_ptx(ptx)
  return { kernels = kernels, variables = variables }
end

---@param output cuda.Output
---@return string
function nvrtc.image_of(_, output)
  if output.binary == "" then
    check.fail("the options give no cubin; leave out those for separate compilation or linking")
  end
  return output.ptx or output.binary
end

return nvrtc
