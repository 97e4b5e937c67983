-- A canvas that cairo draws, as a PNG, an SVG or a PDF.
local optional = require("cuda.support.optional")

---@class cuda.FileCanvas: cuda.Canvas
---@field private drawing any
local Canvas = { letter = 7, line = 18, margin = 14, tick = 7, grain = 2, sparse_grain = 4 }
Canvas.__index = Canvas

local WHITE, INK, FRAME, GRID = "\255\255\255", "\40\40\40", "\110\110\110", "\232\232\232"
local TEXT_SIZE, TITLE_SIZE, BASELINE, LINE_WIDTH, TICK_LENGTH = 12, 15, 13, 1.5, 4
-- Many points are smaller, and let each other through.
local MOST_LARGE_POINTS, LARGE_POINT, SMALL_POINT, SMALL_OPACITY, FAINTEST = 500, 6, 4, 150, 110
-- Text and lines grow with a figure that is larger than this.
local BASE_WIDTH, BASE_HEIGHT = 1000, 700

---@param format "png"|"svg"|"pdf"
---@param width integer
---@param height integer
---@return cuda.FileCanvas
function Canvas.new(format, width, height)
  local scale = math.max(math.floor(math.min(width / BASE_WIDTH, height / BASE_HEIGHT) + 0.5), 1)
  local self = setmetatable({ width = width // scale, height = height // scale, drawing = false }, Canvas)
  self.drawing = optional("cuda.libcairo").open(format, width, height, scale)
  self.drawing:fill(WHITE, { 0, 0, width, height })
  return self
end

function Canvas:__close()
  local _ <close> = self.drawing
end

---@param words string
---@param is_title? boolean
---@return number
function Canvas:measure(words, is_title)
  return self.drawing:measure(words, is_title and TITLE_SIZE or TEXT_SIZE)
end

---@param words string
---@param left number
---@param top number
---@param is_title? boolean
function Canvas:text(words, left, top, is_title)
  self.drawing:text(words, is_title and TITLE_SIZE or TEXT_SIZE, INK, left, top + BASELINE)
end

---@param box cuda.Box
---@param xs number[]
---@param ys number[]
function Canvas:axes(box, xs, ys)
  local drawing, left, bottom = self.drawing, box.left - 1, box.top + box.height
  for _, x in ipairs(xs) do
    drawing:fill(GRID, { x // 1, box.top, 1, box.height })
    drawing:fill(FRAME, { x // 1, bottom, 1, TICK_LENGTH })
  end
  for _, y in ipairs(ys) do
    drawing:fill(GRID, { box.left, y // 1, box.width, 1 })
    drawing:fill(FRAME, { box.left - TICK_LENGTH, y // 1, TICK_LENGTH, 1 })
  end
  drawing:fill(FRAME, { left, box.top, 1, box.height + 1, left, bottom, box.width + 1, 1 })
end

---@param pen cuda.Pen
---@param lines number[][]
function Canvas:lines(pen, lines)
  for _, line in ipairs(lines) do
    if #line == 2 then
      self.drawing:stroke(pen.colour, { line[1], line[2], line[1], line[2] }, SMALL_POINT)
    else
      self.drawing:stroke(pen.colour, line, LINE_WIDTH)
    end
  end
end

---@param pen cuda.Pen
---@param points number[]
function Canvas:points(pen, points)
  local are_few = #points <= 2 * MOST_LARGE_POINTS
  local colour = pen.colour .. string.char(are_few and 255 or SMALL_OPACITY)
  for at = 1, #points, 2 do
    local x, y = points[at], points[at + 1]
    self.drawing:stroke(colour, { x, y, x, y }, are_few and LARGE_POINT or SMALL_POINT)
  end
end

---Each bar covers whole pixels, and at least one, so that neighbours have no seam and none is too faint to see.
---@param pen cuda.Pen
---@param bars cuda.Box[]
function Canvas:bars(pen, bars)
  local numbers = {}
  for _, bar in ipairs(bars) do
    local left, bottom = (bar.left + 0.5) // 1, (bar.top + bar.height + 0.5) // 1
    local width, height = (bar.left + bar.width + 0.5) // 1 - left, math.max(bottom - (bar.top + 0.5) // 1, 1)
    table.move({ left, bottom - height, math.max(width, 1), height }, 1, 4, #numbers + 1, numbers)
  end
  self.drawing:fill(pen.colour, numbers)
end

---@param pen cuda.Pen
---@param box cuda.Box
---@param levels cuda.Levels
---@param palette? string
function Canvas:levels(pen, box, levels, palette)
  local colours = { "\0\0\0\0" }
  for level = 1, 255 do
    if palette then
      local at = level * (#palette // 4) // 256 * 4
      colours[level + 1] = palette:sub(at + 1, at + 3) .. "\255"
    else
      colours[level + 1] = pen.colour .. string.char(FAINTEST + (255 - FAINTEST) * level // 255)
    end
  end
  self.drawing:image(levels.bytes, levels.width, table.concat(colours), box.left, box.top, box.width, box.height)
end

---@return string? bytes of the file
---@return string? problem
function Canvas:finish()
  return self.drawing:finish()
end

return Canvas
