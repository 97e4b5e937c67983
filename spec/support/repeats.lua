-- Whether a call gives the same bits each time. A GPU adds some floats in the order in which its threads arrive.
local cuda = require("cuda")

local ADDED_ATOMICALLY =
  { "group.*:sum%(", "group.*:mean%(", "group.*:var%(", "group.*:std%(", "weights =", "combine = .add" }

return function(code)
  for _, pattern in ipairs(cuda.device().kind == "gpu" and ADDED_ATOMICALLY or {}) do
    if code:find(pattern) then
      return false
    end
  end
  return true
end
