-- The report's tables, as Markdown, with each row's verdict.
local chart = require("bench.chart")

local tables = {}

local SWEEP_MEAN_TARGET = 2
local PEERS, MISSING = { "cupy", "torch", "jax", "numpy" }, "missing"
tables.PEERS, tables.MISSING = PEERS, MISSING

---@param unit string
---@param ours number
---@param other number
---@return number how many times as fast `ours` is
function tables.speed_ratio(unit, ours, other)
  if other == ours then
    return 1
  end
  return unit:find("/s$") and ours / other or other / ours
end

---A peer that is missing might be the fastest, so the others then give only a bound, `to_others`.
---@param result table
local function add_ratios(result)
  local lacks_peer = false
  result.to_c = result.c and tables.speed_ratio(result.unit, result.ours, result.c)
  for _, peer in ipairs(result.against or PEERS) do
    if result[peer] == MISSING then
      lacks_peer = true
    elseif result[peer] then
      local ratio = tables.speed_ratio(result.unit, result.ours, result[peer])
      result.to_others = math.min(ratio, result.to_others or ratio)
    end
  end
  result.to_peer = not lacks_peer and result.to_others or nil
end

---@param result table
---@return "MISS"|"UNKNOWN"|nil
local function verdict(result)
  local function is_below(ratio, target)
    return ratio and target and ratio < target
  end
  if is_below(result.to_c, result.of_c) or is_below(result.to_others, result.of_peer) then
    return "MISS"
  elseif result.ours > (result.at_most or math.huge) then
    return "MISS"
  elseif result.of_c and not result.to_c or result.of_peer and not result.to_peer then
    return "UNKNOWN"
  end
end

