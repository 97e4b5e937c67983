-- cuda.show: chooses how to draw what it is given, and puts that on the output.
local Workspace = require("cuda.arrays.workspace")
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local colors = require("cuda.plots.colors")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local draw_picture = require("cuda.plots.picture")
local dtype = require("cuda.memory.dtype")
local extremes = require("cuda.arrays.extremes")
local plot = require("cuda.plots.plot")
local screen = require("cuda.console.screen")
local temporary = require("cuda.memory.temporary")

local OPTIONS = check.names("width min max colors live")
local WIDEST, FRAME_MS, PAUSE_MS = 1000, 1000 / 30, 1000
local HOME, CLEAR_LINE, CLEAR_BELOW = "\27[H", "\27[K", "\27[J"

local last_frame = -math.huge -- when a live one was drawn

---@param data cuda.Buffer
---@param edges? cuda.Buffer
---@param options table
---@param target cuda.Screen
---@return string[] lines
local function draw(data, edges, options, target)
  local work <close> = Workspace.open():use(data.device)
  local caption, lines = ("%s %s"):format(data.dtype, data.shape), {}
  local last = data.shape[data.ndim]
  local is_colour = data.ndim > 2 and dtype.lanes(data.dtype) == 1 and (last == 3 or last == 4)
  while data.ndim > (is_colour and 3 or 2) and data.size > 0 do
    caption, data = ("%s, slice %d"):format(caption, (#data + 1) // 2), data[(#data + 1) // 2]
  end
  if data.size > 0 and (data.ndim == 1 or edges) then
    local drawn <close> = api.plot(edges, data, { y_range = { options.min, options.max } })
    lines = plot.lines_of(drawn, target)
  elseif data.size > 0 then
    data = work:local_copy(data)
    if core.column_type(data) then
      data = work:keep(api.where(work:keep(data:ismissing()), 0 / 0, work:packed(columns.as(data, nil), "f64")))
    elseif dtype.is_float8(data.dtype) then
      data = work:packed(data, "f16")
    end
    data = is_colour and work:packed(data):join_lanes() or data
    lines = draw_picture(work, data, options, target)
  end
  lines[#lines + 1] = caption
  return lines
end

---A live frame starts at the top of the screen, so whatever the program prints between two cannot displace it. After a
---pause, what is on the screen is first scrolled away, and so stays in the terminal's history.
---@param lines string[]
---@param target cuda.Screen
---@param is_live boolean
local function put(lines, target, is_live)
  if is_live and target.has_colour then
    local room = core.clock() - last_frame > PAUSE_MS and ("\n"):rep(target.rows - 1) or ""
    io.write(room .. HOME .. CLEAR_LINE .. table.concat(lines, "\n" .. CLEAR_LINE) .. "\n" .. CLEAR_BELOW)
  else
    io.write(table.concat(lines, "\n"), "\n")
  end
  if is_live then
    io.flush()
    last_frame = core.clock()
  end
end

---@param data cuda.Buffer|cuda.Array|cuda.Plot
---@param edges? cuda.Buffer|cuda.ShowOptions
---@param options? cuda.ShowOptions
function api.show(data, edges, options)
  if options == nil and core.type(edges) ~= "buffer" then
    edges, options = nil, edges --[[@as table?]]
  end
  options = check.options(options, OPTIONS)
  if core.type(data) == "frame" then
    check.fail("print shows a frame; to draw it, %s", plot.FOR_FRAMES)
  end
  local is_plot = core.type(check.type(data, "what is shown", "buffer", "array", "plot")) == "plot"
  if edges ~= nil and (is_plot or #check.type(edges, "the edges", "buffer") ~= data.shape[1] + 1) then
    check.fail("show takes a second buffer only as the edges of a histogram; cuda.plot(x, y) draws one against another")
  elseif not is_plot and dtype.is_complex(data.dtype) then
    check.fail("complex numbers cannot be drawn; show their :abs(), :angle(), :real() or :imag()")
  elseif is_plot and (options.min or options.max) then
    check.fail("a plot has its scale already; give cuda.plot a y_range")
  end
  extremes.read_bounds(options)
  colors.palette(options.colors)
  local target, is_live = screen.of(io.output()), check.flag(options.live, "live")
  target.columns =
    math.min(options.width == nil and target.columns or check.at_least(options.width, "width", 1), WIDEST)
  core.check_not_recording("draw anything")
  if is_live and core.clock() - last_frame < FRAME_MS then
    return
  elseif is_plot then
    put(plot.lines_of(data --[[@as cuda.Plot]], target), target, is_live)
    return
  end
  temporary.read(data --[[@as cuda.Buffer]], function(buffer)
    put(draw(buffer, edges --[[@as cuda.Buffer?]], options, target), target, is_live)
  end)
end
