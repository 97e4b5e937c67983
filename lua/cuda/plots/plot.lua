-- cuda.plot: reads its arguments, and prints and saves what it gives.
local Axis = require("cuda.plots.axis")
local FileCanvas = require("cuda.plots.file_canvas")
local TerminalCanvas = require("cuda.plots.terminal_canvas")
local Workspace = require("cuda.arrays.workspace")
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local frames = require("cuda.tables.frame")
local layout = require("cuda.plots.layout")
local marks = require("cuda.plots.marks")
local output = require("cuda.files.output")
local screen = require("cuda.console.screen")
local text = require("cuda.support.text")

---@class cuda.PlotState
---@field kind "line"|"points"|"bars"
---@field title? string
---@field names string[] of the series, or none
---@field across cuda.PlotAxis
---@field up cuda.PlotAxis
---@field marks cuda.Marks[]
---@field count integer of the values in each series

local plot = { FOR_FRAMES = 'choose columns, as in cuda.plot(t.a, t.b) or cuda.plot(t.a, t[{ "b", "c" }])' }

local OPTIONS = check.names("kind title x_label y_label log_x log_y x_range y_range")
local KINDS, FORMATS, SAVE_OPTIONS = check.names("line points bars"), check.names("png svg pdf"), check.names("size")
local FOR_PICTURES = "cuda.show draws a matrix or a picture"
local SIZE, SHORTEST_SIDE, LONGEST_SIDE = { 500, 800 }, 100, 16384
local TALLEST, LOWEST = 20, 8 -- rows of a terminal

local state_of = class.owns("plot", function(state)
  for _, series in ipairs(state.marks) do
    local _ <close> = series.totals
  end
  local _ <close> = state.across and state.across.categories
  local _ <close> = state.up and state.up.categories
end)

---A table of options has no buffer, and no list but its ranges.
---@param given any
---@return boolean
local function are_options(given)
  if type(given) ~= "table" then
    return false
  end
  for name, value in next, given do
    if type(name) ~= "string" or core.type(value) == "buffer" then
      return false
    elseif OPTIONS[name] or type(value) ~= "table" then
      return true
    end
  end
  return next(given) == nil
end

---`histogram` gives its counts before its edges.
---@param first any
---@param second any
---@return boolean
local function are_counts_and_edges(first, second)
  if core.type(first) ~= "buffer" or core.type(second) ~= "buffer" then
    return false
  end
  return first.dtype == "i64" and dtype.is_float(second.dtype) and second.ndim == 1 and #second == #first + 1
end

---@param work cuda.Workspace
---@param given any
---@param what string
---@return cuda.Buffer
local function read_values(work, given, what)
  if type(check.type(given, what, "buffer", "table")) == "table" then
    local first = given[1]
    return work:keep(api.from(given, type(first) ~= "string" and "f64" or nil))
  elseif dtype.is_complex(given.dtype) then
    check.fail("complex numbers cannot be drawn; take their :abs(), :angle(), :real() or :imag()")
  end
  return given
end

---@param count integer
---@param advice string
local function check_series(count, advice)
  if count > layout.MOST_SERIES then
    check.fail("%d series are past the limit of %d; %s", count, layout.MOST_SERIES, advice)
  elseif count == 0 then
    check.fail("there is no series to draw")
  end
end

