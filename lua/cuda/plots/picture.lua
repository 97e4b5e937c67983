-- Draws a matrix as a heat map, or a picture in colour, with two pixels to a character. A large one is shrunk on the
-- device, where each pixel comes from a whole block of elements.
local api = require("cuda.support.api")
local dtype = require("cuda.memory.dtype")
local extremes = require("cuda.arrays.extremes")
local screen = require("cuda.console.screen")
local text = require("cuda.support.text")

---@alias cuda.Pixel {colour: string, brightness: number} with the bytes of red, green and blue, and a share of white

local RAMP, MOST_ZOOM = " .:-=+*#%@", 4
local WHITES = { u8 = 255, u16 = 65535 }
local SKIP_NAN = { skip_nan = true }
-- Noise almost never strays by 6 deviations. In a block of n elements, one can stray by at most the root of n - 1.
local MOST_DEVIATIONS, SHARE_OF_MOST = 6, 0.9

---The mean of each block; or where an element stands out from its block, as a spike does, that element.
---@param work cuda.Workspace
---@param blocks cuda.Buffer {rows, height of a block, columns, its width}
---@return cuda.Buffer
local function summarise(work, blocks)
  local function reduced(name)
    return work:packed(work:keep(blocks[name](blocks, { 2, 4 }, SKIP_NAN)), "f64")
  end
  local least, greatest, mean = reduced("min"), reduced("max"), reduced("mean")
  local deviations = math.min(MOST_DEVIATIONS, SHARE_OF_MOST * math.sqrt(blocks.shape[2] * blocks.shape[4] - 1))
  local is_high = work:keep(work:keep(greatest - mean):ge(work:keep(mean - least)))
  local farthest = work:keep(api.where(work:keep(is_high | work:keep(greatest:isinf())), greatest, least))
  local distance = work:keep(work:keep(farthest - mean):abs())
  local is_usual = work:keep(distance:lt(work:keep(reduced("std") * deviations)))
  return work:keep(api.where(is_usual, mean, farthest))
end

