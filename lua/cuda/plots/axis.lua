-- One axis of a plot: what its values stand for, and its range.
--
-- Whatever their dtype, values are read as doubles, a piece at a time. On a logarithmic axis those are the logarithms,
-- and text is numbered from 1 in the order of its first rows. A value's share is from 0 to 1 within the range.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local extremes = require("cuda.arrays.extremes")
local times = require("cuda.tables.times")

---@class cuda.PlotAxis
---@field name "x"|"y"
---@field kind "number"|"whole"|"time"|"text"
---@field is_log boolean
---@field label? string
---@field categories? cuda.Buffer the distinct text, which the axis owns
---@field given_low number NaN unless the user chose it
---@field given_high number
---@field low number
---@field high number
---@field private half_low number
---@field private scale number
local Axis = {}
Axis.__index = Axis

local LARGEST, FARTHEST_SHARE, DAY = 1.7976931348623157e308, 1e9, 86400
-- A narrower range would have ticks that doubles cannot tell apart.
local NARROWEST_SHARE, NARROWEST = 1e-13, 1e-300
local RANGE_ENDS = { [1] = true, [2] = true }

---@param buffer? cuda.Buffer nil for the positions from 1
---@return "number"|"whole"|"time"|"text"
function Axis.kind_of(buffer)
  local column = buffer and core.column_type(buffer)
  if column and column ~= columns.NULLABLE then
    return column.kind
  end
  return (not buffer or dtype.is_whole(buffer.dtype)) and "whole" or "number"
end

---@private
---@param given any
---@param what string
---@return number
function Axis:read_end(given, what)
  local value =
    extremes.read_bound(self.kind == "time" and type(given) == "string" and times.parse(given) or given, what)
  if self.is_log and value <= 0 then
    check.expected(given, what, "above 0 on a logarithmic axis")
  end
  return self.is_log and math.log(value, 10) or value + 0.0
end

---@param name "x"|"y"
---@param kind "number"|"whole"|"time"|"text"
---@param options table
---@return cuda.PlotAxis
function Axis.new(name, kind, options)
  local log, range, label = "log_" .. name, name .. "_range", name .. "_label"
  local self = setmetatable({ name = name, kind = kind, is_log = check.flag(options[log], log) }, Axis)
  if self.is_log and (kind == "time" or kind == "text") then
    check.fail("%s is for numbers, and %s is %s", log, name, kind == "time" and "times" or kind)
  end
  self.label = options[label] ~= nil and check.type(options[label], label, "string") or nil
  local ends = options[range] ~= nil and check.type(options[range], range, "table") or {}
  for key in next, ends do
    if not RANGE_ENDS[key] then
      check.fail("%s has a low end and a high end, as in {0, 10}, and nothing else", range)
    end
  end
  self.given_low = self:read_end(ends[1], "the low end of " .. range)
  self.given_high = self:read_end(ends[2], "the high end of " .. range)
  if self.given_low > self.given_high then
    check.fail("%s goes from %s down to %s; give its low end first", range, ends[1], ends[2])
  end
  return self
end

---@return boolean
function Axis:is_limited()
  return self.given_low == self.given_low or self.given_high == self.given_high
end

---@param work cuda.Workspace
---@param column cuda.Buffer of text
---@return cuda.Buffer numbers a temporary, with NaN where the text is missing
function Axis:number_categories(work, column)
  local groups <close> = api.group(work:local_copy(column))
  local keys = groups.keys --[[@as cuda.Buffer]]
  local is_missing = work:keep(keys:ismissing())
  local order = work:keep(work:keep(api.where(is_missing, #column + 1, groups.first)):argsort())
  local numbers = work:keep(work:keep(order:argsort()):astype(#keys < 1 << 24 and "f32" or "f64"))
  self.categories = keys:take(order:slice({ 1, #keys - is_missing:sum() }))
  return work:keep(work:keep(api.where(is_missing, 0 / 0, numbers)):take(groups.inverse))
end

---@param work cuda.Workspace
---@param buffer? cuda.Buffer nil for the positions from 1
---@param first integer
---@param last integer
---@return cuda.Buffer doubles packed, and not to be written. Zero and less have the logarithm minus infinity
function Axis:read(work, buffer, first, last)
  local doubles
  if not buffer then
    doubles = work:keep(api.arange(first, last, "f64", { device = work.device }))
  else
    local piece = work:local_copy(buffer:slice({ first, last }))
    doubles = work:packed(columns.as(piece, nil), "f64")
    if core.column_type(piece) == columns.NULLABLE then
      doubles = work:keep(api.where(work:keep(piece:ismissing()), 0 / 0, doubles))
    end
  end
  return self.is_log and work:keep(work:keep(api.maximum(doubles, 0)):log10()) or doubles
end

---Sets the ends that the user has not chosen.
---@param low number of the data, and above `high` if there is none
---@param high number
---@param margins number[] shares of the range to add below and above it
function Axis:fit(low, high, margins)
  local has_low, has_high = self.given_low == self.given_low, self.given_high == self.given_high
  if low > high then
    low, high = 0, self.kind == "time" and DAY or 1
  end
  local half_span = math.min(high / 2 - low / 2, LARGEST)
  low = has_low and self.given_low or low - half_span * (2 * margins[1])
  high = has_high and self.given_high or high + half_span * (2 * margins[2])
  if low >= high then
    local centre = has_high and high or low
    local room = self.kind == "time" and DAY or math.max(math.abs(centre) / 20, self.kind == "number" and 0 or 1)
    room = (room == 0 or self.is_log) and 1 or room
    low, high = centre - (has_low and not has_high and 0 or room), centre + (has_high and not has_low and 0 or room)
  end
  low, high = math.max(low, -LARGEST), math.min(high, LARGEST)
  local narrowest = math.max(math.min(math.abs(low), math.abs(high)) * NARROWEST_SHARE, NARROWEST)
  if self.is_log then
    narrowest = math.max(narrowest, NARROWEST_SHARE)
  end
  if high - low < narrowest then
    low, high = low - narrowest, high + narrowest
  end
  self.low, self.high = math.max(low, -LARGEST), math.min(high, LARGEST)
  self.half_low, self.scale = self.low / 2, 1 / (self.high / 2 - self.low / 2)
end

---@param value number
---@return number share NaN unless the value is finite
function Axis:share(value)
  if value - value ~= 0 then
    return 0 / 0
  end
  return math.min(math.max((value / 2 - self.half_low) * self.scale, -FARTHEST_SHARE), FARTHEST_SHARE)
end

---@return string parameter a PlotAxis of kernels/runtime/plot.h
function Axis:pack()
  return ("dd"):pack(self.half_low, self.scale)
end

return Axis
