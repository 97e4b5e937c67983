-- The parts of streams and events that call back into the script.
local Tuning = require("cuda.kernels.tuning")
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local core = require("cuda.core")
local scope = require("cuda.devices.scope")
local text = require("cuda.support.text")

local Stream = class.methods("stream")

api.stream = core.stream
api.event = core.event
api.graph = core.graph
api.current_stream = core.current_stream

---@param f function
---@return any ...
function Stream:with(f, ...)
  check.callable(f, "what runs on a stream")
  return scope.run(check.type(self, "the receiver", "stream"), f, ...)
end

local TIME_OPTIONS = check.names("warmup repeats")

---@param f function
---@param options? cuda.TimeOptions
---@return number median
---@return number minimum
---@return number maximum
function api.time(f, options)
  check.callable(f, "what is timed")
  options = check.options(options, TIME_OPTIONS)
  local warmup = check.at_least(options.warmup == nil and 1 or options.warmup, "warmup", 0)
  local repeats = check.at_least(options.repeats == nil and 10 or options.repeats, "repeats", 1)
  local device, times = core.device(), {}
  local _ <close> = Tuning.wait()
  for _ = 1, warmup do
    f()
  end
  device:synchronize()
  for i = 1, repeats do
    local start = core.clock()
    f()
    device:synchronize()
    times[i] = core.clock() - start
  end
  table.sort(times)
  return (times[(repeats + 1) // 2] + times[repeats // 2 + 1]) / 2, times[1], times[repeats]
end

for _, name in ipairs({ "stream", "event" }) do
  class.prints(name, function(object)
    return ("%s %p on %s"):format(name, object, text.label(object.device))
  end)
end

class.prints("graph", function(graph)
  return ("graph of %d operations on %s"):format(graph.size, text.label(graph.device))
end)
