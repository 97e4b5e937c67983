-- Memory, and the build. Each row has the most that is allowed.
local cuda = require("cuda")
local measure = require("bench.measure")

local MIB = 1 << 20

---@return number
local function held()
  local info = cuda.device():memory_info()
  return (info.used + info.cached) / MIB
end

local function allocated_by_copies()
  local a <close>, b = cuda.zeros({ 4096, 4096 }), cuda.zeros({ 4096, 4096 }, "u8")
  cuda.device():trim()
  local before = held()
  a:fill(1):slice({ 2, -2 }, { 2, -2 }):fill(2)
  a:slice({}, 1):copy(a:slice({}, 2))
  assert(b:copy(a:transpose()):get(1, 2) == 2, "the result is wrong")
  return held() - before
end

local STAGING = [[
  local resident = require("bench.resident")
  local host, device = cuda.ones(1 << 27, { memory = "pageable" }), cuda.zeros(1 << 27)
  assert(device[1] == 0)
  local before = resident.mib()
  host:copy(device:copy(host))
  print(resident.mib() - before)
]]

-- The sizes are those that glibc takes from its heap.
local HOST_LOOP = [[
  for count = 300000, 900000, 50000 do
    local x <close> = cuda.ones(count)
    for _ = 1, 500 do
      (x + x):free()
    end
  end
  print(require("bench.resident").peak_mib())
]]

local function held_by_temporaries()
  local live <close> = cuda.ones(1 << 28)
  cuda.device():trim()
  local before, most = held(), 0
  for _ = 1, 24 do
    live:clone()
    most = math.max(most, held())
  end
  return most - before
end

local FRESH_BUILD = os.getenv("BUILD") .. "/bench/fresh"

---@param words string for make, which gets two cores
---@return number seconds
local function make(words)
  local command = "env -u MAKEFLAGS -u MAKELEVEL -u CUDA_ARCHS taskset -c 0,1 make BUILD=%s %s >/dev/null"
  local start = measure.clock()
  assert(os.execute(command:format(measure.quote(FRESH_BUILD), words)))
  return (measure.clock() - start) / 1e3
end

local function build_seconds()
  make("clean")
  return make("all")
end

local function set_seconds()
  make("ready-made SET_ARCHS=none")
  return make("ready-made SET_ARCHS=90")
end

---@param name string of a file that the rows above have built
---@return fun(): number
local function size_of(name)
  return function()
    local file <close> = assert(io.open(FRESH_BUILD .. "/cuda/" .. name))
    return file:seek("end") / MIB
  end
end

local rows = {
  { allocated_by_copies, 0, group = "memory", name = "allocated by fills and copies", unit = "MiB" },
  {
    function()
      return tonumber(measure.in_new_process(STAGING))
    end,
    64,
    group = "memory",
    name = "held by staging",
    unit = "MiB",
  },
  { held_by_temporaries, 4096, group = "memory", name = "held by a loop that drops 1 GiB temporaries", unit = "MiB" },
  {
    function()
      return tonumber(measure.in_new_process(HOST_LOOP, "LUA_CUDA_DEVICE=cpu"))
    end,
    256,
    group = "memory",
    name = "held by a loop on the CPU device that frees its results",
    unit = "MiB",
    anywhere = true,
  },
  { build_seconds, 240, group = "build", name = "build, all architectures, 2 cores", unit = "s", anywhere = true },
  { size_of("core.so"), 12, group = "build", name = "size of that build's module", unit = "MiB", anywhere = true },
  { set_seconds, 180, group = "build", name = "ready-made set for sm_90, 2 cores", unit = "s", anywhere = true },
  { size_of("sm_90.set"), 30, group = "build", name = "size of that set", unit = "MiB", anywhere = true },
}
for _, row in ipairs(rows) do
  row.at_most = row[2]
  function row.run()
    return { ours = row[1]() }
  end
end
return rows
