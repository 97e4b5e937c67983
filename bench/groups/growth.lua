-- How the time and the memory of each format grow when its file is ten times as large. Each run is a new process.
local cuda = require("cuda")
local measure = require("bench.measure")
local samples = require("bench.samples")

local FOLDER = os.getenv("BUILD") .. "/bench/"
local RUNS = 5
local STREAMING_MIB = 1024 -- DuckDB reads ahead by up to 256 MB, which a small file does not fill

-- A small file comes first, so that neither size pays for opening a library.
local ALONE = [[
  local clock, resident, device = require("cuda.core").clock, require("bench.resident"), cuda.device()
  local function used()
    local info = device:memory_info()
    return resident.peak_mib() + (device.kind == "gpu" and info.used + info.cached or 0) / 2 ^ 20
  end
  local function run(path) %s cuda.synchronize() end
  run(%q)
  local before, start = used(), clock()
  run(%q)
  print(clock() - start, used() - before)]]
local LOAD = "cuda.load(path)"
local STREAM = [[local writer <close> = cuda.writer(path .. ".parquet")
  for chunk in cuda.chunks(path, { rows = 1 << 20 }) do writer:write(chunk) end]]

---@param rows integer
---@return cuda.Buffer
local function photograph(rows)
  return samples.photograph({ rows, 4000 })
end

---@param rows integer
---@return table
local function tensors(rows)
  return { x = cuda.rand({ rows, 1024 }) }
end

---@param seconds integer
---@return cuda.Buffer
local function sound(seconds)
  return cuda.rand({ seconds * 44100, 2 })
end

-- Each has an extension, a maker, and the size that it is given for the smaller file.
local CASES = {
  { "csv", samples.numbers, 2000000 },
  { "parquet", samples.numbers, 2000000 },
  { "jpg", photograph, 3000 },
  { "tif", photograph, 1000 },
  { "wav", sound, 120, options = { rate = 44100 } },
  { "npz", tensors, 10000 },
  { "safetensors", tensors, 10000 },
  { "csv", samples.numbers, 10000000, streams = true },
}

---@param case table
---@param scale integer
---@return table<string, number> figures by unit
local function run_alone(case, scale)
  local tiny, path = FOLDER .. "tiny." .. case[1], FOLDER .. "growing." .. case[1]
  cuda.save(tiny, case[2](1), case.options)
  cuda.save(path, case[2](case[3] * scale), case.options)
  collectgarbage()
  local best = { ms = math.huge, MiB = math.huge }
  for _ = 1, case.streams and 1 or RUNS do
    local time, memory =
      measure.in_new_process(ALONE:format(case.streams and STREAM or LOAD, tiny, path)):match("(%S+)%s+(%S+)")
    best.ms, best.MiB = math.min(best.ms, tonumber(time)), math.min(best.MiB, tonumber(memory))
  end
  os.remove(tiny)
  os.remove(path)
  return best
end

local rows = {}
for _, case in ipairs(CASES) do
  local small, large
  for _, unit in ipairs({ "ms", "MiB" }) do
    local name = ("%s %s, beside 10 × a tenth of it"):format(case.streams and "stream" or "load", case[1])
    local row = { group = "growth", name = name, unit = unit, of_c = 0.8, anywhere = true }
    if case.streams and unit == "MiB" then
      row.name, row.at_most, row.of_c = "stream 3 GB of csv: its peak memory", STREAMING_MIB, nil
    end
    function row.run()
      small, large = small or run_alone(case, 1), large or run_alone(case, 10)
      return { c = not row.at_most and 10 * small[unit] or nil, ours = large[unit] }
    end
    rows[#rows + 1] = row
  end
end
return rows
