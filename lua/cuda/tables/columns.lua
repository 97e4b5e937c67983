-- Buffers of text and of times, whose types bind/tables/column.h explains.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local core = require("cuda.core")
local text = require("cuda.support.text")
local times = require("cuda.tables.times")

---@class cuda.ColumnType
---@field kind "text"|"time"
---@field labels? string[]

local columns = { TIME = core.new_column_type("time") }

local LONGEST_LIST, LONGEST_SHOWN = (1 << 31) - 1, 40

---@param labels string[] which the type keeps
---@return cuda.ColumnType
function columns.text(labels)
  return core.new_column_type("text", text.list(labels))
end

---A view with another column type or with none, or the value itself if it has that one.
---@generic T
---@param value T
---@param type? cuda.ColumnType
---@return T
function columns.as(value, type)
  if core.column_type(value) == type then
    return value
  end
  return core.view_as_column(value, type)
end

---@param labels string[]
---@return table<string, integer>
function columns.positions_of(labels)
  local positions = {}
  for position, label in ipairs(labels) do
    positions[label] = position
  end
  return positions
end

---A private copy of a list of strings.
---@param list any
---@param what string
---@return string[]
function columns.read_strings(list, what)
  return check.list(list, what, LONGEST_LIST, function(entry)
    return check.type(entry, "each of the " .. what, "string")
  end)
end

---@param part any
---@return string[]? labels that it has, if it is text
local function labels_in(part)
  if type(part) == "string" then
    return { part }
  elseif type(part) == "table" then
    return part
  end
  return core.column_type(part) and part.labels
end

---The type of the first column, if its labels cover all the parts; otherwise one with all their labels, in byte order.
---@param parts any[]
---@param model cuda.ColumnType
---@return cuda.ColumnType
local function joint_type(parts, model)
  local first, is_known, joint = assert(model.labels), nil, nil
  for _, part in ipairs(parts) do
    local labels = labels_in(part)
    if labels and not rawequal(labels, first) then
      for _, label in ipairs(labels) do
        is_known = is_known or columns.positions_of(first)
        if not is_known[label] then
          joint = joint or table.move(first, 1, #first, 1, {})
          is_known[label], joint[#joint + 1] = 0, label
        end
      end
    end
  end
  return joint and columns.text((core.sorted_strings(joint))) or model
end

---Turns text into plain positions: a column into a new buffer, a string into a number, and a list into a list.
---@param part any a column, a string or a list of strings
---@param positions table<string, integer>
---@param absent? integer for a label that has no position; without it, that is an error
---@return any
function columns.recode(part, positions, absent)
  local recoded = {}
  for i, label in ipairs(labels_in(part) or {}) do
    recoded[i] = positions[label] or absent or check.fail("the column has no label %q; cuda.where adds one", label)
  end
  if type(part) ~= "userdata" then
    return type(part) == "string" and recoded[1] or recoded
  end
  table.insert(recoded, 1, 0) -- for what is missing
  local lookup <close> = api.from(recoded, "i32", { device = part.device })
  return lookup:take(columns.as(part, nil), { origin = 0 })
end

---Recodes parts for one list of labels. Those that are not text are taken to be such positions already.
---@param parts any[] which are replaced
---@param model cuda.ColumnType that of one of them
---@return cuda.ColumnType
function columns.unify(parts, model)
  for i, part in ipairs(parts) do
    parts[i] = type(part) == "table" and columns.read_strings(part, "labels") or part
  end
  local joint, positions = joint_type(parts, model), nil
  for i, part in ipairs(parts) do
    local own = labels_in(part)
    if rawequal(own, joint.labels) then
      parts[i] = columns.as(part, nil)
    elseif own then
      positions = positions or columns.positions_of(joint.labels)
      parts[i] = columns.recode(part, positions)
    end
  end
  return joint
end

---Turns a time, or a list of them, into plain seconds.
---@param value any
---@return any
function columns.seconds(value)
  if type(value) == "string" then
    return times.parse(value)
  elseif type(value) == "table" then
    return check.list(value, "times", LONGEST_LIST, function(entry)
      return type(entry) == "string" and times.parse(entry) or entry
    end)
  elseif labels_in(value) then
    check.fail("text cannot be mixed with times")
  end
  return columns.as(value, nil)
end

---An element as it is printed.
---@param value any
---@param scalar string
---@param column? cuda.ColumnType
---@return string
function columns.spell(value, scalar, column)
  if column == columns.TIME then
    return times.spell(value)
  elseif column and type(column.labels[value]) == "string" then
    return text.quoted(column.labels[value], LONGEST_SHOWN, LONGEST_SHOWN - 3)
  elseif column and value == 0 then
    return "nil"
  end
  return text.scalar(value, scalar)
end

---@param buffer cuda.Buffer
---@return string kind "text", "time" or its dtype
function columns.type_of(buffer)
  local column = core.column_type(buffer)
  return column and column.kind or buffer.dtype
end

return columns
