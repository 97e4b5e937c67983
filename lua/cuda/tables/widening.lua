-- Gives the parts of a column, from several frames, the type that they would have had in one file.
--
-- For example, the i64 {1, 2} and the f64 {NaN} both become f64. With 2^60 + 1 in place of 2, a double would round, so
-- they become i64 with a missing value.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")

---@param part cuda.Buffer
---@return "text"|"time"|"bool"|"number"
local function kind_of(part)
  local name = columns.type_of(part)
  return (name == "text" or name == "time" or name == "bool") and name or "number"
end

---@param work cuda.Workspace
---@param part cuda.Buffer of numbers
---@param name string a dtype
---@return cuda.Buffer? converted nil if that would change a value. What is missing stays so
local function exactly_as(work, part, name)
  local is_nullable, numbers = core.column_type(part) == columns.NULLABLE, columns.as(part, nil)
  if not is_nullable and dtype.holds(name, part.dtype) then
    return work:packed(numbers, name)
  end
  local gaps, converted = work:keep(part:ismissing()), work:keep(numbers:astype(name))
  local is_same = work:keep(work:keep(converted:astype(part.dtype)):eq(numbers))
  -- The way back would hide a wrapped sign, and a double that was rounded up past the greatest integer.
  is_same = work:keep(is_same & work:keep(work:keep(converted:lt(0)):eq(work:keep(numbers:lt(0)))))
  for _, side in ipairs({ { converted, part.dtype }, { numbers, name } }) do
    if dtype.is_float(side[1].dtype) and dtype.is_whole(side[2]) then
      is_same = work:keep(is_same & work:keep(side[1]:lt(side[2] == "u64" and 2.0 ^ 64 or 2.0 ^ 63)))
    end
  end
  if not work:keep(is_same | gaps):all() then
    return nil
  end
  return work:keep(api.where(gaps, name == "f64" and 0 / 0 or columns.MISSING.nullable, converted))
end

---@param work cuda.Workspace
---@param parts cuda.Buffer[]
---@return cuda.Buffer[]? widened nil if no dtype holds them all
local function widen_numbers(work, parts)
  local promoted, has_gaps = parts[1].dtype, false
  for _, part in ipairs(parts) do
    promoted = api.promote(promoted, part.dtype)
    has_gaps = has_gaps or not dtype.is_whole(part.dtype) or core.column_type(part) == columns.NULLABLE
  end
  local choices = has_gaps and { "f64", "i64" } or { dtype.is_whole(promoted) and promoted or "i64", "u64" }
  if dtype.lanes(promoted) > 1 or dtype.is_complex(promoted) then
    return nil
  end
  for _, name in ipairs(choices) do
    local widened = {}
    for i, part in ipairs(parts) do
      widened[i] = exactly_as(work, part, name)
      if not widened[i] then
        break
      end
      widened[i] = columns.as(widened[i], has_gaps and name == "i64" and columns.NULLABLE or nil)
    end
    if #widened == #parts then
      return widened
    end
  end
end

---@param work cuda.Workspace
---@param name string of the column
---@param parts cuda.Buffer[] one from each frame
---@return cuda.Buffer[] parts of one type, which may be temporaries
return function(work, name, parts)
  local is_alike = true
  for _, part in ipairs(parts) do
    is_alike = is_alike and columns.type_of(part) == columns.type_of(parts[1])
  end
  if is_alike then
    return parts
  end
  local filled, model, kept = {}, nil, {}
  for i, part in ipairs(parts) do
    filled[i] = #part > 0 and not work:keep(part:ismissing()):all()
    model = filled[i] and (not model or kind_of(parts[model]) == "bool") and i or model
  end
  model = model or 1
  local kind = kind_of(parts[model])
  for i, part in ipairs(parts) do
    if filled[i] and kind_of(part) ~= kind and not (kind == "text" and kind_of(part) == "bool") then
      local form = "column '%s' is %s in frame %d, and %s in frame %d; convert one, or load both with types"
      check.fail(form, name, columns.type_of(parts[model]), model, columns.type_of(part), i)
    elseif kind == "bool" and not filled[i] and #part > 0 then
      kind = "text" -- A bool cannot be missing.
    end
  end
  for i, part in ipairs(parts) do
    local place = { device = part.device }
    if (filled[i] or i == model) and kind == "text" and kind_of(part) == "bool" then
      kept[#kept + 1] = work:keep(api.where(part, "true", "false"))
    elseif filled[i] or i == model then
      kept[#kept + 1] = part
    elseif #part > 0 and kind == "text" then
      kept[#kept + 1] = work:keep(api.where(work:keep(api.zeros(#part, "bool", place)), "", false))
    elseif #part > 0 then
      local gaps = work:keep(api.full(#part, 0 / 0, "f64", place))
      kept[#kept + 1] = columns.as(gaps, kind == "time" and columns.TIME or nil)
    end
  end
  return kind ~= "number" and kept
    or widen_numbers(work, kept)
    or check.fail("no dtype holds all the values of column '%s' exactly; convert it with :astype", name)
end
