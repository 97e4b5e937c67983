-- The CSV files that the benchmarks load. Each maker saves one, and gives the frame that it must load as. `scale`
-- multiplies what the file has many of.
local cuda = require("cuda")

local files = {} ---@type table<string, fun(path: string, scale: number): cuda.Frame>

local NEW_YEAR = 1767225600

---@param path string
---@param list table[]
---@return cuda.Frame
local function save(path, list)
  local frame = cuda.frame(list)
  cuda.save(path, frame, { sync = false })
  return frame
end

---A time, one of 1000 names, and a decimal that is sometimes missing.
function files.readings(path, scale)
  local rows, names = math.floor(1e7 * scale), {}
  for i = 1, 1000 do
    names[i] = ("probe-%04d"):format(i)
  end
  local sensors = cuda.randint(rows, 1, #names)
  local values = (2000 + sensors + 300 * cuda.randn(rows, "f64")) * 10000
  return save(path, {
    { "time", cuda.arange(1, rows, "f64") + NEW_YEAR, time = true },
    { "sensor", sensors, labels = names },
    { "value", cuda.where(cuda.rand(rows):lt(0.02), 0 / 0, values:round() / 1000000) },
  })
end

function files.long_floats(path, scale)
  local list = {}
  for i = 1, 5 do
    list[i] = { "x" .. i, cuda.randn(math.floor(4e6 * scale), "f64") * 1000 ^ (2 * i - 6) }
  end
  return save(path, list)
end

function files.quoted_lines(path, scale)
  local rows, notes = math.floor(4e6 * scale), {}
  for i = 1, 10000 do
    notes[i] = ('Note %d, on "item %d":\n%s\nend'):format(i, i % 97, ("more, and "):rep(i % 11))
  end
  return save(
    path,
    { { "id", cuda.arange(1, rows, "i64") }, { "note", cuda.randint(rows, 1, #notes), labels = notes } }
  )
end

---The strings are times in a format of our own, so they are distinct, and in no order.
function files.distinct_strings(path, scale)
  local order = cuda.randperm(math.floor(1e7 * scale)):astype("i64")
  local visits = cuda.frame({ { "visit", order:astype("f64") * 61, time = true }, { "n", order } })
  cuda.save(path, visits, { time_format = "v%S%b%M%H%d%Y", sync = false })
  return visits[{ "n" }]
end

function files.wide(path, scale)
  local values, list = (cuda.randn({ math.floor(16000 * scale), 2000 }, "f64") * 1e4):round() / 1000, {}
  for i = 1, #values do
    list[i] = { "gene" .. i, values[i] }
  end
  return save(path, list)
end

return files
