-- The messages for a checked kernel's bad access or hazard.
local text = require("cuda.support.text")

local report = {}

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
---@param bad_access cuda.BadAccess
---@return number bytes between them; below 0 if they meet
local function distance(range, bad_access)
  local offset = bad_access.address - range.low + 0.0
  return math.max(offset - range.bytes, -offset - bad_access.bytes + 0.5) -- of two as near, an overrun is the likelier
end

---@param bad_access cuda.BadAccess
---@param ... cuda.Range[]
---@return cuda.Range?
local function nearest(bad_access, ...)
  local best
  for _, list in ipairs({ ... }) do
    for _, range in ipairs(list) do
      if range.title and (not best or distance(range, bad_access) <= distance(best, bad_access)) then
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
---@param bad_access cuda.BadAccess
---@return string
local function beside(range, bad_access)
  local offset = bad_access.address - range.low
  local past, before = offset - range.bytes, -offset - bad_access.bytes
  if past >= 0 or before >= 0 then
    local gap, side = math.max(past, before), past >= 0 and "past the end" or "before the start"
    return ("%s %s of %s"):format(gap == 0 and "just" or "starting " .. bytes_text(gap), side, range.title)
  elseif offset < 0 or offset + bad_access.bytes > range.bytes then
    return ("across the %s of %s"):format(offset < 0 and "start" or "end", range.title)
  end
  return in_gap(range, offset, bad_access.bytes)
    or ("at byte %d of %s, and that address is not aligned to %d"):format(offset, range.title, bad_access.alignment)
end

---@param bad_access cuda.BadAccess
---@param allowed cuda.Allowed
---@return cuda.Range? range that the address came from, where that is known
local function provenance_of(bad_access, allowed)
  for _, range in ipairs(allowed.arguments) do
    if range.parameter == bad_access.parameter or range.is_null and math.abs(bad_access.address + 0.0) < NULL_PAGE then
      return range
    end
  end
end

---@param bad_access cuda.BadAccess
---@param allowed cuda.Allowed
---@return string
local function place_of(bad_access, allowed)
  if bad_access.variable then
    return beside(bad_access.variable.title and bad_access.variable or allowed.shared[1], bad_access)
  end
  local range = not bad_access.is_shared and provenance_of(bad_access, allowed)
  if range and range.is_null then
    return ("through argument %d, which is cuda.null"):format(range.parameter)
  elseif range then
    return beside(range, bad_access)
  elseif not bad_access.is_shared and math.abs(bad_access.address + 0.0) < NULL_PAGE then
    return "through a null pointer"
  end
  local shared = {}
  for i, relative in ipairs(allowed.shared) do
    shared[i] = { low = bad_access.shared_start + relative.low, bytes = relative.bytes, title = relative.title }
  end
  local near = bad_access.is_shared and nearest(bad_access, shared)
    or nearest(bad_access, allowed.arguments, allowed.variables, shared)
  if near and distance(near, bad_access) < NEAR then
    return beside(near, bad_access)
  elseif bad_access.address % bad_access.alignment ~= 0 then
    return ("at address 0x%x, which is not aligned to %d"):format(bad_access.address, bad_access.alignment)
  elseif near and distance(near, bad_access) < FAR then
    return beside(near, bad_access) .. ", which is the nearest"
  end
  return ("at address 0x%x, far from any of its buffers"):format(bad_access.address)
end

---@param place {file?: string, line?: integer}
---@param before string
---@return string
local function line_text(place, before)
  return place.line and ("%s line %d%s"):format(before, place.line, place.file and " of " .. place.file or "") or ""
end

---@param launch cuda.CheckedLaunch
---@param place {file?: string, line?: integer}
---@param thread integer
---@param block integer
---@param deed string
---@return string
local function sentence(launch, place, thread, block, deed)
  local geometry = launch.geometry
  local who = ("thread %s of block %s"):format(coordinates(thread, geometry.block), coordinates(block, geometry.grid))
  return text.format("%s%s: %s %s", launch.name, line_text(place, ","), who, deed)
end

---@param launch cuda.CheckedLaunch
---@param bad_access cuda.BadAccess
---@param allowed cuda.Allowed
---@return string
function report.bad_access(launch, bad_access, allowed)
  local deed = "wrote outside a local array"
  if not bad_access.overran_local then
    deed = ("%s %s %s"):format(
      bad_access.is_write and "wrote" or "read",
      bytes_text(bad_access.bytes),
      place_of(bad_access, allowed)
    )
  end
  return sentence(launch, bad_access, bad_access.thread % 1024, bad_access.thread // 1024, deed)
end

---@param hazard cuda.Hazard
---@param allowed cuda.Allowed
---@return string
local function shared_access(hazard, allowed)
  local home = allowed.shared[1]
  for _, range in ipairs(allowed.shared) do
    if hazard.offset >= range.low and hazard.offset < range.low + range.bytes then
      home = range
    end
  end
  local deed, bytes = hazard.parties[1].deed, bytes_text(hazard.bytes)
  return ("%s %s at byte %d of %s"):format(deed, bytes, hazard.offset - home.low, home.title)
end

---@param launch cuda.CheckedLaunch
---@param hazard cuda.Hazard
---@param allowed cuda.Allowed
---@return string
function report.hazard(launch, hazard, allowed)
  local own, other = table.unpack(hazard.parties)
  local thread, line = "thread " .. coordinates(other.thread, launch.geometry.block), line_text(other, " at")
  local deed = ("waits at a barrier that %s ended without reaching"):format(thread)
  if hazard.kind == "other barrier" then
    deed = ("waits at a barrier, and %s at another one%s"):format(thread, line)
  elseif hazard.kind == "unwritten" then
    deed = shared_access(hazard, allowed) .. ", which no thread of the block had written"
  elseif hazard.kind == "race" then
    local form = "%s, which %s %s%s, with no barrier between them"
    deed = form:format(shared_access(hazard, allowed), thread, other.deed, line)
  end
  return sentence(launch, own, own.thread, hazard.block, deed)
end

return report
