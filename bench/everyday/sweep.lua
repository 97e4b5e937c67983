-- A seeded choice among the everyday calls that need no library, with their dtypes, layouts and shapes.
local calls = require("bench.everyday.calls")
local cuda = require("cuda")
local operands = require("bench.everyday.operands")
local text = require("cuda.support.text")

---@class bench.Draw
---@field name string
---@field bind fun(): function makes the operands, and gives the call. Both are the same each time

---@param seed integer
---@param rounds integer how often each call is drawn
---@param size integer about how many elements the operands have
---@param dtypes? string[]
---@return bench.Draw[]
return function(seed, rounds, size, dtypes)
  local draws, layouts = {}, text.sorted_keys(operands.LAYOUTS)
  dtypes = dtypes or operands.DTYPES
  math.randomseed(seed)
  for _ = 1, rounds do
    for _, call in ipairs(calls) do
      local dtype, layout = dtypes[math.random(#dtypes)], layouts[math.random(#layouts)]
      local columns = math.floor(6 * (size / 36) ^ math.random())
      local rows, own_seed = size // columns, math.random(1 << 30)
      local function bind()
        math.randomseed(own_seed)
        local bound = operands.bind(call.code, operands.new(rows, columns, dtype, layout))
        cuda.seed(own_seed)
        return bound
      end
      local name = ("%s on %s %s, %d by %d"):format(call.code, layout, dtype, rows, columns)
      draws[#draws + 1] = not call.needs_library and { name = name, bind = bind } or nil
    end
  end
  for k = #draws, 2, -1 do
    local other = math.random(k)
    draws[k], draws[other] = draws[other], draws[k]
  end
  return draws
end