---@param work cuda.Workspace
---@param given any
---@return cuda.Buffer[] series
---@return string[] names
local function read_series(work, given)
  local ys, names = {}, {}
  if core.type(given) == "frame" or type(given) == "table" and type(next(given)) == "string" then
    if core.type(given) == "frame" then
      local state = frames.state_of(given)
      names, given = table.move(state.names, 1, #state.names, 1, {}), state.buffers
    else
      for name in next, given do
        names[#names + 1] = check.type(name, "the name of a series", "string")
      end
      table.sort(names)
    end
    check_series(#names, plot.FOR_FRAMES)
    for i, name in ipairs(names) do
      ys[i] = read_values(work, given[name], ("the series '%s'"):format(name))
    end
    return ys, names
  end
  local y = read_values(work, given, "y")
  y = dtype.lanes(y.dtype) > 1 and y:split_lanes() or y
  if y.ndim ~= 2 then
    return { y }, names
  end
  check_series(y.shape[2], FOR_PICTURES)
  for i = 1, y.shape[2] do
    ys[i], names[i] = y:slice({}, i), y.shape[2] > 1 and tostring(i) or nil
  end
  return ys, names
end

---@param buffer cuda.Buffer
---@param what string
local function check_flat(buffer, what)
  if buffer.ndim > 1 or dtype.lanes(buffer.dtype) > 1 then
    check.fail(
      "%s must be a list of numbers, times or text, not %s %s; %s",
      what,
      buffer.dtype,
      buffer.shape,
      FOR_PICTURES
    )
  end
end

---@param ys cuda.Buffer[]
---@return "number"|"whole"|"time"|"text" kind which they share
local function kind_of_series(ys)
  local kind = Axis.kind_of(ys[1])
  for _, y in ipairs(ys) do
    check_flat(y, "a series")
    local own = Axis.kind_of(y)
    if #y ~= #ys[1] then
      check.fail("one series has %d values, and another has %d", #ys[1], #y)
    elseif own == "text" and #ys > 1 or (own == "time") ~= (kind == "time") then
      check.fail(
        "%s cannot share the axis of y with other series; choose the series to draw",
        own == "text" and own or "times"
      )
    end
    kind = own == "number" and own or kind
  end
  return kind
end

---@param work cuda.Workspace
---@param x cuda.Buffer
---@param count integer of the values of y
---@return boolean whether x is a histogram's edges
local function check_lengths(work, x, count)
  check_flat(x, "x")
  if #x == count + 1 and Axis.kind_of(x) ~= "text" and core.column_type(x) ~= columns.NULLABLE then
    x = work:local_copy(x)
    if count == 0 or work:keep(x:slice({ 2, -1 }):ge(x:slice({ 1, -2 }))):all() then
      return true
    end
  end
  if #x ~= count then
    local advice = #x == count - 1 and "; a histogram's edges come first, as in cuda.plot(edges, counts)" or ""
    check.fail("x has %d values, and y has %d%s", #x, count, advice)
  end
  return false
end

---@param state cuda.PlotState
---@param x any nil for the positions from 1
---@param y any
---@param options table
local function reduce(state, x, y, options)
  local work <close> = Workspace.open()
  local ys, names = read_series(work, y)
  local up_kind, count = kind_of_series(ys), #ys[1]
  work:use(ys[1].device)
  x = x ~= nil and read_values(work, x, "x") or nil
  local has_edges = x and check_lengths(work, x, count)
  state.kind = check.choice(options.kind == nil and (has_edges and "bars" or "line") or options.kind, "kind", KINDS)
  state.across, state.up = Axis.new("x", Axis.kind_of(x), options), Axis.new("y", up_kind, options)
  state.names, state.count = names, count
  if up_kind == "text" and state.kind == "bars" then
    check.fail("the heights of bars cannot be text; give the text first, as x")
  elseif up_kind == "text" then
    ys[1] = state.up:number_categories(work, ys[1])
  end
  local data = { kind = state.kind, across = state.across, up = state.up, x = x, ys = ys, count = count }
  if x and state.across.kind == "text" then
    data.x = state.across:number_categories(work, x)
  elseif x and has_edges and state.kind == "bars" then
    data.x, data.edges = x:slice({ 1, count }), x
  elseif x and has_edges then
    local halves = work:keep(work:packed(work:local_copy(columns.as(x, nil)), "f64") / 2)
    data.x = work:keep(halves:slice({ 1, count }) + halves:slice({ 2, count + 1 }))
  end
  marks.make(work, data, state.marks)
end

---@param x any
---@param y any
---@param options? cuda.PlotOptions
---@return cuda.Plot
function api.plot(x, y, options)
  if options == nil and are_options(y) and not (next(y) == nil and type(x) == "table" and next(x) == nil) then
    y, options = nil, y
  end
  if y == nil then
    x, y = nil, x
  elseif core.type(x) == "frame" then
    check.fail("x cannot be a frame; %s", plot.FOR_FRAMES)
  elseif are_counts_and_edges(x, y) then
    x, y = y, x
  end
  options = check.options(options, OPTIONS)
  core.check_not_recording("draw a plot")
  local state = { marks = {}, title = options.title ~= nil and check.type(options.title, "title", "string") or nil }
  local made = core.new_object("plot", state)
  local succeeded, problem = pcall(reduce, state, x, y, options)
  if not succeeded then
    made:free()
    error(problem, 0)
  end
  return made
end

---@param object cuda.Plot
---@param target cuda.Screen
---@return string[] lines
function plot.lines_of(object, target)
  local rows = math.max(math.min(screen.settings.rows or target.rows - 3, TALLEST), LOWEST)
  local canvas = TerminalCanvas.new(target.columns, rows, target.has_colour)
  layout.draw(canvas, state_of(object))
  return canvas:finish()
end

---@param object cuda.Plot
---@return string
function plot.caption_of(object)
  local state = state_of(object)
  local series = #state.marks > 1 and ("%d series of "):format(#state.marks) or ""
  return ("plot of %s%s"):format(series, text.counted(state.count, "value"))
end

---@param object cuda.Plot
---@param file? file* that it is for
---@return string
function plot.spell(object, file)
  if object.freed then
    return "plot (freed)"
  end
  local is_drawn, lines = check.attempt(plot.lines_of, object, screen.of(file))
  return (is_drawn and table.concat(lines, "\n") or "(no values: " .. tostring(lines) .. ")")
    .. "\n"
    .. plot.caption_of(object)
end

class.extend("plot", {
  -- Only `print` is known to write to the standard output. Any other string may end in a file, and gets no colours.
  __tostring = function(object)
    local caller = debug.getinfo(2, "f")
    return (plot.spell(object, caller and caller.func == print and io.stdout or nil))
  end,
})

---@param path string
---@param options? cuda.FigureOptions
class.methods("plot").save = function(self, path, options)
  local state, format = state_of(self), text.extension(check.type(path, "the path", "string"))
  options = check.options(options, SAVE_OPTIONS)
  if not FORMATS[format] then
    check.fail("cannot tell the format of %s: a plot is saved as .png, .svg or .pdf", path)
  end
  local size = check.shape(options.size == nil and SIZE or options.size)
  if #size ~= 2 or math.min(size[1], size[2]) < SHORTEST_SIDE or math.max(size[1], size[2]) > LONGEST_SIDE then
    check.fail("size is {height, width}, each from %d to the limit of %d, not %s", SHORTEST_SIDE, LONGEST_SIDE, size)
  end
  local file <close> = output.create(path)
  local canvas <close> = FileCanvas.new(format, size[2], size[1])
  layout.draw(canvas, state)
  local bytes, problem = canvas:finish()
  file:check(bytes, problem)
  file:write_text(bytes --[[@as string]])
  file:commit()
end

return plot
