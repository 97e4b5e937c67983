-- Places a plot's title, legend, axes, ticks and marks on a canvas, which is a terminal's or a file's.
--
-- From the top come the title, the legend, the label of y, the box of the marks, the ticks of x and its label. No text
-- is turned, since a terminal cannot do that. Positions are from the top left, in pixels or in a terminal's dots.
local colors = require("cuda.plots.colors")
local levels_of = require("cuda.plots.levels")
local paths = require("cuda.plots.paths")
local text = require("cuda.support.text")
local ticks = require("cuda.plots.ticks")

---@alias cuda.Box {left: number, top: number, width: number, height: number}
---@alias cuda.Pen {number: integer, colour: string, is_alone: boolean} a series, with the bytes of its colour

---@class cuda.Canvas
---@field width integer
---@field height integer
---@field letter integer the width of a usual one
---@field line integer the height of one of text
---@field margin integer
---@field tick integer the room between the box and its labels
---@field grain integer the side of a cell of a cloud of points
---@field sparse_grain integer the same where they fall in few cells, as whole numbers do
---@field measure fun(self: cuda.Canvas, words: string, is_title?: boolean): number
---@field text fun(self: cuda.Canvas, words: string, left: number, top: number, is_title?: boolean)
---@field axes fun(self: cuda.Canvas, box: cuda.Box, xs: number[], ys: number[])
---@field lines fun(self: cuda.Canvas, pen: cuda.Pen, lines: number[][]) each is x, y, x, y and so on
---@field points fun(self: cuda.Canvas, pen: cuda.Pen, points: number[]) likewise
---@field bars fun(self: cuda.Canvas, pen: cuda.Pen, bars: cuda.Box[])
---@field levels fun(self: cuda.Canvas, pen: cuda.Pen, box: cuda.Box, levels: cuda.Levels, palette?: string)

-- Tableau's ten, as in matplotlib.
local PENS = { 0x1f77b4, 0xff7f0e, 0x2ca02c, 0xd62728, 0x9467bd, 0x8c564b, 0xe377c2, 0x7f7f7f, 0xbcbd22, 0x17becf }
local SAMPLE_LETTERS, KEY_LETTERS, SHORTEST_CATEGORY, MOST_LABEL_ROWS = 2, 9, 8, 3
local MOST_STEPS_UP = 9
local DARKEST_LEVEL, LIGHTEST_LEVEL = 56, 232 -- The ends of viridis hardly show on a black terminal, or on paper.
local MOST_SPARSE_CELLS = 4096

