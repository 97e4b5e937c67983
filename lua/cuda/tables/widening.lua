-- Gives the parts of a column, from several frames, the type that they would have had in one file.
--
-- For example, the i64 {1, 2} and the f64 {NaN} both become f64. With 2^60 + 1 in place of 2, a double would round, so
-- they become i64 with a missing value.
local Workspace = require("cuda.arrays.workspace")
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local gaps = require("cuda.tables.gaps")

local widening = {}

---@param part cuda.Buffer
---@return "text"|"time"|"bool"|"number"
function widening.kind_of(part)
  local name = columns.type_of(part)
  return (name == "text" or name == "time" or name == "bool") and name or "number"
end

---@param part cuda.Buffer
---@return boolean
function widening.has_values(part)
  local is_missing <close> = #part > 0 and part:ismissing() or nil
  return is_missing ~= nil and not is_missing:all()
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
      widened[i] = gaps.exactly_as(work, part, name)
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
---@param place_of fun(number: integer): string
---@return cuda.Buffer[] parts of one type, which may be temporaries
local function widen(work, name, parts, place_of)
  local is_alike = true
  for _, part in ipairs(parts) do
    is_alike = is_alike and columns.type_of(part) == columns.type_of(parts[1])
  end
  if is_alike then
    return parts
  end
  local filled, model, kept = {}, nil, {}
  for i, part in ipairs(parts) do
    filled[i] = widening.has_values(part)
    model = filled[i] and (not model or widening.kind_of(parts[model]) == "bool") and i or model
  end
  model = model or 1
  local kind = widening.kind_of(parts[model])
  for i, part in ipairs(parts) do
    if filled[i] and widening.kind_of(part) ~= kind and not (kind == "text" and widening.kind_of(part) == "bool") then
      local form = "column '%s' is %s in %s, and %s in %s; convert one, or load both with types"
      check.fail(form, name, columns.type_of(parts[model]), place_of(model), columns.type_of(part), place_of(i))
    elseif kind == "bool" and not filled[i] and #part > 0 then
      kind = "text" -- A bool cannot be missing.
    end
  end
  for i, part in ipairs(parts) do
    local place = { device = part.device }
    if (filled[i] or i == model) and kind == "text" and widening.kind_of(part) == "bool" then
      kept[#kept + 1] = work:keep(api.where(part, "true", "false"))
    elseif filled[i] or i == model then
      kept[#kept + 1] = part
    elseif #part > 0 and kind == "text" then
      kept[#kept + 1] = work:keep(api.where(work:keep(api.zeros(#part, "bool", place)), "", false))
    elseif #part > 0 then
      local missing = work:keep(api.full(#part, 0 / 0, "f64", place))
      kept[#kept + 1] = columns.as(missing, kind == "time" and columns.TIME or nil)
    end
  end
  return kind ~= "number" and kept
    or widen_numbers(work, kept)
    or check.fail("no dtype holds all the values of column '%s' exactly; convert it with :astype", name)
end

---@param number integer
---@return string
local function frame_numbered(number)
  return "frame " .. number
end

---@param name string of the column
---@param parts cuda.Buffer[]
---@param place_of? fun(number: integer): string where a part is from, for errors
---@return cuda.Buffer new with the file type that they all have
function widening.concat(name, parts, place_of)
  local work <close> = Workspace.open():use(parts[1].device)
  local file_type = core.file_type(parts[1])
  for _, part in ipairs(parts) do
    file_type = core.file_type(part) == file_type and file_type or 0
  end
  return core.set_file_type(core.concat(widen(work, name, parts, place_of or frame_numbered)), file_type)
end

return widening
