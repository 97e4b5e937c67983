-- A canvas of characters. Each holds 2 by 4 of Braille's dots, in one colour.
local core = require("cuda.core")
local screen = require("cuda.console.screen")

---@class cuda.TerminalCanvas: cuda.Canvas
---@field private columns integer
---@field private has_colour boolean
---@field private dots table<integer, integer> by cell, the bits of its dots
---@field private glyphs table<integer, string> by cell, what is shown in place of its dots
---@field private colours table<integer, string> by cell
local Canvas = { letter = 2, line = 4, margin = 0, tick = 4, grain = 1, sparse_grain = 1 }
Canvas.__index = Canvas

local BRAILLE, DOTS = 0x2800, { [0] = 0x01, 0x08, 0x02, 0x10, 0x04, 0x20, 0x40, 0x80 }
-- The dots that a block fills as well.
local BLOCKS = {
  [0xff] = "█",
  [0xf6] = "▆",
  [0xe4] = "▄",
  [0xc0] = "▂",
  [0x1b] = "▀",
  [0x36] = "━",
  [0x47] = "▌",
  [0xb8] = "▐",
}
local SYMBOLS, RAMP = "*o+x#@%&=~", ".:-=+*#%@" -- Without colour, these tell series apart, and show density.

---@param columns integer
---@param rows integer
---@param has_colour boolean
---@return cuda.TerminalCanvas
function Canvas.new(columns, rows, has_colour)
  local self = { columns = columns, width = 2 * columns, height = 4 * rows, has_colour = has_colour }
  self.dots, self.glyphs, self.colours = {}, {}, {}
  return setmetatable(self, Canvas)
end

---@private
---@param x number
---@param y number
---@return integer? cell
function Canvas:cell_at(x, y)
  return x >= 0 and x < self.width and math.floor(y / 4) * self.columns + math.floor(x / 2) or nil
end

---@private
---@param x number
---@param y number
---@param glyph string
function Canvas:put(x, y, glyph)
  self.glyphs[self:cell_at(x, y) or -1] = glyph
end

---@private
---@param pen cuda.Pen
---@param x number
---@param y number
---@return integer cell
function Canvas:dot(pen, x, y)
  local cell = self:cell_at(x, y) or -1
  self.dots[cell] = (self.dots[cell] or 0) | DOTS[math.floor(y) % 4 * 2 + math.floor(x) % 2]
  self.colours[cell] = pen.colour
  self.glyphs[cell] = not (self.has_colour or pen.is_alone) and SYMBOLS:sub(pen.number, pen.number) or nil
  return cell
end

---@param words string
---@return number
function Canvas:measure(words)
  return self.letter * core.text_width(words)
end

---@param words string
---@param left number
---@param top number
function Canvas:text(words, left, top)
  local width = self:measure(words)
  left = (left + 1) // 2 * 2
  if width > 0 and left >= 0 and left + width <= self.width then
    for x = left, left + width - 1, 2 do
      self:put(x, top + 2, x == left and words or "")
    end
  end
end

---@param box cuda.Box
---@param xs number[]
---@param ys number[]
function Canvas:axes(box, xs, ys)
  local left, bottom = box.left - 1, box.top + box.height
  for y = box.top, bottom, 4 do
    self:put(left, y, y < bottom and "│" or "└")
  end
  for x = box.left, box.left + box.width - 1, 2 do
    self:put(x, bottom, "─")
  end
  for _, x in ipairs(xs) do
    self:put(x, bottom, "┬")
  end
  for _, y in ipairs(ys) do
    self:put(left, y, "┤")
  end
end

---@param pen cuda.Pen
---@param lines number[][]
function Canvas:lines(pen, lines)
  for _, line in ipairs(lines) do
    for at = 1, #line - 3, 2 do
      local x, y, next_x, next_y = table.unpack(line, at, at + 3)
      local steps = math.max(math.abs(next_x // 1 - x // 1), math.abs(next_y // 1 - y // 1))
      for step = 0, steps - 1 do
        self:dot(pen, x + (next_x - x) * step / steps, y + (next_y - y) * step / steps)
      end
      self:dot(pen, next_x, next_y)
    end
    self:dot(pen, line[1], line[2])
  end
end

---@param pen cuda.Pen
---@param points number[]
function Canvas:points(pen, points)
  for at = 1, #points, 2 do
    self:dot(pen, points[at], points[at + 1])
  end
end

---@param start number
---@param length number
---@param step integer
---@return integer first of the dots that are covered, in whole steps, of which there is at least one
---@return integer last
local function covered(start, length, step)
  local first, stop = math.floor(start / step + 0.5), math.floor((start + length) / step + 0.5)
  if first == stop then
    first = math.floor((start + length / 2) / step)
    stop = first + 1
  end
  return first * step, stop * step - 1
end

---@param pen cuda.Pen
---@param bars cuda.Box[]
function Canvas:bars(pen, bars)
  local drawn = {} -- by column of dots, the span that is filled, since thin bars overlap
  for _, bar in ipairs(bars) do
    local left, right = covered(bar.left, bar.width, bar.width >= 1 and 2 or 1)
    local top, bottom = covered(bar.top, bar.height, 1)
    for x = left, right do
      local span = drawn[x] or {}
      drawn[x] = { math.min(span[1] or top, top), math.max(span[2] or bottom, bottom) }
    end
  end
  local cells = {}
  for x, span in pairs(drawn) do
    for y = span[1], span[2] do
      cells[self:dot(pen, x, y)] = true
    end
  end
  for cell in pairs(cells) do
    self.glyphs[cell] = self.glyphs[cell] or BLOCKS[self.dots[cell]]
  end
end

---@param pen cuda.Pen
---@param box cuda.Box
---@param levels cuda.Levels
---@param palette? string
function Canvas:levels(pen, box, levels, palette)
  local highest = {}
  for y = 0, box.height - 1 do
    local row = y * levels.height // box.height * levels.width + 1
    for x = 0, box.width - 1 do
      local level = levels.bytes:byte(math.floor(row + x * levels.width // box.width))
      if level > 0 then
        local cell = self:dot(pen, box.left + x, box.top + y)
        highest[cell] = math.max(highest[cell] or 0, level)
      end
    end
  end
  if not palette then
    return
  end
  for cell, level in pairs(highest) do
    local colour, glyph = level * (#palette // 4) // 256 * 4, level * #RAMP // 256 + 1
    self.colours[cell] = palette:sub(colour + 1, colour + 3)
    self.glyphs[cell] = not self.has_colour and RAMP:sub(glyph, glyph) or nil
  end
end

---@return string[]
function Canvas:finish()
  local lines = {}
  for row = 0, self.height // 4 - 1 do
    local parts, current = {}, nil
    for cell = row * self.columns, (row + 1) * self.columns - 1 do
      local glyph = self.glyphs[cell] or self.dots[cell] and utf8.char(BRAILLE + self.dots[cell]) or " "
      if self.has_colour and glyph ~= " " and self.colours[cell] ~= current then
        current = self.colours[cell]
        parts[#parts + 1] = screen.colour(current)
      end
      parts[#parts + 1] = glyph
    end
    lines[row + 1] = table.concat(parts):match("^(.*[^ ])") or ""
    lines[row + 1] = lines[row + 1] .. (current and screen.colour() or "")
  end
  return lines
end

return Canvas
