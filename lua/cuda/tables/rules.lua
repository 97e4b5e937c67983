-- What operations do with text and times. A row of the registry names one of these rules, which then takes over each
-- call that has a column among its arguments. It gives the operation plain numbers, and its result a column type.
--
-- For example, `city:sort()` goes to `keep`. That sorts the positions, and gives the result the labels of `city`.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")

---@alias cuda.ColumnRule fun(call: function, ...: any): ...any

---@type table<string, cuda.ColumnRule>
local rules = {}

local type_of = core.column_type

---@param value any
---@return any
local function plain(value)
  return columns.as(value, nil)
end

---@param type? cuda.ColumnType
---@param result any new
---@return any ...
local function marked(type, result, ...)
  return core.type(result) == "buffer" and core.make_column(result, type) or result, ...
end

---@param ... any
---@return any ... the same, with each column as its plain numbers
local function all_plain(...)
  local values = table.pack(...)
  for i = 1, values.n do
    values[i] = plain(values[i])
  end
  return table.unpack(values, 1, values.n)
end

---@param value any
---@return boolean
local function is_strings(value)
  return type(value) == "string" or type(value) == "table" and type(value[1]) == "string"
end

---Values to compare with a buffer, or to write to it, as its own numbers.
---@param buffer any
---@param values any
---@param absent? integer stands for text that it has no label for; without it, that is an error
---@return any
local function in_terms_of(buffer, values, absent)
  local own, theirs = type_of(buffer), type_of(values)
  if not own then
    return values
  elseif own == columns.TIME then
    return columns.seconds(values)
  elseif theirs == columns.TIME then
    check.fail("text cannot be mixed with times")
  elseif theirs == own or not theirs and not is_strings(values) then
    return plain(values)
  end
  if type(values) == "table" then
    values = columns.read_strings(values, "labels")
  end
  return columns.recode(values, columns.positions_of(own.labels), absent)
end

---Text is refused, and times are seconds, which strings may spell.
function rules.arithmetic(call, ...)
  local operands = table.pack(...)
  for i = 1, operands.n do
    if type_of(operands[i]) then
      core.admit(operands[i], "an operand")
    end
    if type(operands[i]) ~= "table" then
      operands[i] = columns.seconds(operands[i])
    end
  end
  return call(table.unpack(operands, 1, operands.n))
end

---The first result holds elements of the first operand. Any other column serves as positions.
function rules.keep(call, buffer, ...)
  return marked(type_of(buffer), call(all_plain(buffer, ...)))
end

---The result is computed from the first operand's numbers, and is not a column.
function rules.ignore(call, buffer, ...)
  return call(plain(buffer), ...)
end

---Text is equal where its labels are.
function rules.compare(call, a, b, ...)
  if type_of(a) then
    return call(plain(a), in_terms_of(a, b, -1), ...)
  end
  return call(in_terms_of(b, a, -1), plain(b), ...)
end

---The values are looked for in the first operand, so it must have their labels.
function rules.search(call, buffer, values, ...)
  return call(plain(buffer), in_terms_of(buffer, values), ...)
end

---A list of strings becomes a boolean for each label, since looking that up is quicker than searching.
function rules.member(call, buffer, values, ...)
  if not (type(values) == "table" and is_strings(values) and type_of(buffer) and buffer.labels) or ... ~= nil then
    return call(plain(buffer), in_terms_of(buffer, values, -1), ...)
  end
  local is_wanted = columns.positions_of(columns.read_strings(values, "labels"))
  local is_member = { false } -- for what is missing
  for position, label in ipairs(buffer.labels) do
    is_member[position + 1] = is_wanted[label] ~= nil
  end
  local lookup <close> = api.from(is_member, "bool", { device = buffer.device })
  return lookup:take(plain(buffer), { origin = 0, outside = "fill" })
end

---Values are written to the first operand at some positions.
function rules.write(call, buffer, positions, values, ...)
  call(plain(buffer), plain(positions), in_terms_of(buffer, values), ...)
  return buffer
end

---The same, with positions for each axis before the values.
function rules.write_last(call, buffer, ...)
  local arguments = table.pack(all_plain(...))
  arguments[arguments.n] = in_terms_of(buffer, (select(arguments.n, ...)))
  call(plain(buffer), table.unpack(arguments, 1, arguments.n))
  return buffer
end

---The result holds elements of the second and third operands, and has the labels of both.
function rules.choose(call, condition, first, second)
  local model = type_of(first) or type_of(second)
  if type_of(condition) then
    return rules.arithmetic(call, condition, first, second)
  elseif type_of(first) == columns.TIME or type_of(second) == columns.TIME then
    return marked(columns.TIME, call(condition, columns.seconds(first or false), columns.seconds(second or false)))
  end
  local choices = { first or false, second or false }
  local joint = columns.unify(choices, model)
  return marked(joint, call(condition, choices[1], choices[2]))
end

return rules
