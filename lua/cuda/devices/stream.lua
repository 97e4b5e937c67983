-- The parts of streams and events that call back into the script.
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

for _, name in ipairs({ "stream", "event" }) do
  class.prints(name, function(object)
    return ("%s %p on %s"):format(name, object, text.label(object.device))
  end)
end

class.prints("graph", function(graph)
  return ("graph of %d operations on %s"):format(graph.size, text.label(graph.device))
end)
