-- Five whole jobs, from files to files, each in a new process. bench/jobs has them in Lua, CuPy and PyTorch.
local agree = require("bench.jobs.agree")
local cuda = require("cuda")
local inputs = require("bench.jobs.inputs")
local measure = require("bench.measure")
local peers = require("bench.peers")

local JOBS = {
  { "photos", "500 photographs" },
  { "readings", "10^7 readings" },
  { "vectors", "k-means and neighbours" },
  { "sound", "5 minutes of sound" },
  { "simulation", "Monte Carlo and heat" },
}
local FOLDER, KEPT = os.getenv("BUILD") .. "/bench/jobs", os.getenv("BUILD") .. "/bench/peers-results"
local CACHES = { "LUA_CUDA_CACHE_DIR", "CUPY_CACHE_DIR", "PYTORCH_KERNEL_CACHE_PATH", "CUDA_CACHE_PATH" }
local SAMPLES = 3

---@param path string
---@return string path
local function make_empty(path)
  assert(os.execute(("rm -rf %s && mkdir -p -m 700 %s"):format(measure.quote(path), measure.quote(path))))
  return path
end

---@param command string
---@return number whole seconds from the start of the process to the saved result
---@return number again seconds for a second run in that process
local function run_once(command)
  local start = measure.clock() / 1000
  local pipe = assert(io.popen(command))
  local first, second = pipe:read("n", "n")
  assert(pipe:close(), command .. " failed")
  return first - start, second - first
end

---@param program string for the shell
---@param script string
---@param results string a folder
---@return table<string, number> seconds
local function time_job(program, script, results)
  local words = {}
  for i, name in ipairs(CACHES) do
    words[i] = name .. "=" .. measure.quote(make_empty(FOLDER .. "/caches/" .. name))
  end
  local folders = { FOLDER .. "/first", results }
  local command = ("%s %s bench/jobs/%s %s %s %s"):format(
    table.concat(words, " "),
    program,
    script,
    measure.quote(FOLDER .. "/in"),
    measure.quote(folders[1]),
    measure.quote(folders[2])
  )
  local function run()
    make_empty(folders[1])
    make_empty(folders[2])
    return run_once(command)
  end
  local cold, whole, again = run(), {}, {}
  for i = 1, SAMPLES do
    whole[i], again[i] = run()
  end
  table.sort(whole)
  table.sort(again)
  return { cold = cold, whole = whole[(SAMPLES + 1) // 2], again = again[(SAMPLES + 1) // 2] }
end

---The peer's results are kept with its figures, so that ours are held against them in every run.
---@param peer string
---@param job string
---@return table<string, number|string> seconds
local function time_peer(peer, job)
  if not peers.is_installed(peer) then
    return { cold = peers.MISSING, whole = peers.MISSING, again = peers.MISSING }
  end
  local results, store, key = ("%s/%s-%s"):format(KEPT, job, peer), peers.store(peer, job)
  if not store:get(key) then
    local times =
      time_job(measure.quote(peers.PYTHON) .. " bench/jobs/timer.py", ("%s_%s.py"):format(job, peer), results)
    store:set(key, table.concat({ times.cold, times.whole, times.again }, " "))
  end
  agree(job, FOLDER .. "/ours", results)
  local cold, whole, again = assert(store:get(key)):match("(%S+) (%S+) (%S+)")
  return { cold = tonumber(cold), whole = tonumber(whole), again = tonumber(again) }
end

local measured = {} ---@type table<string, table<string, table<string, number>>> by job and by who ran it

---@param job string
---@return table<string, table<string, number>>
local function measure_job(job)
  cuda.seed(1)
  inputs[job](make_empty(FOLDER .. "/in"), 1)
  local times = { ours = time_job(measure.quote(arg[-1]) .. " bench/jobs/timer.lua", job .. ".lua", FOLDER .. "/ours") }
  for _, peer in ipairs({ "cupy", "torch" }) do
    times[peer] = time_peer(peer, job)
  end
  make_empty(FOLDER)
  return times
end

local rows = {}
for _, kind in ipairs({ { "jobs", "whole", 1, 3.5 }, { "jobs again", "again", 1, 2.5 }, { "jobs cold", "cold", 2 } }) do
  local group, field, of_peer, mean_of_peer = table.unpack(kind)
  for _, job in ipairs(JOBS) do
    local row = { group = group, name = job[2], unit = "s", of_peer = of_peer, mean_of_peer = mean_of_peer }
    function row.run()
      measured[job[1]] = measured[job[1]] or measure_job(job[1])
      local result = {}
      for who, seconds in pairs(measured[job[1]]) do
        result[who] = seconds[field]
      end
      return result
    end
    rows[#rows + 1] = row
  end
end
return rows
