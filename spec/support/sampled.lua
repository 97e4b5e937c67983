-- Sweeps that take minutes try only a share of their cases in `make test`. THOROUGH=1 tries them all, as CI and
-- `make soak` do. SEED picks another share.
local core = require("cuda.core")

local IS_THOROUGH, SEED = os.getenv("THOROUGH") == "1", os.getenv("SEED") or "1"

local sampled = {}

-- Gives the first point, from 0, and the step to the next, for about one in `step`.
function sampled.points(name, step)
  if IS_THOROUGH then
    return 0, 1
  end
  return tonumber(core.hash(SEED .. name):sub(-6), 16) % step, step
end

-- Whether a case is among the one in `step` that are tried.
function sampled.has(name, step)
  return sampled.points(name, step) == 0
end

return sampled
