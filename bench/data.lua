-- The operands of the algorithms' rows. `described` in bench/peers.py makes the same kinds.
local cuda = require("cuda")

---@class bench.Operand
---@field shape integer[]
---@field dtype string floats lie in [0, 1)
---@field data? "random"|"sorted"|"constant"|"skewed"
---@field below? integer for integers, which start at 0; by default, as many as the dtype or 2^31 allows
---@field scattered? boolean those integers are spread over 31 bits

local seed = 0

---Fills in `below`.
---@param described bench.Operand
---@return cuda.Buffer
return function(described)
  local limits = cuda.dtype(described.dtype)
  seed = seed + 1
  local values = cuda.rand(described.shape, "f64", { seed = seed })
  local function become(next_values)
    values:free()
    values = next_values
  end
  if described.data == "constant" then
    values:fill(0.625)
  elseif described.data == "skewed" then
    become(values ^ 16)
  elseif described.data == "sorted" then
    become(values:reshape(-1):sort())
  end
  if not limits.epsilon then
    described.below = described.below or math.min(limits.max, (1 << 31) - 1) + 1
    become(values * described.below)
    become(values:astype("i64"))
  end
  if described.scattered then
    become(values * 2654435761)
    become(values & (1 << 31) - 1)
  end
  become(values:reshape(described.shape):astype(described.dtype))
  return values
end