local layout = { MOST_SERIES = #PENS }

---@param canvas cuda.Canvas
---@param words string
---@param room number
---@param is_title? boolean
---@return string
local function fit(canvas, words, room, is_title)
  return text.fit(text.printable(words), room, function(part)
    return canvas:measure(part, is_title)
  end)
end

---@param canvas cuda.Canvas
---@param words string
---@param centre number
---@param top number
---@param is_title? boolean
local function centred(canvas, words, centre, top, is_title)
  words = fit(canvas, words, canvas.width - 2 * canvas.margin, is_title)
  local width = canvas:measure(words, is_title)
  local left = math.min(math.max(centre - width / 2, canvas.margin), canvas.width - canvas.margin - width)
  canvas:text(words, left, top, is_title)
end

---@param plot cuda.PlotState
---@param number integer
---@return cuda.Pen
local function pen_of(plot, number)
  return { number = number, colour = (">I3"):pack(PENS[number]), is_alone = #plot.marks == 1 }
end

---@param canvas cuda.Canvas
---@param plot cuda.PlotState
---@param top number
---@return number bottom
local function draw_legend(canvas, plot, top)
  local left, sample = canvas.margin, SAMPLE_LETTERS * canvas.letter
  for number, name in ipairs(plot.names) do
    name = fit(canvas, name, canvas.width - 2 * canvas.margin - sample - canvas.letter)
    local width = sample + canvas.letter + canvas:measure(name)
    if left > canvas.margin and left + width > canvas.width - canvas.margin then
      left, top = canvas.margin, top + canvas.line
    end
    local swatch = { left = left, top = top + canvas.line / 4, width = sample, height = canvas.line / 2 }
    canvas:bars(pen_of(plot, number), { swatch })
    canvas:text(name, left + sample + canvas.letter, top)
    left = left + width + 2 * canvas.letter
  end
  return plot.names[1] and top + canvas.line or top
end

---The colours of a lone cloud, and the counts that they stand for.
---@param canvas cuda.Canvas
---@param pen cuda.Pen
---@param right number
---@param top number
---@param most integer
---@param palette string
local function draw_key(canvas, pen, right, top, most, palette)
  local label, width, ramp = most .. " points", KEY_LETTERS * canvas.letter, {}
  for i = 1, width do
    ramp[i] = 1 + (i - 1) * 254 // (width - 1)
  end
  local left = right - canvas:measure(label) - canvas.letter - width
  canvas:text("1", left - canvas.letter - canvas:measure("1"), top)
  local box = { left = left, top = top + canvas.line // 4, width = width, height = canvas.line // 2 }
  canvas:levels(pen, box, { bytes = string.char(table.unpack(ramp)), width = width, height = 1 }, palette)
  canvas:text(label, left + width + canvas.letter, top)
end

---Whether the labels clear each other, when they take turns in so many rows and stay on the canvas.
---@param canvas cuda.Canvas
---@param axis cuda.PlotAxis
---@param found cuda.Tick[]
---@param box cuda.Box
---@param rows integer
---@return boolean
local function have_room(canvas, axis, found, box, rows)
  local ends = {}
  for i, tick in ipairs(found) do
    local width = canvas:measure(tick.label)
    local left = box.left + axis:share(tick.value) * box.width - width / 2
    left = math.min(math.max(left, canvas.margin), canvas.width - canvas.margin - width)
    if i > rows and left < ends[i - rows] + (axis.kind == "text" and 1 or 2) * canvas.letter then
      return false
    end
    ends[i] = left + width
  end
  return true
end

---Numbers and dates become fewer until they fit. Categories first take more rows, and are then cut short.
---@param canvas cuda.Canvas
---@param axis cuda.PlotAxis
---@param box cuda.Box
---@return cuda.Tick[]
---@return integer rows
local function ticks_across(canvas, axis, box)
  local count = math.max(math.floor(box.width / (SHORTEST_CATEGORY * canvas.letter)), 1)
  if axis.kind ~= "text" then
    local found = ticks.choose(axis, math.min(count, 12))
    while count > 1 and not have_room(canvas, axis, found, box, 1) do
      count = math.min(count, 12) - 1
      found = ticks.choose(axis, count)
    end
    return have_room(canvas, axis, found, box, 1) and found or { found[1] }, 1
  end
  local found = ticks.choose(axis, count * MOST_LABEL_ROWS)
  for _, tick in ipairs(found) do
    tick.label = fit(canvas, tick.label, box.width)
  end
  for rows = 1, MOST_LABEL_ROWS do
    if have_room(canvas, axis, found, box, rows) then
      return found, rows
    end
  end
  local room = box.width
  while room > canvas.letter and not have_room(canvas, axis, found, box, MOST_LABEL_ROWS) do
    room = room * 0.9
    for _, tick in ipairs(found) do
      tick.label = fit(canvas, tick.label, room)
    end
  end
  return found, MOST_LABEL_ROWS
end

---@param canvas cuda.Canvas
---@param axis cuda.PlotAxis
---@param height number
---@return cuda.Tick[]
---@return number width of their labels
local function ticks_up(canvas, axis, height)
  local rows, width = math.max(height // canvas.line, 1), 0
  local count = math.floor(axis.kind == "text" and rows or math.min(math.max(rows // 2, 3), MOST_STEPS_UP))
  local found = ticks.choose(axis, count)
  -- One tick gives no scale, so a short axis takes finer steps.
  while #found < 2 and count < math.min(rows, MOST_STEPS_UP) do
    count = count + 1
    found = ticks.choose(axis, count)
  end
  for _, tick in ipairs(found) do
    tick.label = fit(canvas, tick.label, canvas.width / (axis.kind == "text" and 3 or 2))
    width = math.max(width, canvas:measure(tick.label))
  end
  return found, math.ceil(width)
end

---@param canvas cuda.Canvas
---@param plot cuda.PlotState
---@param top number
---@return cuda.Box
local function draw_axes(canvas, plot, top)
  local across, up, box = plot.across, plot.up, { top = top }
  local bottom = canvas.height - canvas.margin - canvas.tick - (across.label and canvas.line or 0)
  local found_up, found_across, rows
  -- The room for each axis's labels follows from the other's. Those across take one row, until they are known.
  for _ = 1, across.kind == "text" and 2 or 1 do
    local width
    found_up, width = ticks_up(canvas, up, bottom - top - (rows or 1) * canvas.line)
    box.left = canvas.margin + width + canvas.tick
    box.width = math.max(canvas.width - canvas.margin - box.left, canvas.letter)
    found_across, rows = ticks_across(canvas, across, box)
  end
  box.height = math.max(bottom - top - rows * canvas.line, canvas.line)
  local xs, ys, below = {}, {}, top + box.height + canvas.tick
  for i, tick in ipairs(found_across) do
    xs[i] = paths.place(box.left, box.width, across:share(tick.value))
    centred(canvas, tick.label, xs[i], below + (i - 1) % rows * canvas.line)
  end
  for i, tick in ipairs(found_up) do
    ys[i] = paths.place(top, box.height, 1 - up:share(tick.value))
    canvas:text(tick.label, box.left - canvas.tick - canvas:measure(tick.label), ys[i] - canvas.line / 2)
  end
  if across.label then
    centred(canvas, across.label, box.left + box.width / 2, below + rows * canvas.line)
  end
  canvas:axes(box, xs, ys)
  return box
end

---@param canvas cuda.Canvas
---@param plot cuda.PlotState
---@param series cuda.Marks
---@param box cuda.Box
---@return cuda.Levels
local function levels_for(canvas, plot, series, box)
  local function in_cells_of(grain)
    return levels_of(series.totals, math.ceil(box.width / grain), math.ceil(box.height / grain))
  end
  if plot.kind ~= "points" then
    return in_cells_of(1)
  end
  local levels = in_cells_of(canvas.grain)
  local is_sparse = levels.filled <= MOST_SPARSE_CELLS and canvas.sparse_grain > canvas.grain
  return is_sparse and in_cells_of(canvas.sparse_grain) or levels
end

---@param canvas cuda.Canvas
---@param plot cuda.PlotState
function layout.draw(canvas, plot)
  local top, has_key = canvas.margin, plot.kind == "points" and #plot.marks == 1 and plot.marks[1].totals ~= nil
  if plot.title then
    centred(canvas, plot.title, canvas.width / 2, top, true)
    top = top + canvas.line + canvas.margin // 2
  end
  top = draw_legend(canvas, plot, top)
  local key_top = top
  if plot.up.label then
    canvas:text(fit(canvas, plot.up.label, canvas.width / (has_key and 2 or 1) - 2 * canvas.margin), canvas.margin, top)
  end
  local box = draw_axes(canvas, plot, top + ((plot.up.label or has_key) and canvas.line or 0) + canvas.margin // 2)
  for number, series in ipairs(plot.marks) do
    local pen = pen_of(plot, number)
    if series.totals then
      local levels = levels_for(canvas, plot, series, box)
      local palette = has_key and colors.palette("viridis"):sub(4 * DARKEST_LEVEL + 1, 4 * LIGHTEST_LEVEL) or nil
      if palette and levels.most > 1 then
        draw_key(canvas, pen, box.left + box.width, key_top, levels.most, palette)
      end
      canvas:levels(pen, box, levels, palette)
    elseif series.bars then
      canvas:bars(pen, paths.bars(series, box))
    elseif plot.kind == "points" then
      canvas:points(pen, paths.points(series, box))
    else
      canvas:lines(pen, paths.lines(series, box))
    end
  end
end

return layout
