-- A bar chart of the whole jobs.
local SERIES = { { "ours", "lua-cuda", "#1b6ac9" }, { "cupy", "CuPy", "#8a939c" }, { "torch", "PyTorch", "#d9822b" } }
local LEFT, FULL, RIGHT, BAR, ROW, TOP = 170, 480, 60, 14, 54, 44

---@param results table[]
---@return string svg
return function(results)
  local parts, jobs, longest = {}, {}, 0
  local function add(format, ...)
    parts[#parts + 1] = format:format(...)
  end
  for _, result in ipairs(results) do
    if result.group == "jobs" then
      jobs[#jobs + 1], longest =
        result, math.max(longest, result.ours, tonumber(result.cupy) or 0, tonumber(result.torch) or 0)
    end
  end
  for i, series in ipairs(SERIES) do
    local x = LEFT + 100 * (i - 1)
    add('<rect x="%d" y="14" width="11" height="11" fill="%s"/>', x, series[3])
    add('<text x="%d" y="24">%s</text>', x + 16, series[2])
  end
  for row, job in ipairs(jobs) do
    local top = TOP + ROW * (row - 1)
    add('<text x="%d" y="%d" text-anchor="end">%s</text>', LEFT - 8, top + 25, job.name)
    for i, series in ipairs(SERIES) do
      local seconds, y = job[series[1]], top + BAR * (i - 1)
      if type(seconds) == "number" then
        local width = FULL * seconds / longest
        add('<rect x="%d" y="%d" width="%.0f" height="%d" fill="%s"/>', LEFT, y, width, BAR - 1, series[3])
        add('<text x="%.0f" y="%d">%.2f s</text>', LEFT + width + 5, y + 11, seconds)
      else
        add('<text x="%d" y="%d">%s is missing</text>', LEFT, y + 11, series[2])
      end
    end
  end
  local bottom = TOP + ROW * #jobs
  add('<text x="%d" y="%d">from the start of the process to the saved result; less is better</text>', LEFT, bottom + 8)
  local frame = '<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d"'
    .. ' font-family="sans-serif" font-size="12">\n'
    .. '<rect width="100%%" height="100%%" fill="white"/>\n%s\n</svg>\n'
  return frame:format(LEFT + FULL + RIGHT, bottom + 20, table.concat(parts, "\n"))
end
