-- Compiles and loads our own kernels. A kernel is first wanted and later fetched, and a fetch sends all that are wanted
-- to the kernel service as one batch. So a launcher that asks for its kernels ahead waits once for them all.
local compiler = require("cuda.kernels.compiler.init")
local service = require("cuda.kernels.compiler.service")
local symbols = require("cuda.kernels.compiler.symbols")

---A translation unit, loaded on a device. It may hold the kernels of several jobs.
---@class cuda.Unit
---@field code any
---@field symbols string as cuda.Output has them
---@field exported table<string, string> as symbols.exported_by gives it

local builtin = {}

---Jobs are known by their source, which holds an identifier of everything else in them.
---@type table<cuda.Device, {wanted: table<string, cuda.Job>, units: table<string, cuda.Unit>}>
local devices = setmetatable({}, {
  __index = function(self, device)
    self[device] = { wanted = {}, units = {} }
    return self[device]
  end,
})

---@param output cuda.Output
---@param device cuda.Device
---@param has_instances boolean of templates, whose signatures it exports
---@return cuda.Unit
function builtin.load(output, device, has_instances)
  local code = compiler.load({ image = output.ptx or output.binary }, device)
  local exported = has_instances and symbols.exported_by(output.binary) or {}
  return { code = code, symbols = output.symbols, exported = exported }
end

---@param job cuda.Job
---@param device cuda.Device
---@return cuda.Unit? unit if it is loaded already
function builtin.want(job, device)
  local own = devices[device]
  own.wanted[job.source] = not own.units[job.source] and job or nil
  return own.units[job.source]
end

---Loads a job's output that was not fetched.
---@param job cuda.Job
---@param output cuda.Output
---@param device cuda.Device
---@return cuda.Unit
function builtin.adopt(job, output, device)
  local units = devices[device].units
  units[job.source] = units[job.source] or builtin.load(output, device, job.instances[1] ~= nil)
  return units[job.source]
end

---@param device cuda.Device
function builtin.compile_wanted(device)
  local own, jobs, by_binary = devices[device], {}, {}
  for _, job in pairs(own.wanted) do
    jobs[#jobs + 1] = job
  end
  own.wanted = {}
  for i, output in ipairs(jobs[1] and service.compile(jobs, device) or {}) do
    by_binary[output.binary] = by_binary[output.binary] or builtin.load(output, device, jobs[i].instances[1] ~= nil)
    own.units[jobs[i].source] = by_binary[output.binary]
  end
end

---@param job cuda.Job
---@param device cuda.Device
---@return cuda.Unit
function builtin.fetch(job, device)
  if not builtin.want(job, device) then
    builtin.compile_wanted(device)
  end
  return devices[device].units[job.source]
end

return builtin
