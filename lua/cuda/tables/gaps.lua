-- Gives columns missing values. Whole numbers then become f64 with NaN, or a nullable i64 if a double would round one.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")

local gaps = {}

local NAN = 0 / 0

---@param column cuda.Buffer
---@return boolean whether it has a way to say that a value is missing
function gaps.are_possible(column)
  return core.column_type(column) ~= nil or not dtype.is_whole(column.dtype)
end

---@param work cuda.Workspace
---@param numbers cuda.Buffer plain
---@param name string a dtype
---@return cuda.Buffer converted packed
---@return cuda.Buffer? is_same where that kept the value; nil if it keeps every one
function gaps.convert(work, numbers, name)
  local converted = work:packed(numbers, name)
  if dtype.holds(name, numbers.dtype) then
    return converted
  end
  local is_same = work:keep(work:keep(converted:astype(numbers.dtype)):eq(numbers))
  -- The way back would hide a wrapped sign, and a float that was rounded up past the greatest integer.
  is_same = work:keep(is_same & work:keep(work:keep(converted:lt(0)):eq(work:keep(numbers:lt(0)))))
  for _, side in ipairs({ { converted, numbers.dtype }, { numbers, name } }) do
    if dtype.is_float(side[1].dtype) and dtype.is_integer(side[2]) then
      local whole = dtype.scalar(side[2])
      local limit = 2.0 ^ (whole.kind == "signed" and whole.bits - 1 or whole.bits)
      local wide = work:packed(side[1], "f64")
      is_same = work:keep(work:keep(is_same & work:keep(wide:lt(limit))) & work:keep(wide:ge(-limit)))
    end
  end
  return converted, is_same
end

---@param work cuda.Workspace
---@param column cuda.Buffer of numbers
---@param name string a dtype
---@return cuda.Buffer? converted plain; nil if that would change a value. What is missing stays so
function gaps.exactly_as(work, column, name)
  local converted, is_same = gaps.convert(work, columns.as(column, nil), name)
  if not is_same and core.column_type(column) ~= columns.NULLABLE then
    return converted
  elseif not gaps.are_possible(column) then
    return assert(is_same):all() and converted or nil
  end
  local is_missing = work:keep(column:ismissing())
  if is_same and not work:keep(is_same | is_missing):all() then
    return nil
  end
  return work:keep(api.where(is_missing, dtype.is_float(name) and NAN or columns.MISSING.nullable, converted))
end

---@param work cuda.Workspace
---@param column cuda.Buffer
---@return cuda.Buffer column the same, or a temporary of a type that has missing values
function gaps.allow(work, column)
  if gaps.are_possible(column) then
    return column
  elseif dtype.lanes(column.dtype) > 1 then
    check.fail("a column of %s cannot have missing values; convert it to floats with :astype", column.dtype)
  end
  local doubles = gaps.exactly_as(work, column, "f64")
  local wholes = not doubles and gaps.exactly_as(work, column, "i64")
  if not doubles and (not wholes or wholes:min() == columns.MISSING.nullable) then
    check.fail("no dtype holds both missing values and all those of this %s; convert it with :astype", column.dtype)
  end
  local widened = doubles or columns.as(wholes, columns.NULLABLE)
  return core.set_file_type(widened, core.file_type(column))
end

---@param work cuda.Workspace
---@param column cuda.Buffer
---@param rows cuda.Buffer from 1, and 0 for a missing value
---@return cuda.Buffer new
function gaps.take(work, column, rows)
  local own <close> = work:inner()
  local source = gaps.allow(own, column)
  return source:take(rows, { outside = "fill", fill = not core.column_type(source) and NAN or nil })
end

---@param work cuda.Workspace
---@param column cuda.Buffer
---@param is_missing cuda.Buffer
---@return cuda.Buffer new
function gaps.mark(work, column, is_missing)
  local own <close> = work:inner()
  local source = gaps.allow(own, column)
  return api.where(is_missing, not core.column_type(source) and NAN, source)
end

---Unlike `find`, it does not wait for the device.
---@param work cuda.Workspace
---@param column cuda.Buffer
---@return cuda.Buffer? is_missing a temporary; nil if its type has no missing values
function gaps.mask(work, column)
  return gaps.are_possible(column) and work:keep(column:ismissing()) or nil
end

---@param work cuda.Workspace
---@param column cuda.Buffer
---@return cuda.Buffer? is_missing a temporary, or nil if no value is. It may wait for the device
function gaps.find(work, column)
  local is_missing = gaps.mask(work, column)
  return is_missing and is_missing:any() and is_missing or nil
end

return gaps
