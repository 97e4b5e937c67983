-- Plots of 10^8 points, from the call to the text for a terminal, and a picture's colours.
local cuda = require("cuda")
local measure = require("bench.measure")

local COUNT, BUDGET_MS = 100000000, 50

---@param count integer
---@return cuda.Buffer
local function walk(count)
  return cuda.randn(count):cumsum()
end

-- stylua: ignore
local PLOTS = {
  { "a line", BUDGET_MS, function() return walk(COUNT) end },
  { "a line of noise against f64", BUDGET_MS, function() return cuda.arange(1, COUNT, "f64"), cuda.randn(COUNT) end },
  { "a line of noise, a little out of order", BUDGET_MS, function()
    return cuda.arange(1, COUNT, "f64") + 5 * cuda.randn(COUNT), cuda.randn(COUNT)
  end },
  { "a line that turns back", BUDGET_MS, function() return walk(COUNT), walk(COUNT) end },
  { "a cloud", BUDGET_MS, function() return cuda.randn(COUNT), cuda.randn(COUNT), { kind = "points" } end },
  { "a cloud in one place", BUDGET_MS, function() return cuda.ones(COUNT), cuda.ones(COUNT), { kind = "points" } end },
  { "a line in random order", BUDGET_MS, function() return cuda.randn(COUNT), cuda.randn(COUNT) end },
}

local rows = {}
for _, plot in ipairs(PLOTS) do
  local row = { group = "plots", name = plot[1] .. ", of 10^8 points", unit = "ms", at_most = plot[2] }
  function row.run()
    local x, y, options = plot[3]()
    local function draw()
      assert(tostring(cuda.plot(x, y, options)):find("┤.*plot of 100000000 values"))
    end
    return { ours = (cuda.time(draw, { repeats = 3 })) }
  end
  rows[#rows + 1] = row
end

rows[#rows + 1] = {
  group = "plots",
  name = "colorize 8192², with min and max",
  unit = "ms",
  run = function()
    local x = cuda.rand({ 8192, 8192 })
    return { ours = (measure.duration(function()
      cuda.image.colorize(x, { min = 0, max = 1 }):free()
    end)) }
  end,
}
return rows
