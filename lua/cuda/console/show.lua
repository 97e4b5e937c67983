-- Draws buffers in the terminal. Large ones are thinned out on the device, by copying a stepped view.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local temporary = require("cuda.memory.temporary")
local text = require("cuda.support.text")

local OPTIONS = check.names("width min max")
local WIDEST, PLOT_HEIGHT, SAMPLES_PER_COLUMN, LABEL_WIDTH = 1000, 12, 64, 11
local RAMP = " .:-=+*#%@"
local HEAT = { { 20, 10, 60 }, { 130, 30, 110 }, { 230, 90, 50 }, { 255, 240, 130 } }

---@class cuda.Canvas
---@field columns integer
---@field rows integer
---@field colour boolean
---@field min? number
---@field max? number

---@param value number
---@return boolean
local function is_finite(value)
  return value - value == 0
end

---@param rows number[][]
---@param canvas cuda.Canvas
---@return number low, number high
---@return fun(value: number): number share from 0 to 1; NaN stays NaN
local function scale_of(rows, canvas)
  local low, high = math.huge, -math.huge
  for _, row in ipairs(rows) do
    for _, value in ipairs(row) do
      if is_finite(value) then
        low, high = math.min(low, value), math.max(high, value)
      end
    end
  end
  low, high = canvas.min or (low <= high and low or 0), canvas.max or (low <= high and high or 0)
  return low,
    high,
    function(value)
      if value ~= value then
        return value
      end
      return low >= high and (value > high and 1 or value < low and 0 or 0.5)
        or math.min(math.max((value / 2 - low / 2) / (high / 2 - low / 2), 0), 1)
    end
end

---@param data cuda.Buffer
---@param step integer
---@return table values with a last axis of lanes
local function fetch(data, step)
  local range = { 1, -1, step }
  local thinned = data:slice(table.unpack({ range, range }, 1, data.ndim))
  local values <close> = thinned:split_lanes():astype("f64")
  return values:totable()
end

