-- Runs a finalizer that frees everything, at each Lua allocation of each right call in turn.
local calls = require("spec.abuse.calls")
local cuda = require("cuda")
local fixtures = require("spec.abuse.fixtures")
local host = require("spec.native.host")
local outcome = require("spec.abuse.outcome")

local finalized = 0

local function interrupt(call, allocation, resets)
  collectgarbage("stop")
  local armed, values, made = true, fixtures.prepare(call)
  setmetatable({}, {
    __gc = function()
      finalized = finalized + (armed and 1 or 0)
      if armed and not (resets and pcall(cuda.device().reset, cuda.device())) then
        fixtures.free(made)
      end
    end,
  })
  local reached, succeeded, result = host.collect_at(allocation, outcome.call, table.unpack(values, 1, values.n))
  armed = false
  outcome.judge(call, ("%s at allocation %d"):format(resets and "reset" or "freed", allocation), succeeded, result)
  fixtures.free(made)
  return reached
end

-- With steps this large, a restarted collector runs a whole cycle at its next chance.
if _VERSION == "Lua 5.4" then
  collectgarbage("incremental", 200, 1000, 40)
else
  collectgarbage("incremental")
  collectgarbage("param", "stepmul", 0)
end
for _, call in ipairs(calls) do
  for _, resets in ipairs((fixtures.has_gl or not call.needs_gl) and { false, true } or {}) do
    outcome.at_each_point(call, function(allocation)
      return interrupt(call, allocation, resets)
    end)
  end
end
assert(finalized > #calls, "the finalizer seldom ran during a call")
outcome.check_leaks()
