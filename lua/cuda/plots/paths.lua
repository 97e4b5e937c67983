-- Takes marks from shares of the axes to positions in a box, without what is outside it.
local paths = {}

local HAIR = 1e-6 -- keeps the far end of an axis within the last pixel

---@param start number
---@param length number
---@param share number
---@return number
function paths.place(start, length, share)
  return start + math.min(math.max(share * length, 0), length - HAIR)
end

local place = paths.place

---@param x number
---@param y number
---@return boolean
local function is_inside(x, y)
  return x >= 0 and x <= 1 and y >= 0 and y <= 1
end

---@param list number[]
---@param box cuda.Box
---@param x number
---@param y number
local function append(list, box, x, y)
  local count = #list
  list[count + 1], list[count + 2] = place(box.left, box.width, x), place(box.top, box.height, 1 - y)
end

---@param series cuda.Marks
---@param box cuda.Box
---@return number[] points x, y, x, y and so on
function paths.points(series, box)
  local points = {}
  for i, y in ipairs(series.ys) do
    if is_inside(series.xs[i], y) then
      append(points, box, series.xs[i], y)
    end
  end
  return points
end

---@param series cuda.Marks
---@param box cuda.Box
---@return cuda.Box[]
function paths.bars(series, box)
  local boxes = {}
  for _, bar in ipairs(series.bars) do
    local left, right, bottom, top = table.unpack(bar)
    if right >= 0 and left <= 1 and top > 0 and bottom < 1 and top > bottom then
      left, top = place(box.left, box.width, left), place(box.top, box.height, 1 - top)
      right, bottom = place(box.left, box.width, right), place(box.top, box.height, 1 - bottom)
      boxes[#boxes + 1] = { left = left, top = top, width = right - left, height = bottom - top }
    end
  end
  return boxes
end

---Narrows the part of a segment that is inside, by one axis, as Liang and Barsky do.
---@param enters number
---@param leaves number
---@param from number
---@param to number
---@return number enters
---@return number leaves less than that if no part is inside
local function narrow(enters, leaves, from, to)
  if from == to then
    return enters, (from < 0 or from > 1) and -1 or leaves
  end
  local at_0, at_1 = from / (from - to), (from - 1) / (from - to)
  return math.max(enters, math.min(at_0, at_1)), math.min(leaves, math.max(at_0, at_1))
end

---Of each run of points in one column of pixels, keeps the first, the highest, the lowest and the last.
---@param xs number[]
---@param ys number[]
---@param width number
---@return number[] xs
---@return number[] ys
local function thin(xs, ys, width)
  local kept_xs, kept_ys, first = {}, {}, 1
  while first <= #ys do
    local column, last, lowest, highest = xs[first] * width // 1, first, first, first
    while
      ys[last] == ys[last]
      and ys[last + 1]
      and ys[last + 1] == ys[last + 1]
      and xs[last + 1] * width // 1 == column
    do
      last = last + 1
      lowest, highest = ys[last] < ys[lowest] and last or lowest, ys[last] > ys[highest] and last or highest
    end
    local previous
    for _, at in ipairs({ first, math.min(lowest, highest), math.max(lowest, highest), last }) do
      if at ~= previous then
        kept_xs[#kept_xs + 1], kept_ys[#kept_ys + 1], previous = xs[at], ys[at], at
      end
    end
    first = last + 1
  end
  return kept_xs, kept_ys
end

---@param series cuda.Marks
---@param box cuda.Box
---@return number[][] lines each x, y, x, y and so on. A point between two gaps is a line of one point
function paths.lines(series, box)
  local xs, ys = thin(series.xs, series.ys, box.width)
  local lines, line, last_x, last_y = {}, nil, 0 / 0, 0 / 0
  for i, y in ipairs(ys) do
    local x = xs[i]
    if x + y ~= x + y then
      line = nil
    else
      if last_x + last_y ~= last_x + last_y then
        last_x, last_y = x, y
      end
      local enters, leaves = narrow(0, 1, last_x, x)
      enters, leaves = narrow(enters, leaves, last_y, y)
      if enters <= leaves then
        if not line then
          line = {}
          lines[#lines + 1] = line
          append(line, box, last_x + enters * (x - last_x), last_y + enters * (y - last_y))
        end
        if x ~= last_x or y ~= last_y then
          append(line, box, last_x + leaves * (x - last_x), last_y + leaves * (y - last_y))
        end
      end
      line = is_inside(x, y) and line or nil
    end
    last_x, last_y = x, y
  end
  return lines
end

return paths
