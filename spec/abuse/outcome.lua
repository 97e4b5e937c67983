-- Judges what a spoiled call did. Each complaint is a line on stderr.
local core = require("cuda.core")
local cuda = require("cuda")
local sampled = require("spec.support.sampled")
local service = require("cuda.kernels.compiler.service")

local outcome = { PASSED_THROUGH = setmetatable({}, { __name = "the script's own error" }) }

-- Calls from a chunk named "script", where errors must point. A DLPack tensor is ours to delete.
local CALL = "local delete = ... return function(f, ...) return (delete((f(...)))) end"
outcome.call = load(CALL, "=script")(require("spec.native.dlpack").delete)

function outcome.complain(call, how, problem)
  io.stderr:write(("%s, %s: %s\n"):format(call.text, how, tostring(problem):sub(1, 300)))
end

local function is_clear(problem)
  return problem == outcome.PASSED_THROUGH
    or type(problem) == "string"
      and problem:find("^script:%d+: ")
      and not (problem:find("attempt to") or problem:find("bad argument") or problem:find("(null)", 1, true))
end

-- Printing reads a result's memory, which a wrapped pointer may not have.
local function use(call, result)
  if type(result) == "function" and (call.text:find("^cuda%.chunks") or call.text:find("^cuda%.load_each")) then
    repeat
    until not outcome.call(result)
  elseif cuda.type(result) and not call.text:find("^cuda%.wrap") then
    outcome.call(tostring, result)
  end
end

-- With `must_fail`, it is a fault to accept the call.
function outcome.judge(call, how, succeeded, result, must_fail)
  if succeeded then
    succeeded, result = pcall(use, call, result)
  end
  if succeeded and must_fail then
    outcome.complain(call, how, "it was accepted")
  elseif not succeeded and not is_clear(result) then
    outcome.complain(call, how, result)
  end
end

-- Compiling each odd source takes minutes, so only `make soak` does, by setting COMPILE. This gives a function after
-- which only our own kernels compile, and the sources that were compiled before it.
function outcome.watch_compilers()
  local compile, is_known, is_stopped = service.compile, {}, false
  function service.compile(jobs, device)
    local job = jobs[1]
    local key = table.concat({ job.name, job.source, job.macros, #job.options, #job.folders, #job.instances })
    if is_stopped and not (job.may_share_unit or is_known[key]) then
      error(outcome.PASSED_THROUGH)
    end
    is_known[key] = true
    return compile(jobs, device)
  end
  return function()
    is_stopped = not os.getenv("COMPILE")
  end
end

-- Calls `disturb(n)` for n from 0 until it says that the call has no point n, and gives how many it has.
function outcome.at_each_point(call, disturb)
  local points, step = sampled.points(call.text, 11)
  step = step * (not os.getenv("COMPILE") and call.stride or 1)
  disturb(math.maxinteger) -- compiles what the call needs
  while disturb(points) do
    points = points + step
  end
  return points
end

-- Nothing may be left once the objects are gone.
function outcome.check_leaks()
  collectgarbage()
  collectgarbage()
  for _, device in ipairs({ cuda.device(), cuda.device("cpu:1") }) do
    device:synchronize()
    assert(device:memory_info().used == 0, "memory has leaked")
  end
  -- We may close our copy of the pipe's other end while ls lists it, and its complaint would count as one of ours.
  local pipe <close> = io.popen("ls -l /proc/$PPID/fd 2>/dev/null")
  local descriptors = pipe:read("a")
  assert(descriptors:find(" 2 -> ", 1, true), "the open files were not listed")
  assert(not descriptors:find("/#%d+ %(deleted%)"), "an unnamed file was left open")
  assert(#core.find_paths(".lua-cuda-*") == 0, "a temporary file was left")
end

return outcome
