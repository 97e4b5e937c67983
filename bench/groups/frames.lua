-- The calls on a frame, on the GPU and on the CPU device. A peer works on its three columns as plain arrays.
local cuda = require("cuda")
local make_operand = require("bench.data")
local measure = require("bench.measure")

local GPU_ROWS, CPU_ROWS = 1 << 26, 1 << 22
local LABELS = { "east", "north", "south", "west" }

-- Our call, the peers' if they have one, and a check of what it `found`, for a spread of i from 1 to its length.
local CALLS = {
  { "cuda.frame({ { 'x', t.when } })", false, "found[i].x == t[i].when" },
  {
    "t[t.value:gt(0.5)]",
    "(lambda at: (x[at], y[at], z[at]))(xp.where(x > 0.5))",
    "is_row(found[i], nth_above_half(i))",
    jax = false, -- jit needs to know a result's shape
  },
  {
    "t[t.when:argsort()]",
    "(lambda at: (x[at], y[at], z[at]))(xp.argsort(z))",
    "is_row(found[i], by_time(i)) and found[i].when >= found[math.max(i - 1, 1)].when",
  },
  { "t[{ { 2, -2 } }]", "(x[1:-1], y[1:-1], z[1:-1])", "is_row(found[i], i + 1)", jax = false }, -- it has no views
  {
    "cuda.concat({ t, t })",
    "[xp.concatenate((column, column)) for column in (x, y, z)]",
    "is_row(found[i], (i - 1) % #t + 1)",
  },
  { "t.place:eq('west')", "y == 3", "found[i] == (t[i].place == 'west')" },
  {
    "t.place:isin({ 'east', 'west' })",
    "(y == 0) | (y == 3)",
    "found[i] == (t[i].place == 'east' or t[i].place == 'west')",
  },
  { "t.when:gt('1970-01-01 00:00:00.5')", "z > 0.5", "found[i] == (t[i].when > 0.5)" },
  { "t.place:lt('south')", "y < 2", "found[i] == (t[i].place == 'east' or t[i].place == 'north')" },
  { "gappy:ismissing()", "y == 0", "found[i] == (t[i].place == 'east')" },
  {
    "gappy:fill_missing('0')",
    "xp.where(y == 0, 4, y)",
    "found[i] == ({ east = '0', north = '1.5', south = '2', west = '30' })[t[i].place]",
  },
  {
    "cuda.text.number(spelled)",
    false,
    "found[i] == ({ east = 0, north = 1.5, south = 2, west = 30 })[t[i].place]",
  },
}

---The names that a call and its check see.
---@param operands bench.Operand[]
---@return table
local function names_for(operands)
  local t = cuda.frame({
    { "value", make_operand(operands[1]) },
    { "place", make_operand(operands[2]) + 1, labels = LABELS },
    { "when", make_operand(operands[3]), time = true },
  })
  local names, above_half, order = { cuda = cuda, math = math, t = t }, nil, nil
  -- These spell a number for each place. In `gappy` that of the first place is missing.
  names.gappy = cuda.frame({ { "n", t.place:view("i32") - 1, labels = { "1.5", "2", "30" } } }).n
  names.spelled = names.gappy:fill_missing("0")
  function names.is_row(row, number)
    local expected = t[number]
    return row.value == expected.value and row.place == expected.place and row.when == expected.when
  end
  function names.nth_above_half(i)
    above_half = above_half or t.value:gt(0.5):astype("i64"):cumsum()
    return above_half:searchsorted(i)
  end
  function names.by_time(i)
    order = order or t.when:argsort()
    return order[i]
  end
  return names
end

---@param call table
---@param count integer of rows
---@return bench.Result
local function time_call(call, count)
  local operands = {
    { shape = { count }, dtype = "f64", data = "random" },
    { shape = { count }, dtype = "i32", data = "random", below = #LABELS },
    { shape = { count }, dtype = "f64", data = "random" },
  }
  local names = names_for(operands)
  local run = assert(load("return " .. call[1], "=row", "t", names))
  local ours, found = measure.duration(run)
  local holds = assert(load("local found, i = ... return " .. call[3], "=check", "t", names))
  measure.check_spread(#found, 0, function(i)
    return holds(found, i) and 1 or 0, 1
  end)
  local job = { job = "evaluate", operands = operands, code = call[2], jax = call.jax }
  job.on_cpu = cuda.device().kind == "cpu"
  return { ours = ours, peers = job.code and job or nil }
end

local rows = {}
for _, on_cpu in ipairs({ false, true }) do
  for _, call in ipairs(CALLS) do
    local row = { group = on_cpu and "cpu frames" or "frames", name = call[1], unit = "ms", on_cpu = on_cpu }
    function row.run()
      return time_call(call, on_cpu and CPU_ROWS or GPU_ROWS)
    end
    rows[#rows + 1] = row
  end
end
return rows
