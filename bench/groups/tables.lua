-- Ten million numbers to and from a Lua table, beside a Lua loop that copies the table.
local cuda = require("cuda")
local measure = require("bench.measure")

local COUNT = 10000000

---@param name string
---@param convert fun(numbers: number[], buffer: cuda.Buffer): any
---@return bench.Row
local function row(name, convert)
  local function run()
    local numbers = {}
    for i = 1, COUNT do
      numbers[i] = math.random(1 << 20) / 64
    end
    local buffer <close> = cuda.from(numbers)
    for i, value in ipairs(buffer:totable()) do
      assert(value == numbers[i], "the result is wrong")
    end
    local ours = measure.long_call(function()
      convert(numbers, buffer)
    end)
    local loop = measure.long_call(function()
      local copy = {}
      for i = 1, #numbers do
        copy[i] = numbers[i]
      end
      return copy
    end)
    return { ours = ours, c = loop }
  end
  return { group = "tables", name = name, unit = "ms", of_c = 1, anywhere = true, run = run }
end

return {
  row("from, 10^7 numbers", function(numbers)
    cuda.from(numbers)
  end),
  row("totable, 10^7 numbers", function(_, buffer)
    buffer:totable()
  end),
}
