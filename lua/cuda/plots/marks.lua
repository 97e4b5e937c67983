-- Turns a plot's values into marks: lines, points, bars and grids, in shares of the axes.
--
-- A few values become marks one by one. Many are reduced on the device, once, and more finely than they will be drawn,
-- so a plot needs neither its data nor a copy afterwards. A line that keeps its direction, and bars, are reduced to
-- columns. Points, and a line that turns back, are reduced to a grid, which is kept as a summed-area table.
local api = require("cuda.support.api")
local counting = require("cuda.arrays.counting")
local extremes = require("cuda.arrays.extremes")
local registry = require("cuda.arrays.registry")
local templates = require("cuda.kernels.templates")

---@class cuda.PlotData
---@field kind "line"|"points"|"bars"
---@field across cuda.PlotAxis
---@field up cuda.PlotAxis
---@field x? cuda.Buffer nil for the positions from 1
---@field edges? cuda.Buffer of bars, of which `x` is all but the last
---@field ys cuda.Buffer[]
---@field count integer

---One series, which has `xs` and `ys`, or `bars`, or `totals`.
---@class cuda.Marks
---@field xs? number[]
---@field ys? number[] NaN is a gap
---@field bars? number[][] left, right, bottom and top
---@field totals? cuda.Buffer of the grid's cells above and left of each corner

local marks = {}

local KERNELS = templates.declare("plot.h", { trace_columns = {}, place_points = {}, draw_segments = {} })
local MOST_SINGLE, COLUMNS, SIDE, RUN, WARP, WORD = 4096, 4096, 2048, 64, 32, 32
local GPU_PIECE, CPU_PIECE = 1 << 24, 1 << 18 -- The second fits a cache.
local MARGIN, BAR_WIDTH, LOG_BAR_FOOT = 0.03, 0.8, 0.5

templates.ready_made(KERNELS, templates.each_once(KERNELS))
registry.add_kernels(KERNELS)

---Calls `use` with the doubles of each piece.
---@param work cuda.Workspace
---@param data cuda.PlotData
---@param y cuda.Buffer
---@param overlap integer 1 if each piece is also to have the first point of the next
---@param use fun(inner: cuda.Workspace, xs: cuda.Buffer, ys: cuda.Buffer, first: integer)
---@param starts_small? boolean the first pieces are smaller, for work that gains from what has been done
local function each_piece(work, data, y, overlap, use, starts_small)
  local largest = work.device.kind == "gpu" and GPU_PIECE or CPU_PIECE
  local first, size = 1, starts_small and largest // 16 or largest
  while first <= data.count do
    local inner <close> = work:inner()
    local last = math.min(first + size - 1 + overlap, data.count)
    use(inner, data.across:read(inner, data.x, first, last), data.up:read(inner, y, first, last), first)
    first, size = first + size, math.min(2 * size, largest)
  end
end

