-- Five whole jobs, from files to files, each in a new process. bench/jobs has them in Lua, CuPy and PyTorch.
local agree = require("bench.jobs.agree")
local cuda = require("cuda")
local inputs = require("bench.jobs.inputs")
local measure = require("bench.measure")

local JOBS = {
  { "photos", "500 photographs" },
  { "readings", "10^7 readings" },
  { "vectors", "k-means and neighbours" },
  { "sound", "5 minutes of sound" },
  { "simulation", "Monte Carlo and heat" },
}
local FOLDER, PYTHON = os.getenv("BUILD") .. "/bench/jobs", os.getenv("PYTHON") or "python3"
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
  local command = ("%s %s bench/jobs/%s %s %s"):format(
    table.concat(words, " "),
    program,
    script,
    measure.quote(FOLDER .. "/in"),
    measure.quote(make_empty(results))
  )
  local cold, whole, again = run_once(command), {}, {}
  for i = 1, SAMPLES do
    make_empty(results)
    whole[i], again[i] = run_once(command)
  end
  table.sort(whole)
  table.sort(again)
  return { cold = cold, whole = whole[(SAMPLES + 1) // 2], again = again[(SAMPLES + 1) // 2] }
end

---@param peer string
---@return boolean
local function is_installed(peer)
  local code = ("import importlib.util as u; exit(not u.find_spec('%s'))"):format(peer)
  return PYTHON ~= "" and os.execute(measure.quote(PYTHON) .. " -c " .. measure.quote(code)) == true
end

local measured = {} ---@type table<string, table<string, table<string, number>>> by job and by who ran it

---@param job string
---@return table<string, table<string, number>>
local function measure_job(job)
  cuda.seed(1)
  inputs[job](make_empty(FOLDER .. "/in"), 1)
  local times = { ours = time_job(measure.quote(arg[-1]) .. " bench/jobs/timer.lua", job .. ".lua", FOLDER .. "/ours") }
  for _, peer in ipairs({ "cupy", "torch" }) do
    if is_installed(peer) then
      local program = measure.quote(PYTHON) .. " bench/jobs/timer.py"
      times[peer] = time_job(program, ("%s_%s.py"):format(job, peer), FOLDER .. "/theirs")
      agree(job, FOLDER .. "/ours", FOLDER .. "/theirs")
    end
  end
  make_empty(FOLDER)
  return times
end

local rows = {}
for _, kind in ipairs({ { "jobs", "whole", 1, 2 }, { "jobs again", "again" }, { "jobs cold", "cold" } }) do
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
