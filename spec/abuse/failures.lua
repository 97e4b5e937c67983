-- Makes each Lua allocation, and then each C allocation and back-end call, of each right call fail in turn.
package.cpath = package.cpath:match("[^;]*"):gsub("%?%.so", "failing/?.so") .. ";" .. package.cpath

local calls = require("spec.abuse.calls")
local fixtures = require("spec.abuse.fixtures")
local host = require("spec.native.host")
local outcome = require("spec.abuse.outcome")

local plan_failure = package.loadlib(package.searchpath("cuda.core", package.cpath), "luaopen_cuda_failing")()

-- Each makes call number n fail, and gives whether there were that many, then what pcall would.
local function in_lua(n, f)
  local finished, problem = host.starve(f, n)
  return not finished and problem:find("memory") ~= nil, finished, problem
end

local function in_c(n, f)
  plan_failure(n)
  local finished, problem = pcall(f)
  return plan_failure(-1), finished, problem
end

local function attempt(call, fail, n)
  local values, made = fixtures.prepare(call)
  local reached, finished, problem = fail(n, function()
    outcome.call(table.unpack(values, 1, values.n))
  end)
  local planned = reached and not finished and (problem:find("memory") or problem:find("planned failure"))
  if not (finished or planned or call.may_fail) then
    outcome.complain(call, "with failure " .. n, problem)
  end
  fixtures.free(made)
  return reached
end

local function fail_each(call, fail)
  return outcome.at_each_point(call, function(n)
    return attempt(call, fail, n)
  end)
end

for _, call in ipairs(calls) do
  if not call.needs_gl then
    local in_lua_count, in_c_count = fail_each(call, in_lua), fail_each(call, in_c)
    assert(call.text ~= "whole_script()" or in_lua_count > 100 and in_c_count > 50, "too few failures were injected")
  end
end
outcome.check_leaks()
