-- Until the result is closed, no kernel is tuned, so the ready-made ones do all the work. Needing any other of ours is
-- an error, unless `may_compile`.
local Tuning = require("cuda.kernels.tuning")
local builtin = require("cuda.kernels.builtin")
local cuda = require("cuda")

return function(may_compile)
  local advance, fetch = Tuning.advance, builtin.fetch
  cuda.set_tuning("auto")
  function Tuning.advance(tuning, spent)
    return spent == math.huge and advance(tuning, spent) or nil
  end
  function builtin.fetch(job, device)
    assert(
      may_compile,
      ("the ready-made set lacks %s"):format(job.instances[1] or job.source:match("lua_cuda_%w+_%x+%("))
    )
    return fetch(job, device)
  end
  return setmetatable({}, {
    __close = function()
      Tuning.advance, builtin.fetch = advance, fetch
    end,
  })
end
