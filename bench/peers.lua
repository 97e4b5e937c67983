-- The peers' figures, from bench/peers.py. Each is kept until the machine, the peer's version or its code changes.
local Store = require("bench.store")
local cuda = require("cuda")
local measure = require("bench.measure")
local tables = require("bench.table")

local peers = { PYTHON = os.getenv("PYTHON") or "python3", MISSING = tables.MISSING }

local FOLDER = os.getenv("BUILD") .. "/bench"
local COMMAND = measure.quote(peers.PYTHON) .. " -B bench/peers.py "

---@class bench.Peer
---@field identity string its version and a hash of our code for it, or "missing"
---@field jobs? string the names of those that it has, between spaces

local known ---@type table<string, bench.Peer>?
local kept ---@type bench.Store?

---@param name string
---@return bench.Peer
local function describe(name)
  if not known then
    known = {}
    local pipe <close> = peers.PYTHON ~= "" and assert(io.popen(COMMAND .. "--list")) or nil
    for peer, identity, jobs in (pipe and pipe:read("a") or ""):gmatch("(%a+) (%S+)([^\n]*)\n") do
      known[peer] = { identity = identity, jobs = jobs .. " " }
    end
  end
  return known[name] or { identity = peers.MISSING }
end

---@param name string
---@return boolean
function peers.is_installed(name)
  return describe(name).identity ~= peers.MISSING
end

---@param name string
---@param work string
---@return bench.Store
---@return string key of that peer's figure for that work
function peers.store(name, work)
  kept = kept or Store.open(FOLDER .. "/peers.tsv")
  return kept, table.concat({ measure.machine(), name, describe(name).identity, work }, "; ")
end

---Its keys are in order, so that equal jobs give equal text.
---@param value any
---@return string
local function json(value)
  if type(value) ~= "table" then
    return type(value) == "string" and ("%q"):format(value):gsub("\n", "n") or tostring(value)
  end
  local parts = {}
  for key, entry in pairs(value) do
    parts[#value > 0 and key or #parts + 1] = (#value > 0 and "" or json(key) .. ":") .. json(entry)
  end
  if #value == 0 then
    table.sort(parts)
  end
  return (#value > 0 and "[%s]" or "{%s}"):format(table.concat(parts, ","))
end

---@param name string
---@param job? table
---@return boolean
local function takes_part(name, job)
  if not job or job[name] == false or (job.on_cpu or false) ~= (name == "numpy") then
    return false
  end
  local jobs = describe(name).jobs
  return not jobs or jobs:find(" " .. job.job .. " ", 1, true) ~= nil
end

---Keeps each figure as it comes. A job that fails prints its error, and gets no figure.
---@param name string
---@param jobs string[] as JSON
local function run(name, jobs)
  local path = FOLDER .. "/jobs.jsonl"
  assert(assert(io.open(path, "w")):write(table.concat(jobs, "\n"), "\n")):close()
  cuda.device():trim()
  local pipe <close> = assert(io.popen(("%s%s %s"):format(COMMAND, name, measure.quote(path))))
  for line in pipe:lines() do
    local number, value = line:match("^job (%d+) (%S+)$")
    if number then
      local store, key = peers.store(name, jobs[tonumber(number)])
      store:set(key, value)
    end
  end
  -- The driver wipes the memory of a process that has ended, which would slow our next row by an eighth.
  assert(os.execute("sleep 0.3"))
end

---Gives each result its peers' figures. A peer that has no such work gives none, and one that is absent "missing".
---@param results bench.Result[]
function peers.add_figures(results)
  for _, name in ipairs(tables.PEERS) do
    local jobs, unknown = {}, {}
    for _, result in ipairs(results) do
      jobs[result] = takes_part(name, result.peers) and json(result.peers) or nil
      if jobs[result] and peers.is_installed(name) and not Store.get(peers.store(name, jobs[result])) then
        unknown[#unknown + 1] = jobs[result]
      end
    end
    if #unknown > 0 then
      run(name, unknown)
    end
    for result, job in pairs(jobs) do
      local figure = Store.get(peers.store(name, job))
      result[name] = not figure and peers.MISSING or tonumber(figure)
    end
  end
end

return peers
