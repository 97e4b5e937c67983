-- Decides when a kernel that a general one stands in for is compiled. That is once the general one has cost about as
-- much time as the compile would, so a short script never compiles, and a long one loses at most that much again.
--
-- For example, a loop of `x + y` on a million floats costs 0.02 ms a turn. After 1 ms the cache is searched. If the
-- tuned kernel is not there, the background thread starts on it after 100 ms, and a later turn finds it ready.
local api = require("cuda.support.api")
local builtin = require("cuda.kernels.builtin")
local check = require("cuda.support.check")
local core = require("cuda.core")
local service = require("cuda.kernels.compiler.service")

---The progress of one tuned kernel.
---@class cuda.Tuning
---@field private job cuda.Job
---@field private device cuda.Device
---@field private has_compiler boolean
---@field private due? number the cost at which to compile it; nil until the cache has been searched
---@field private compile? userdata
local Tuning = { SEARCH_MS = 1, COMPILE_MS = 100 }
Tuning.__index = Tuning

---@param job cuda.Job
---@param device cuda.Device
---@return cuda.Tuning
function Tuning.new(job, device)
  return setmetatable({ job = job, device = device, has_compiler = service.TOOLS[device.kind].is_installed() }, Tuning)
end

---@param spent number milliseconds that general kernels have cost so far; infinite to wait for the tuned one
---@return cuda.Unit|false|nil unit nil if it is not there yet, and false if it never will be
function Tuning:advance(spent)
  local job, device, output = self.job, self.device, nil
  if not self.has_compiler then
    return false
  elseif spent == math.huge then
    return builtin.fetch(job, device)
  elseif not self.due then
    self.due, output = Tuning.COMPILE_MS, (service.find({ job }, device) or {})[1]
  elseif self.compile then
    output = core.finish_compile(self.compile)
  end
  if output then
    return builtin.adopt(job, output, device)
  elseif output == false then -- Ctrl-C also ends the host's compiler, and a fork drops what has not started.
    self.compile, self.due = nil, 2 * spent
  elseif not self.compile and spent >= self.due then
    self.compile = service.start(job, device)
  end
end

local WHEN = check.names("auto always")
local is_always = false

---@param when "auto"|"always"
function api.set_tuning(when)
  local was_always = is_always
  is_always = check.choice(when, "when to tune", WHEN) == "always"
  if is_always ~= was_always then
    core.want_tuning(is_always and 1 or -1)
  end
end

local WAITING = setmetatable({}, {
  __close = function()
    core.want_tuning(-1)
  end,
})

---Until the result is closed, calls wait for their tuned kernels.
---@return table
function Tuning.wait()
  core.want_tuning(1)
  return WAITING
end

return Tuning
