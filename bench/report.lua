-- `make bench-report`: measures each row here and in the peers, and fails unless all meet their targets. It prints
-- each group as it ends. A run that was interrupted goes on after its last whole group, if the code is the same.
local Store = require("bench.store")
local measure = require("bench.measure")
local peers = require("bench.peers")
local rows = require("bench.rows")
local tables = require("bench.table")

local FOLDER = os.getenv("BUILD") .. "/bench"
local FIGURES = { "ours", "c", table.unpack(tables.PEERS) }

local finished = Store.open(FOLDER .. "/unfinished-report.tsv")

---@param row bench.Row
---@return string
local function key_of(row)
  return table.concat({ measure.machine(), arg[2], peers.PYTHON, row.group, row.name, row.unit }, "; ")
end

---@param group bench.Row[]
---@return bench.Result[]? results if an earlier run has them all
local function recall(group)
  local results = {}
  for i, row in ipairs(group) do
    local line = finished:get(key_of(row))
    if not line then
      return nil
    end
    results[i] = setmetatable({}, { __index = row })
    for field, value in line:gmatch("(%a+)=(%S+)") do
      results[i][field] = tonumber(value) or value
    end
  end
  return results
end

---@param group bench.Row[]
---@return bench.Result[]
local function measure_group(group)
  local results = {}
  for i, row in ipairs(group) do
    results[i] = rows.run(row)
    print(("%s: %s: %s %s"):format(row.group, row.name, tables.figure(results[i].ours), row.unit))
  end
  peers.add_figures(results)
  for i, result in ipairs(results) do
    rows.remove_files(result)
    local fields = {}
    for _, field in ipairs(FIGURES) do
      fields[#fields + 1] = result[field] and field .. "=" .. result[field]
    end
    finished:set(key_of(group[i]), table.concat(fields, " "))
  end
  return results
end

io.stdout:setvbuf("line")
print(measure.machine() .. "\n")
local wanted, groups, group = rows.select(arg[1]), {}, {}
for i, row in ipairs(wanted) do
  group[#group + 1] = row
  if (wanted[i + 1] or {}).group ~= row.group then
    groups[#groups + 1], group = recall(group) or measure_group(group), {}
    print("\n" .. tables.of_group(groups[#groups]))
  end
end
local verdict, met = tables.publish(groups, FOLDER, measure.machine())
finished:remove()
print(verdict)
os.exit(met, true)
