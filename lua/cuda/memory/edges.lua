-- The options `edge` and `value`, which say what lies beyond a buffer.
local check = require("cuda.support.check")

-- The numbers are those of kernels/runtime/volumes.h.
local edges = { CODES = { symmetric = 0, mirror = 1, nearest = 2, wrap = 3, constant = 4 } }

---@param options table
---@param default string
---@return string
function edges.read(options, default)
  if options.edge == "reflect" then
    check.fail('"reflect" means two things: write "symmetric" for b a | a b, or "mirror" for c b | a b')
  end
  local edge = check.choice(options.edge == nil and default or options.edge, "edge", edges.CODES)
  if options.value ~= nil and edge ~= "constant" then
    check.fail('the option value goes with edge = "constant"')
  end
  return edge
end

return edges
