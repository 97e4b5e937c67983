-- All the rows of the benchmarks, and the running of one.
local cuda = require("cuda")

local rows = {}

---@class bench.Row
---@field group string
---@field name string
---@field unit string a rate if it ends in "/s", and else a cost
---@field of_c? number the least speed wanted, as a multiple of the C column's
---@field of_peer? number the same, of the fastest peer's
---@field against? string[] the peers that the target is held against, if not all
---@field mean_of_peer? number the same, for the geometric mean of its group
---@field mean_of_c? number likewise, of the C column
---@field at_most? number a budget of our own, which gives no ratio
---@field on_cpu? boolean runs on the CPU device
---@field anywhere? boolean needs no GPU
---@field run fun(): bench.Result

---@class bench.Result
---@field ours number
---@field c? number
---@field peers? table the job for bench/peers.py

local GROUP_FILES = {
  "jobs",
  "first_use",
  "layouts",
  "sweep",
  "transfers",
  "calls",
  "kernels",
  "checks",
  "profiler",
  "plots",
  "embedding",
  "world",
  "operations",
  "expressions",
  "fusion",
  "algorithms",
  "helpers",
  "numerics",
  "arithmetic",
  "files",
  "formats",
  "csv",
  "growth",
  "frames",
  "joins",
  "queries",
  "strings",
  "tables",
  "footprint",
}

---@param row bench.Row
---@param words string
---@param groups table<string, boolean>
---@return boolean
local function is_wanted(row, words, groups)
  local wanted, restricted = false, false
  for sign, word in words:gmatch("(%-?)([^,]+)") do
    local matches = row.group == word or not groups[word] and row.name:find(word, 1, true) ~= nil
    if sign == "-" and matches then
      return false
    end
    wanted, restricted = wanted or matches, restricted or sign == ""
  end
  return wanted or not restricted
end

---The rows that can run on the current device.
---@param words? string groups, or parts of rows' names, with commas between; "-name" leaves one out
---@return bench.Row[]
function rows.select(words)
  local all, groups, chosen, device = {}, {}, {}, cuda.device()
  for _, file in ipairs(GROUP_FILES) do
    for _, row in ipairs((require("bench.groups." .. file))) do
      all[#all + 1], groups[row.group] = row, true
    end
  end
  for _, row in ipairs(all) do
    if is_wanted(row, words or "", groups) and (device.kind == "gpu" or row.on_cpu or row.anywhere) then
      chosen[#chosen + 1] = row
    end
  end
  assert(#chosen > 0, "no row of that name runs on " .. device.description)
  return chosen
end

---It raises if the row's result is wrong.
---@param row bench.Row
---@return bench.Result result which has the row's fields too
function rows.run(row)
  local device = row.on_cpu and cuda.device("cpu") or cuda.device()
  cuda.set_tuning("always") -- Rows that measure first use start processes of their own.
  local succeeded, result = pcall(device.with, device, row.run)
  assert(succeeded, row.name .. ": " .. tostring(result))
  collectgarbage()
  return setmetatable(result, { __index = row })
end

---A row leaves its files for the peers to read.
---@param result bench.Result
function rows.remove_files(result)
  for _, path in ipairs(result.peers and (result.peers.paths or { result.peers.path }) or {}) do
    os.remove(path)
  end
end

return rows
