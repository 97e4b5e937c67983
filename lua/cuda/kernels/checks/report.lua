-- The message for a checked kernel's miss.
local text = require("cuda.support.text")

local NULL_PAGE, NEAR, FAR = 1 << 16, 1 << 12, 1 << 34

---@param number integer
---@param sizes integer[]
---@return string
local function coordinates(number, sizes)
  return ("(%d, %d, %d)"):format(number % sizes[1], number // sizes[1] % sizes[2], number // sizes[1] // sizes[2])
end

---@param count integer
---@return string
local function bytes_text(count)
  return count == 1 and "1 byte" or count .. " bytes"
end

---@param range cuda.Range
---@param miss cuda.Miss
---@return number bytes between them; below 0 if they meet
local function distance(range, miss)
  local offset = miss.address - range.low + 0.0
  return math.max(offset - range.bytes, -offset - miss.bytes + 0.5) -- of two as near, an overrun is the likelier
end

---@param miss cuda.Miss
---@param ... cuda.Range[]
---@return cuda.Range?
local function nearest(miss, ...)
  local best
  for _, list in ipairs({ ... }) do
    for _, range in ipairs(list) do
      if range.title and (not best or distance(range, miss) <= distance(best, miss)) then
        best = range
      end
    end
  end
  return best
end

---@param range cuda.Range
---@param offset integer
---@param bytes integer
---@return string?
local function in_gap(range, offset, bytes)
  local rows = range.rows or {}
  for level, row in ipairs(rows) do
    local number = offset // row.pitch + 1
    offset = offset % row.pitch
    if offset + bytes > row.width then
      return ("in the padding after %s %d of %s"):format(level < #rows and "slice" or "row", number, range.title)
    end
  end
end

---@param range cuda.Range
---@param miss cuda.Miss
---@return string
local function beside(range, miss)
  local offset = miss.address - range.low
  local past, before = offset - range.bytes, -offset - miss.bytes
  if past >= 0 or before >= 0 then
    local gap, side = math.max(past, before), past >= 0 and "past the end" or "before the start"
    return ("%s %s of %s"):format(gap == 0 and "just" or "starting " .. bytes_text(gap), side, range.title)
  elseif offset < 0 or offset + miss.bytes > range.bytes then
    return ("across the %s of %s"):format(offset < 0 and "start" or "end", range.title)
  end
  return in_gap(range, offset, miss.bytes)
    or ("at byte %d of %s, and that address is not aligned to %d"):format(offset, range.title, miss.alignment)
end

---@param miss cuda.Miss
---@param allowed cuda.Allowed
---@return cuda.Range? range that the address came from, where that is known
local function origin_of(miss, allowed)
  for _, range in ipairs(allowed.arguments) do
    if range.parameter == miss.parameter or range.is_null and math.abs(miss.address + 0.0) < NULL_PAGE then
      return range
    end
  end
end

---@param miss cuda.Miss
---@param allowed cuda.Allowed
---@return string
local function place_of(miss, allowed)
  if miss.variable then
    return beside(miss.variable.title and miss.variable or allowed.shared[1], miss)
  end
  local range = not miss.is_shared and origin_of(miss, allowed)
  if range and range.is_null then
    return ("through argument %d, which is cuda.null"):format(range.parameter)
  elseif range then
    return beside(range, miss)
  elseif not miss.is_shared and math.abs(miss.address + 0.0) < NULL_PAGE then
    return "through a null pointer"
  end
  local shared = {}
  for i, relative in ipairs(allowed.shared) do
    shared[i] = { low = miss.shared_start + relative.low, bytes = relative.bytes, title = relative.title }
  end
  local near = miss.is_shared and nearest(miss, shared) or nearest(miss, allowed.arguments, allowed.variables, shared)
  if near and distance(near, miss) < NEAR then
    return beside(near, miss)
  elseif miss.address % miss.alignment ~= 0 then
    return ("at address 0x%x, which is not aligned to %d"):format(miss.address, miss.alignment)
  elseif near and distance(near, miss) < FAR then
    return beside(near, miss) .. ", which is the nearest"
  end
  return ("at address 0x%x, far from any of its buffers"):format(miss.address)
end

---@param launch cuda.CheckedLaunch
---@param miss cuda.Miss
---@param allowed cuda.Allowed
---@return string
return function(launch, miss, allowed)
  local line = miss.line and (", line %d%s"):format(miss.line, miss.file and " of " .. miss.file or "") or ""
  local deed = "wrote outside a local array"
  if not miss.overran_local then
    deed = ("%s %s %s"):format(miss.is_write and "wrote" or "read", bytes_text(miss.bytes), place_of(miss, allowed))
  end
  local thread = coordinates(miss.thread % 1024, launch.geometry.block)
  local block = coordinates(miss.thread // 1024, launch.geometry.grid)
  return text.format("%s%s: thread %s of block %s %s", launch.name, line, thread, block, deed)
end