---@param extent integer
---@param step integer
---@return {given: integer[], shrunk: integer[], size: integer}[] runs of whole blocks, and of a last one that is not
local function runs_of(extent, step)
  local whole, runs = extent // step, {}
  runs[1] = whole > 0 and { given = { 1, whole * step }, shrunk = { 1, whole }, size = step } or nil
  if extent % step > 0 then
    runs[#runs + 1] = { given = { whole * step + 1, extent }, shrunk = { whole + 1, whole + 1 }, size = extent % step }
  end
  return runs
end

---@param work cuda.Workspace
---@param plane cuda.Buffer 2-D scalars
---@param step integer
---@param keeps_spikes boolean
---@return cuda.Buffer doubles
local function shrink(work, plane, step, keeps_spikes)
  if step == 1 then
    return work:packed(plane, "f64")
  end
  local height, width = table.unpack(plane.shape)
  local shrunk = work:temporary({ -(-height // step), -(-width // step) }, "f64")
  for _, down in ipairs(runs_of(height, step)) do
    for _, across in ipairs(runs_of(width, step)) do
      local inner <close> = work:inner()
      local target = shrunk:slice(down.shrunk, across.shrunk)
      local blocks = plane:slice(down.given, across.given):reshape({ #target, down.size, -1, across.size })
      target:copy(keeps_spikes and summarise(inner, blocks) or inner:keep(blocks:mean({ 2, 4 }, SKIP_NAN)))
    end
  end
  return shrunk
end

---@param work cuda.Workspace
---@param data cuda.Buffer
---@param options table
---@return {min: number, max: number}
local function scale_of(work, data, options)
  local low, high = options.min, options.max
  if not low or not high then
    local found = extremes.finite(work:temporary(1, "c128"), data)[1]
    local has_any = found.re <= found.im
    low = low or math.min(has_any and found.re or 0, high or math.huge)
    high = high or math.max(has_any and found.im or 0, low)
  end
  return { min = low, max = high }
end

---@param work cuda.Workspace
---@param values cuda.Buffer
---@param scale {min: number, max: number}
---@param map? string
---@return string bytes three for each value
local function colours_of(work, values, scale, map)
  return work:keep(api.image.colorize(values, { min = scale.min, max = scale.max, colors = map })):bytes()
end

---@param work cuda.Workspace
---@param values cuda.Buffer
---@param scale {min: number, max: number}
---@param map? string
---@return (cuda.Pixel|false)[] false for NaN
local function heat_pixels(work, values, scale, map)
  local colours, greys, pixels = colours_of(work, values, scale, map), colours_of(work, values, scale, "grey"), {}
  for at, value in ipairs(values:reshape(-1):totable()) do
    pixels[at] = value == value and { colour = colours:sub(3 * at - 2, 3 * at), brightness = greys:byte(3 * at) / 255 }
  end
  return pixels
end

---Any alpha is left out.
---@param work cuda.Workspace
---@param data cuda.Buffer
---@param step integer
---@param options table
---@return (cuda.Pixel|false)[]
local function colour_pixels(work, data, step, options)
  local scalar, lanes = dtype.split(data.dtype)
  local white = WHITES[scalar] or (dtype.is_float(scalar) or scalar == "bool") and 1 or nil
  local low = options.min or math.min(0, options.max or 0)
  local scale = scale_of(work, data:split_lanes(), { min = low, max = options.max or white and math.max(white, low) })
  local planes, pixels = {}, {}
  for lane = 1, 3 do
    local plane = lane > 1 and lanes == 2 and planes[1]
    planes[lane] = plane or heat_pixels(work, shrink(work, data:lane(lane), step, false), scale, "grey")
  end
  for at, red in ipairs(planes[1]) do
    local green, blue = planes[2][at], planes[3][at]
    pixels[at] = red
      and green
      and blue
      and {
        colour = red.colour:sub(1, 1) .. green.colour:sub(1, 1) .. blue.colour:sub(1, 1),
        brightness = 0.3 * red.brightness + 0.59 * green.brightness + 0.11 * blue.brightness,
      }
  end
  return pixels
end

---@param upper cuda.Pixel|false
---@param lower? cuda.Pixel|false
---@param has_colour boolean
---@param usual number the picture's mean brightness
---@return string
local function character_of(upper, lower, has_colour, usual)
  if has_colour and upper then
    return screen.colour(upper.colour, lower and lower.colour or nil) .. "▀"
  elseif has_colour then
    return screen.colour(lower and lower.colour or nil) .. (lower and "▄" or " ")
  elseif not upper and not lower then
    return "?"
  end
  -- One character stands for both, so it shows the one that stands out more.
  local first, second = (upper or lower).brightness, (lower or upper).brightness
  local level =
    math.floor((math.abs(first - usual) >= math.abs(second - usual) and first or second) * (#RAMP - 1) + 1.5)
  return RAMP:sub(level, level)
end

---@param work cuda.Workspace
---@param data cuda.Buffer 2-D, not empty, in the device's memory
---@param options table
---@param target cuda.Screen
---@return string[] lines
return function(work, data, options, target)
  local height, width = table.unpack(data.shape)
  local most_rows = 2 * math.max(target.rows - 3, 2)
  local step = math.max(-(-width // target.columns), -(-height // most_rows))
  local zoom = math.max(math.min(target.columns // width, most_rows // height, MOST_ZOOM), 1)
  local scale = dtype.lanes(data.dtype) == 1 and scale_of(work, data, options)
  local pixels = scale and heat_pixels(work, shrink(work, data, step, true), scale, options.colors)
    or colour_pixels(work, data, step, options)
  height, width = -(-height // step), -(-width // step)
  local total, count = 0, 0
  for _, pixel in ipairs(pixels) do
    total, count = total + (pixel and pixel.brightness or 0), count + (pixel and 1 or 0)
  end
  local lines, reset = {}, target.has_colour and screen.colour() or ""
  for y = 0, height * zoom - 1, 2 do
    local line, upper, lower = {}, y // zoom * width + 1, (y + 1) // zoom * width + 1
    for x = 0, width * zoom - 1 do
      line[x + 1] = character_of(pixels[upper + x // zoom], pixels[lower + x // zoom], target.has_colour, total / count)
    end
    lines[#lines + 1] = table.concat(line) .. reset
  end
  if scale then
    local ramp, key = work:keep(api.linspace(0, 1, #RAMP, { device = work.device })), {}
    for i, pixel in ipairs(heat_pixels(work, ramp, { min = 0, max = 1 }, options.colors)) do
      key[i] = character_of(pixel, pixel, target.has_colour, 0)
    end
    lines[#lines + 1] = text.format("%.4g [%s%s] %.4g", scale.min, table.concat(key), reset, scale.max)
  end
  return lines
end
