-- Loading and saving CSV and Parquet: beside pyarrow and DuckDB on a GPU, and beside pandas on the CPU device.
local cuda = require("cuda")
local duckdb = require("bench.duckdb")
local files = require("bench.csv_files")
local measure = require("bench.measure")

local FOLDER = os.getenv("BUILD") .. "/bench/"
local MIB, SPARE_MIB = 1 << 20, 256

---@param path string
---@param saved cuda.Frame
---@return cuda.Frame loaded
local function check_file(path, saved)
  local loaded = cuda.load(path)
  for name, column in pairs(saved) do
    assert((loaded[name]:eq(column) | loaded[name]:ismissing() & column:ismissing()):all(), "the result is wrong")
  end
  return loaded
end

---@param name string of a maker
---@param scale number
---@param is_for_peers? boolean It then has a name of its own, since they read it when all the rows have run.
---@return string path of a file that has been checked
local function make(name, scale, is_for_peers)
  local path = FOLDER .. (is_for_peers and name or "table") .. ".csv"
  cuda.seed(1)
  local saved = files[name](path, scale)
  local loaded = check_file(path, saved)
  assert(name ~= "distinct_strings" or #loaded.visit:unique() == #saved, "the result is wrong")
  return path
end

---@param path string
---@return number milliseconds
local function time_load(path)
  return measure.long_call(function()
    cuda.load(path)
  end)
end

---@param name string
---@param scale number
---@return bench.Result
local function load(name, scale)
  local path, on_cpu = make(name, scale, true), cuda.device().kind == "cpu"
  return { ours = time_load(path), peers = { job = "read_csv", path = path, on_cpu = on_cpu } }
end

---@param name string
---@return bench.Result
local function growth(name)
  local figures = {}
  for i, scale in ipairs({ 0.1, 1 }) do
    local path = make(name, scale)
    figures[i] = time_load(path)
    os.remove(path)
  end
  return { ours = figures[2], c = 10 * figures[1] }
end

---The bound is in the place of a figure from C.
---@param name string
---@return bench.Result
local function peak(name)
  local path, device = make(name, 1), cuda.device()
  collectgarbage()
  local before = device:memory_info().used
  local loaded = cuda.load(path)
  collectgarbage()
  local result = (device:memory_info().used - before) / MIB
  assert(#loaded > 0, "the result is wrong")
  local ours = measure.peak(function()
    local _, column = pairs(cuda.load(path))()
    return column
  end)
  os.remove(path)
  return { ours = ours, c = 2 * result + SPARE_MIB }
end

---DuckDB writes from a table in its memory, on all cores. Each save makes a new file.
---@param format string
---@return bench.Result
local function save(format)
  local path, target = make("readings", 1), FOLDER .. "saved." .. format
  local frame, database <close> = cuda.load(path), duckdb.open()
  duckdb.set_table("readings", frame)
  local function timed(write)
    return measure.medians(5, function()
      os.remove(target)
      local start = measure.clock()
      write()
      return measure.clock() - start
    end)
  end
  local ours = timed(function()
    cuda.save(target, frame)
  end)
  local theirs = timed(function()
    database:execute(("COPY readings TO (%s) (FORMAT %s)"):format(database:parameter(target), format))
  end)
  database:execute("DROP TABLE readings")
  os.remove(path)
  os.remove(target)
  return { ours = ours, c = theirs }
end

---In the place of C is the time that DuckDB takes only to decode the file.
---@return bench.Result
local function load_parquet()
  local path = FOLDER .. "readings.parquet"
  cuda.seed(1)
  check_file(path, files.readings(path, 1))
  local database <close> = duckdb.open()
  local scan = measure.long_call(function()
    local query = "SELECT max(time), sum(strlen(sensor)), sum(value) FROM read_parquet(%s)"
    database:ask(query:format(database:parameter(path)))
  end)
  return { ours = time_load(path), c = scan, peers = { job = "read_parquet", path = path } }
end

---@return bench.Result
local function small()
  local path = make("readings", 1e-4)
  local ours = time_load(path)
  os.remove(path)
  return { ours = ours }
end

-- stylua: ignore
local rows = {
  { load, "readings", 1, name = "load 10^7 readings", of_peer = 4 },
  { load, "long_floats", 1, name = "load 2 × 10^7 long floats", of_peer = 1.5 },
  { load, "quoted_lines", 1, name = "load 4 × 10^6 quoted notes of 3 lines", of_peer = 1.5 },
  { load, "distinct_strings", 1, name = "load 10^7 distinct strings", of_peer = 1.5 },
  { load, "wide", 1, name = "load 16000 columns of 2000 rows", of_peer = 1.5 },
  { save, "csv", name = "save 10^7 readings, beside DuckDB", of_c = 2 },
  { load_parquet, name = "load them from Parquet", of_peer = 2 },
  { save, "parquet", name = "save them as Parquet, beside DuckDB", of_c = 0.7 },
  { small, name = "load 1000 readings", at_most = 3 },
  { growth, "readings", name = "10 × the rows", of_c = 0.8 },
  { growth, "wide", name = "10 × the columns", of_c = 0.8 },
  { growth, "distinct_strings", name = "10 × the labels", of_c = 0.8 },
  { peak, "readings", name = "peak of the readings, beside its bound", of_c = 1, unit = "MiB" },
  { peak, "distinct_strings", name = "peak of the strings, beside its bound", of_c = 1, unit = "MiB" },
  { load, "readings", 0.2, name = "load 2 × 10^6 readings", of_peer = 1.5, on_cpu = true },
  { load, "long_floats", 0.2, name = "load 4 × 10^6 long floats", of_peer = 1.5, on_cpu = true },
  { small, name = "load 1000 readings", at_most = 3, on_cpu = true },
}
for _, row in ipairs(rows) do
  row.group, row.unit = row.on_cpu and "cpu csv" or "csv", row.unit or "ms"
  function row.run()
    return row[1](row[2], row[3])
  end
end
return rows