---@param data cuda.Buffer
---@param canvas cuda.Canvas
---@return string[]
local function line_plot(data, canvas)
  local columns = math.max(canvas.columns - LABEL_WIDTH - 2, 1)
  local points = fetch(data, -(-#data // (columns * SAMPLES_PER_COLUMN)))
  local low, high, share = scale_of(points, canvas)
  local height, cells, lines = math.max(math.min(PLOT_HEIGHT, canvas.rows - 1), 2), {}, {}
  for i, lanes in ipairs(points) do
    local column = #points == 1 and 0 or (i - 1) * (columns - 1) // (#points - 1)
    for lane, value in ipairs(lanes) do
      if value == value then
        cells[math.floor((1 - share(value)) * (height - 1) + 0.5) * columns + column] = ("*o+x"):sub(lane, lane)
      end
    end
  end
  for row = 0, height - 1 do
    local label = row == 0 and high or row == height - 1 and low
    local line = { ("%" .. LABEL_WIDTH .. "s |"):format(label and text.format("%.4g", label) or "") }
    for column = 0, columns - 1 do
      line[column + 2] = cells[row * columns + column] or " "
    end
    lines[row + 1] = table.concat(line):match("^(.-) *$")
  end
  lines[#lines + 1] = (" "):rep(LABEL_WIDTH + 2)
    .. "1"
    .. (" "):rep(columns - 1 - #tostring(#data))
    .. (columns > 20 and #data or "")
  return lines
end

---@param share number
---@return number[] colour red, green, blue and brightness, or nothing for NaN
local function heat(share)
  if share ~= share then
    return {}
  end
  local at = math.min(math.floor(share * 3), 2) + 1
  local colour, t = { [4] = share }, share * 3 - at + 1
  for i = 1, 3 do
    colour[i] = (HEAT[at][i] * (1 - t) + HEAT[at + 1][i] * t) / 255
  end
  return colour
end

---A character cell holds two pixels, one above the other.
---@param upper number[]
---@param lower? number[]
---@param colour boolean
---@return string
local function cell(upper, lower, colour)
  if not colour then
    local level = upper[4] and math.floor(upper[4] * (#RAMP - 1) + 1.5)
    return level and RAMP:sub(level, level) or "?"
  end
  local function rgb(pixel)
    return pixel[4] and ("%.0f;%.0f;%.0f"):format(255 * pixel[1], 255 * pixel[2], 255 * pixel[3]) or "128;128;128"
  end
  return ("\27[38;2;%s;%sm▀"):format(rgb(upper), lower and "48;2;" .. rgb(lower) or "49")
end

---@param data cuda.Buffer
---@param canvas cuda.Canvas
---@return string[]
local function picture(data, canvas)
  local scalar, lanes = dtype.split(data.dtype)
  local height, width = table.unpack(data.shape)
  local step = math.max(-(-width // canvas.columns), -(-height // (2 * (canvas.rows - 1))))
  local zoom = math.max(math.min(canvas.columns // width, 2 * (canvas.rows - 1) // height, 4), 1)
  local pixels, all = fetch(data, step), {}
  for _, row in ipairs(pixels) do
    table.move(row, 1, #row, #all + 1, all)
  end
  if lanes > 1 then
    canvas.min, canvas.max =
      canvas.min or 0, canvas.max or ({ u8 = 255, u16 = 65535 })[scalar] or dtype.is_float(scalar) and 1 or nil
  end
  local low, high, share = scale_of(all, canvas)
  local function colour_at(y, x)
    local pixel = (pixels[y // zoom + 1] or {})[x // zoom + 1]
    if not pixel or lanes == 1 then
      return pixel and heat(share(pixel[1]))
    end
    local r, g, b = share(pixel[1]), share(pixel[lanes > 2 and 2 or 1]), share(pixel[lanes > 2 and 3 or 1])
    return is_finite(r + g + b) and { r, g, b, 0.3 * r + 0.59 * g + 0.11 * b } or {}
  end
  local lines, reset = {}, canvas.colour and "\27[0m" or ""
  for y = 0, #pixels * zoom - 1, 2 do
    local line = {}
    for x = 0, #pixels[1] * zoom - 1 do
      line[x + 1] = cell(colour_at(y, x), colour_at(y + 1, x), canvas.colour)
    end
    lines[#lines + 1] = table.concat(line) .. reset
  end
  if lanes == 1 then
    local legend = {}
    for i = 1, #RAMP do
      legend[i] = cell(heat((i - 1) / (#RAMP - 1)), heat((i - 1) / (#RAMP - 1)), canvas.colour)
    end
    lines[#lines + 1] = text.format("%.4g [%s%s] %.4g", low, table.concat(legend), reset, high)
  end
  return lines
end

---@param data cuda.Buffer|cuda.Array
---@param options? cuda.ShowOptions
function api.show(data, options)
  options = check.options(options, OPTIONS)
  if dtype.is_complex(check.type(data, "what is shown", "buffer", "array").dtype) then
    check.fail("complex numbers cannot be drawn; show their :abs(), :angle(), :real() or :imag()")
  end
  for _, name in ipairs({ "min", "max" }) do
    if options[name] ~= nil and not is_finite(check.type(options[name], name, "number")) then
      check.expected(options[name], name, "finite")
    end
  end
  if (options.min or -math.huge) > (options.max or math.huge) then
    check.fail("min, %s, is more than max, %s", options.min, options.max)
  end
  local columns, rows = core.terminal_size(io.output())
  local canvas = {
    columns = math.min(options.width == nil and (columns or 80) or check.at_least(options.width, "width", 1), WIDEST),
    rows = math.max((rows or 40) - 2, 3),
    colour = columns ~= nil and (os.getenv("NO_COLOR") or "") == "",
    min = options.min,
    max = options.max,
  }
  temporary.read(data, function(view)
    local caption = ("%s %s"):format(data.dtype, data.shape)
    while view.ndim > 2 and view.size > 0 do
      caption, view = ("%s, slice %d"):format(caption, (#view + 1) // 2), view[(#view + 1) // 2]
    end
    local lines = view.size == 0 and {} or (view.ndim == 1 and line_plot or picture)(view, canvas)
    lines[#lines + 1] = caption
    io.write(table.concat(lines, "\n"), "\n")
  end)
end