---@param work cuda.Workspace
---@param data cuda.PlotData
---@return number[] ends the least and the greatest x, and the same of the y that are within any range of x
local function find_ends(work, data)
  local found, ends, across = {}, { math.huge, -math.huge, math.huge, -math.huge }, data.across
  for _, y in ipairs(data.ys) do
    each_piece(work, data, y, 0, function(inner, xs, ys, first)
      if across:is_limited() then
        local rights = data.edges and across:read(inner, data.edges, first + 1, first + #xs) or xs
        local is_outside = inner:keep(inner:keep(rights:lt(across.given_low)) | inner:keep(xs:gt(across.given_high)))
        ys = inner:keep(api.where(is_outside, 0 / 0, ys))
      end
      local pair = work:temporary({ 2, 1 }, "c128")
      extremes.finite(pair[1], xs)
      extremes.finite(pair[2], ys)
      found[#found + 1] = pair
    end)
  end
  for _, pair in ipairs(found) do
    local values = pair:reshape(-1):view("f64"):totable()
    for i, value in ipairs(values) do
      ends[i] = (i % 2 == 1 and math.min or math.max)(ends[i], value)
    end
  end
  return ends
end

---@param work cuda.Workspace
---@param axis cuda.PlotAxis
---@param buffer? cuda.Buffer
---@param count integer
---@return number[]
local function download(work, axis, buffer, count)
  return count == 0 and {} or axis:read(work, buffer, 1, count):totable()
end

---@param work cuda.Workspace
---@param data cuda.PlotData
---@return number distance the least between two bars, or 0 if they are too many to have a width
local function bar_spacing(work, data)
  if data.count > MOST_SINGLE then
    return data.across.kind == "text" and 1 or 0
  end
  local xs, least = {}, math.huge
  for _, x in ipairs(download(work, data.across, data.x, data.count)) do
    xs[#xs + 1] = x - x == 0 and x or nil
  end
  table.sort(xs)
  for i = 2, #xs do
    least = xs[i] > xs[i - 1] and math.min(least, xs[i] - xs[i - 1]) or least
  end
  return least < math.huge and least or 1
end

---@param work cuda.Workspace
---@param data cuda.PlotData with edges
---@return number
local function last_edge(work, data)
  return data.across:read(work, data.edges, data.count + 1, data.count + 1)[1]
end

---@param work cuda.Workspace
---@param data cuda.PlotData
---@param spacing number of bars
local function fit_axes(work, data, spacing)
  local left, right, bottom, top = table.unpack(find_ends(work, data))
  local side_margin, bottom_margin, top_margin = data.kind == "points" and MARGIN or 0, MARGIN, MARGIN
  if data.edges and data.count > 0 then
    right = math.max(right, last_edge(work, data))
  elseif data.across.kind == "text" then
    left, right, side_margin = left - 0.5, right + 0.5, 0
  else
    left, right = left - spacing / 2, right + spacing / 2
  end
  if data.up.kind == "text" then
    bottom, top, bottom_margin, top_margin = bottom - 0.5, top + 0.5, 0, 0
  elseif data.kind == "bars" and (data.up.is_log or data.up.kind == "time") then
    bottom = bottom - (data.up.is_log and LOG_BAR_FOOT or 0)
  elseif data.kind == "bars" and bottom <= top then
    bottom_margin, top_margin = bottom < 0 and MARGIN or 0, top > 0 and MARGIN or 0
    bottom, top = math.min(bottom, 0), math.max(top, 0)
  end
  data.across:fit(left, right, { side_margin, side_margin })
  data.up:fit(bottom, top, { bottom_margin, top_margin })
end

---@param data cuda.PlotData
---@return number share at which bars start
local function baseline_of(data)
  return (data.up.is_log or data.up.kind == "time") and 0 or data.up:share(0)
end

---@param work cuda.Workspace
---@param data cuda.PlotData
---@param number integer of the series
---@param spacing number
---@return cuda.Marks
local function one_by_one(work, data, number, spacing)
  local across, baseline, bars = data.across, baseline_of(data), {}
  local xs = download(work, across, data.edges or data.x, data.count + (data.edges and 1 or 0))
  local ys = download(work, data.up, data.ys[number], data.count)
  for i = 1, data.count do
    ys[i] = data.up:share(ys[i])
    if data.kind == "bars" then
      local reach = spacing * BAR_WIDTH / 2
      local left, right = across:share(xs[i] - reach), across:share(data.edges and xs[i + 1] or xs[i] + reach)
      left = data.edges and xs[i] == -math.huge and math.min(0, right) or left
      local width = (right - left) / #data.ys
      left = left + (number - 1) * width
      local bar = { left, left + width, math.min(baseline, ys[i]), math.max(baseline, ys[i]) }
      bars[#bars + 1] = ys[i] == ys[i] and left == left and bar or nil
    else
      xs[i] = across:share(xs[i])
    end
  end
  return data.kind == "bars" and { bars = bars } or { xs = xs, ys = ys }
end

---@param work cuda.Workspace
---@param data cuda.PlotData
---@param y cuda.Buffer
---@return number[][] columns each a PlotColumn of kernels/runtime/plot.h
---@return boolean goes_left
---@return boolean goes_right
local function trace_columns(work, data, y)
  local NAN = 0 / 0
  local empty = work:operand({ NAN, NAN, NAN, NAN, math.huge, -math.huge }, "a column", "f64")
  local traced, moves = work:temporary({ COLUMNS + 2, 6 }, "f64"):copy(empty), work:zeros(2, "i32")
  local across, up = data.across:pack(), data.up:pack()
  each_piece(work, data, y, 1, function(inner, xs, ys, first)
    local threads = ((#xs - 1) // (WARP * RUN) + 1) * WARP
    inner:launch(KERNELS.trace_columns(), threads, traced, moves, xs, ys, #xs, first == 1, across, up, COLUMNS, RUN)
  end)
  return traced:totable(), moves[1] ~= 0, moves[2] ~= 0
end

---@param traced number[][]
---@param goes_left boolean
---@return cuda.Marks
local function line_of_columns(traced, goes_left)
  local xs, ys, count = {}, {}, 0
  local function add(x, y)
    count = count + 1
    xs[count], ys[count] = x, y
  end
  for at = 1, #traced do
    local first_x, first_y, last_x, last_y, least, greatest = table.unpack(traced[goes_left and #traced + 1 - at or at])
    if first_x == first_x or last_x == last_x then
      add(first_x, first_y)
      if least <= greatest and at > 1 and at < #traced then
        local middle, falls = (first_x + last_x) / 2, first_y > last_y
        add(middle, falls and greatest or least)
        add(middle, falls and least or greatest)
      end
      add(last_x, last_y)
    end
  end
  return { xs = xs, ys = ys }
end

---@param work cuda.Workspace
---@param traced number[][]
---@param data cuda.PlotData
---@param number integer of the series
---@return cuda.Marks
local function bars_of_columns(work, traced, data, number)
  local baseline, bars, across = baseline_of(data), {}, data.across
  local next_left = data.edges and across:share(last_edge(work, data)) or 1
  local width = across.kind == "text" and BAR_WIDTH / (across.high - across.low) or 0
  for at = #traced, 1, -1 do
    local first_x, _, _, last_y, least, greatest = table.unpack(traced[at])
    if at == 1 and data.edges and last_y == last_y then -- This bar starts outside, and may reach inside.
      bars[#bars + 1] = { -1, next_left, math.min(baseline, last_y), math.max(baseline, last_y) }
    elseif least <= greatest and at > 1 and at < #traced then
      local left, right = (at - 1.5) / COLUMNS + width * ((number - 1) / #data.ys - 0.5), next_left
      if not data.edges then
        right = left + width / #data.ys
      end
      bars[#bars + 1] = { left, right, math.min(baseline, least), math.max(baseline, greatest) }
    end
    next_left = first_x == first_x and first_x or next_left
  end
  return { bars = bars }
end

---@param work cuda.Workspace
---@param grid cuda.Buffer
---@return cuda.Buffer totals new: of the cells before each corner on both axes
local function summed_areas(work, grid)
  return work:keep(grid:cumsum(1, { initial = true, dtype = "i64" })):cumsum(2, { initial = true })
end

---@param work cuda.Workspace
---@param data cuda.PlotData
---@param y cuda.Buffer
---@return cuda.Buffer grid with 1 in each cell that the line crosses
local function cross_cells(work, data, y)
  local words, across, up = work:zeros({ SIDE, SIDE // WORD, 1 }, "u32"), data.across:pack(), data.up:pack()
  local squares = words:reshape({ SIDE // WORD, WORD, SIDE // WORD })
  local function draw(inner, xs, ys)
    local is_unfilled = inner:keep(inner:keep(squares:min(2)):ne((1 << WORD) - 1))
    local unfilled = inner:keep(summed_areas(inner, is_unfilled))
    inner:launch(KERNELS.draw_segments(), #xs, words, unfilled, xs, ys, #xs, across, up, SIDE)
  end
  each_piece(work, data, y, 1, draw, true)
  local shifts = work:keep(api.arange(0, WORD - 1, "u32", { device = work.device }))
  return work:keep(work:keep(words >> shifts) & 1):reshape({ SIDE, SIDE }):transpose()
end

---@param work cuda.Workspace
---@param data cuda.PlotData
---@param y cuda.Buffer
---@return cuda.Buffer grid of the number of points in each cell
local function count_points(work, data, y)
  local grid, across, up = work:zeros(SIDE * SIDE, "i64"), data.across:pack(), data.up:pack()
  each_piece(work, data, y, 0, function(inner, xs, ys)
    local cells = inner:temporary(#xs, "i32")
    inner:launch(KERNELS.place_points(), #xs, cells, xs, ys, #xs, across, up, SIDE)
    counting.count(inner, counting.of_labels(inner, cells, #grid), grid)
  end)
  return grid:reshape({ SIDE, SIDE })
end

---Fits the axes, and fills a list with the marks of each series.
---@param work cuda.Workspace
---@param data cuda.PlotData
---@param made cuda.Marks[]
function marks.make(work, data, made)
  local spacing = data.kind == "bars" and not data.edges and bar_spacing(work, data) or 0
  fit_axes(work, data, spacing)
  for number, y in ipairs(data.ys) do
    local inner <close> = work:inner()
    if data.count <= MOST_SINGLE then
      made[number] = one_by_one(inner, data, number, spacing)
    elseif data.kind == "points" then
      made[number] = { totals = summed_areas(inner, count_points(inner, data, y)) }
    else
      local traced, goes_left, goes_right = trace_columns(inner, data, y)
      if data.kind == "bars" then
        made[number] = bars_of_columns(inner, traced, data, number)
      elseif goes_left and goes_right then
        made[number] = { totals = summed_areas(inner, cross_cells(inner, data, y)) }
      else
        made[number] = line_of_columns(traced, goes_left)
      end
    end
  end
end

return marks
