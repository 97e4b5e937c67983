-- Files that are in the page cache. They are made in build/bench, which needs 20 GiB free.
local cuda = require("cuda")
local measure = require("bench.measure")

local FOLDER = os.getenv("BUILD") .. "/bench/"
local COLUMNS, CHUNK_ROWS, OUT = 1024, 16384, FOLDER .. "out.npy"

---@param gibibytes integer
---@return string path
---@return cuda.Buffer chunk which the file repeats
local function make_file(gibibytes)
  local path, chunk = ("%s%d-GiB.npy"):format(FOLDER, gibibytes), measure.random({ CHUNK_ROWS, COLUMNS }, "f32")
  local writer <close> = cuda.writer(path, { sync = false })
  for _ = 1, 16 * gibibytes do
    writer:write(chunk)
  end
  writer:close()
  return path, chunk
end

---@param f function
---@param samples integer
---@param tidy? function
---@return number
local function seconds(f, samples, tidy)
  return measure.medians(samples, function()
    local start = measure.clock()
    f()
    cuda.synchronize()
    local taken = (measure.clock() - start) / 1e3
    return taken, tidy and tidy()
  end)
end

---@param path string
---@param chunk cuda.Buffer
---@return function
local function check_and_remove_output(path, chunk)
  return function()
    local values, sum, squares = chunk:transpose()[-1]:totable(), 0, 0
    for _, value in ipairs(values) do
      sum, squares = sum + value, squares + value * value
    end
    local mean = sum / #values
    local found =
      cuda.load(OUT, { format = "raw", dtype = "f32", offset = 128 + cuda.info(path).shape[1] * COLUMNS * 4 - 4 })[1]
    assert(
      math.abs(found - (values[#values] - mean) / math.sqrt(squares / #values - mean * mean)) < 1e-5,
      "the result is wrong"
    )
    os.remove(OUT)
  end
end

---The bound of a job that ends in a file: one thread's writes, since more do not fill the page cache any sooner.
---@param gibibytes integer
---@return number seconds
local function time_plain_write(gibibytes)
  local piece = ("x"):rep(64 << 20)
  local function write()
    local file <close> = assert(io.open(OUT, "wb"))
    for _ = 1, 16 * gibibytes do
      assert(file:write(piece))
    end
  end
  return seconds(write, 3, function()
    os.remove(OUT)
  end)
end

local SCALING = [[
  local clock, resident, device = require("cuda.core").clock, require("bench.resident"), cuda.device()
  cuda.ones(1):synchronize()
  local start = clock()
  loadfile("examples/normalize.lua")(%q, %q)
  local info = device:memory_info()
  print((clock() - start) / 1e3, resident.peak_mib() + (info.used + info.cached) / 2 ^ 20)]]

local scaling = {}

---One run in a new process: its seconds, and its peak MiB on the host and the device together.
---@param gibibytes integer
---@return number[]
local function run_alone(gibibytes)
  if not scaling[gibibytes] then
    local path, chunk = make_file(gibibytes)
    local time, memory = measure.in_new_process(SCALING:format(path, OUT)):match("(%S+)%s+(%S+)")
    check_and_remove_output(path, chunk)()
    os.remove(path)
    scaling[gibibytes] = { tonumber(time), tonumber(memory) }
  end
  return scaling[gibibytes]
end

local rows = {
  {
    name = "load 4 GiB from the page cache, beside a pinned upload",
    unit = "s",
    of_c = 0.7,
    run = function()
      local path, chunk = make_file(4)
      local loaded
      local ours = seconds(
        function()
          loaded = cuda.load(path)
        end,
        5,
        function()
          measure.check_equal(loaded:reshape({ -1, CHUNK_ROWS, COLUMNS }), chunk)
          loaded:free()
        end
      )
      local pinned <close> = cuda.zeros(1 << 27, { memory = "pinned" })
      local device <close> = cuda.empty(1 << 27)
      local upload = measure.rate(pinned.nbytes, measure.driver("transfer", device, pinned))
      return { ours = ours, c = (4 << 30) / upload / 1e9, peers = { job = "load", path = path } }
    end,
  },
  {
    name = "standardise the columns of 4 GiB, beside only writing them",
    unit = "s",
    of_peer = 2,
    run = function()
      local path, chunk = make_file(4)
      local ours = seconds(function()
        assert(loadfile("examples/normalize.lua"))(path, OUT)
      end, 5, check_and_remove_output(path, chunk))
      local job = { job = "standardise", path = path, out = OUT, rows = CHUNK_ROWS }
      return { ours = ours, c = time_plain_write(4), peers = job }
    end,
  },
  {
    name = "standardise 10 GiB, beside 10 × 1 GiB",
    unit = "s",
    run = function()
      return { c = 10 * run_alone(1)[1], ours = run_alone(10)[1] }
    end,
  },
  {
    name = "its peak memory, beside that for 1 GiB",
    unit = "MiB",
    of_c = 0.9,
    run = function()
      return { c = run_alone(1)[2], ours = run_alone(10)[2] }
    end,
  },
}
for _, row in ipairs(rows) do
  row.group = "files"
end
return rows
