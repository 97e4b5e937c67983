-- Watches the tuned kernels that arrive in the background, and makes them due at a low cost.
local Tuning = require("cuda.kernels.tuning")
local builtin = require("cuda.kernels.builtin")
local core = require("cuda.core")
local service = require("cuda.kernels.compiler.service")

local tunings = { started = 0, arrived = 0 }

local start, adopt, last = service.start, builtin.adopt, nil

Tuning.COMPILE_MS = 2

function service.start(...)
  tunings.started, last = tunings.started + 1, start(...)
  return last
end

function builtin.adopt(...)
  tunings.arrived = tunings.arrived + 1
  return adopt(...)
end

local function call_until(count, f)
  local before, deadline = tunings[count], os.time() + 300
  while tunings[count] == before do
    assert(os.time() < deadline, "no kernel has " .. count)
    f()
  end
end

-- Calls `f` until a compile has started, which has then not ended.
function tunings.start(f)
  call_until("started", f)
  assert(core.finish_compile(last) == nil, "the compile is over")
end

-- Calls `f` until a tuned kernel has arrived.
function tunings.await(f)
  call_until("arrived", f)
end

return tunings