---@param results table[]
---@param name string
---@return table
local function geometric_mean(results, name)
  local mean = { group = results[1].group, name = ("%s, mean of %d"):format(name, #results), unit = results[1].unit }
  for _, field in ipairs({ "ours", "c", "to_c", "to_peer", "to_others", table.unpack(PEERS) }) do
    local sum, missing = 0, nil
    for _, result in ipairs(results) do
      missing = result[field] == MISSING and MISSING or missing
      sum = sum + math.log(tonumber(result[field]) or 0)
    end
    mean[field] = sum > -math.huge and math.exp(sum / #results) or missing
  end
  return mean
end

---@param lines table[]
---@param results table[] of which the worst is added, and any others that miss
---@return table[] lines
local function add_worst(lines, results)
  local sorted = table.move(results, 1, #results, 1, {})
  table.sort(sorted, function(a, b)
    return (a.to_others or a.to_c) < (b.to_others or b.to_c)
  end)
  for i, result in ipairs(sorted) do
    if i == 1 or verdict(result) == "MISS" then
      lines[#lines + 1] = setmetatable({ name = (i == 1 and "worst: " or "") .. result.name }, { __index = result })
    end
  end
  return lines
end

---The sweep as a mean for each kind and side, the means of all, the worst row and any others that miss.
---@param sweep table[]
---@return table[]
local function summarise(sweep)
  local lines, kind, sources, destinations = {}, {}, {}, {}
  for i, result in ipairs(sweep) do
    kind[#kind + 1] = result
    table.insert(result.into_view and destinations or sources, result)
    if not sweep[i + 1] or sweep[i + 1].kind ~= result.kind then
      lines[#lines + 1], kind = geometric_mean(kind, result.kind), {}
    end
  end
  if #sources > 0 then
    lines[#lines + 1] = geometric_mean(sources, "all strided sources")
    lines[#lines].of_peer = SWEEP_MEAN_TARGET
  end
  if #destinations > 0 then
    lines[#lines + 1] = geometric_mean(destinations, "all strided destinations")
  end
  lines[#lines + 1] = geometric_mean(sweep, "all layouts")
  return add_worst(lines, sweep)
end

---@param group table[] its results
---@return table[]
local function lines_of(group)
  if group[1].group == "sweep" then
    return summarise(group)
  elseif group[1].mean_of_peer or group[1].mean_of_c then
    local mean = geometric_mean(group, "all")
    mean.of_peer, mean.of_c = group[1].mean_of_peer, group[1].mean_of_c
    local lines = table.move(group, 1, #group, 1, {})
    lines[#lines + 1] = mean
    return lines
  end
  return group
end

---@param value? number|string
---@return string
local function figure(value)
  return type(value) == "number" and (value >= 100 and "%.0f" or "%.3g"):format(value) or value or ""
end
tables.figure = figure

---@param ratio? number
---@param target? number
---@return string
local function ratio_text(ratio, target)
  local wanted = ratio and target and (" (%.3g)"):format(target) or ""
  return ratio and ("%.3f"):format(ratio):gsub("^(%d*[1-9]%d*%.%d%d)%d", "%1") .. wanted or ""
end

---@param results table[]
---@return string
local function markdown(results)
  local lines = {
    {
      "group",
      "workload",
      "unit",
      "lua-cuda",
      "C",
      "CuPy",
      "PyTorch",
      "JAX",
      "NumPy",
      "× C (target)",
      "× peer (target)",
      "",
    },
  }
  for i, r in ipairs(results) do
    local ours = r.at_most and ("%s (%s)"):format(figure(r.ours), figure(r.at_most)) or figure(r.ours)
    local line = { r.group, r.name:gsub("|", "\\|"), r.unit, ours, figure(r.c) }
    for _, peer in ipairs(PEERS) do
      table.insert(line, figure(r[peer]))
    end
    table.insert(line, ratio_text(r.to_c, r.of_c))
    table.insert(line, ratio_text(r.to_peer, r.of_peer))
    table.insert(line, verdict(r) or "")
    lines[i + 1] = line
  end
  local widths, rule = {}, {}
  for column = 1, #lines[1] do
    for _, line in ipairs(lines) do
      widths[column] = math.max(widths[column] or 3, math.min(utf8.len(line[column]) or 0, 48))
    end
    rule[column] = ("-"):rep(widths[column])
  end
  table.insert(lines, 2, rule)
  for i, line in ipairs(lines) do
    for column, cell in ipairs(line) do
      line[column] = cell .. (" "):rep(widths[column] - utf8.len(cell))
    end
    lines[i] = "| " .. table.concat(line, " | ") .. " |\n"
  end
  return table.concat(lines)
end

---@param path string
---@param text string
local function write(path, text)
  local file <close> = assert(io.open(path, "w"))
  assert(file:write(text))
end

---@param group table[] its results
---@return string
function tables.of_group(group)
  for _, result in ipairs(group) do
    add_ratios(result)
  end
  return markdown(lines_of(group))
end

---Writes report.md, with a table for each group, and chart.svg for the manual.
---@param groups table[][] that `of_group` has seen
---@param folder string
---@param machine string
---@return string summary
---@return boolean met whether every row is known to meet its targets
function tables.publish(groups, folder, machine)
  local all, counts, shown = {}, { MISS = 0, UNKNOWN = 0, MET = 0 }, 0
  local parts = { ("# Benchmarks\n\n%s. bench/README.md explains the groups and the columns.\n"):format(machine) }
  for _, group in ipairs(groups) do
    local lines = lines_of(group)
    for _, line in ipairs(lines) do
      local word = verdict(line) or "MET"
      counts[word], shown = counts[word] + 1, shown + 1
    end
    parts[#parts + 1] = ("## %s\n\n%s"):format(group[1].group, markdown(lines))
    table.move(group, 1, #group, #all + 1, all)
  end
  write(folder .. "/report.md", table.concat(parts, "\n"))
  write(folder .. "/chart.svg", chart(all))
  local summary = "Ratios are of speed, so more is better. Of %d rows, %d miss, and %d are unknown for lack of a peer."
  return summary:format(shown, counts.MISS, counts.UNKNOWN), counts.MET == shown
end

return tables
