-- A bar chart of the fills and copies, as shares of the driver's rate.
local SERIES = { { "ours", "lua-cuda", "#1b6ac9" }, { "torch", "PyTorch", "#d9822b" }, { "cupy", "CuPy", "#8a939c" } }
local LEFT, FULL, BAR, ROW, TOP = 290, 420, 9, 36, 50

---@param results table[]
---@return string svg
return function(results)
  local parts, y = {}, TOP
  local function add(format, ...)
    parts[#parts + 1] = format:format(...)
  end
  for i, series in ipairs(SERIES) do
    local x = LEFT + 100 * (i - 1)
    add(
      '<rect x="%d" y="14" width="11" height="11" fill="%s"/><text x="%d" y="24">%s</text>',
      x,
      series[3],
      x + 16,
      series[2]
    )
  end
  for _, result in ipairs(results) do
    if result.group == "layouts" then
      add('<text x="%d" y="%d" text-anchor="end">%s</text>', LEFT - 8, y + 18, result.name)
      for i, series in ipairs(SERIES) do
        local width = FULL * (result[series[1]] or 0) / result.c
        add(
          '<rect x="%d" y="%d" width="%.0f" height="%d" fill="%s"/>',
          LEFT,
          y + BAR * (i - 1),
          width,
          BAR - 1,
          series[3]
        )
      end
      add('<text x="%d" y="%d" text-anchor="end">%.0f%%</text>', LEFT + FULL + 62, y + 10, 100 * result.to_c)
      y = y + ROW
    end
  end
  add('<path d="M%d %dV%d" stroke="#222" stroke-dasharray="3"/>', LEFT + FULL, TOP - 6, y)
  add('<text x="%d" y="%d" text-anchor="end">the driver\'s memset or memcpy</text>', LEFT + FULL + 62, y + 14)
  local frame = '<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d"'
    .. ' font-family="sans-serif" font-size="12">\n'
    .. '<rect width="100%%" height="100%%" fill="white"/>\n%s\n</svg>\n'
  return frame:format(LEFT + FULL + 72, y + 26, table.concat(parts, "\n"))
end
