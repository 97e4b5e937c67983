-- What operations do with columns. A row of the registry names one of these rules, which then takes over each call that
-- has a column among its arguments. It gives the operation plain numbers, and its result a column type.
--
-- For example, `city:roll(1)` goes to `keep`. That rolls the positions, and gives the result the labels of `city`.
local api = require("cuda.support.api")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local nested = require("cuda.tables.nested")
local recoding = require("cuda.tables.recoding")
local values = require("cuda.tables.values")

---@alias cuda.ColumnRule fun(call: function, ...: any): ...any

local rules = {}

local type_of, labels_of = core.column_type, columns.labels_of
local FEW_LABELS = 4096

---@param value any
---@return any
local function plain(value)
  return columns.as(value, nil)
end

---@param type? cuda.ColumnType
---@param result any a new buffer, or a number
---@return any ...
local function marked(type, result, ...)
  if type and core.type(result) == "buffer" then
    return core.make_column(result, type), ...
  elseif type then
    return type:decode(result), ...
  end
  return result, ...
end

---@param ... any
---@return any ... the same, with each column as positions
local function all_positions(...)
  local given = table.pack(...)
  for i = 1, given.n do
    given[i] = columns.as_positions(given[i])
  end
  return table.unpack(given, 1, given.n)
end

---@param ... any the arguments of a call
---@return table options
---@return integer? place
local function options_in(...)
  for place = select("#", ...), 1, -1 do
    local last = select(place, ...)
    if last ~= nil then
      local is_options = type(last) == "table" and rawlen(last) == 0
      return is_options and last or {}, is_options and place or nil
    end
  end
  return {}
end

---Values to compare with a buffer, as its own numbers. A string that is none of its labels gets -1.
---@param buffer any
---@param given any
---@return any
local function in_terms_of(buffer, given)
  local own = type_of(buffer)
  if own == columns.TIME then
    return values.seconds(given)
  elseif not (own and own.labels) then
    return values.integers(given)
  end
  local positions = recoding.recode(given, own.labels)
  if own.doubt and not core.type(given) and recoding.has_absent(positions) then
    columns.check_settled(buffer, "compare a string that it lacks with")
  end
  return positions
end

---The function knows columns itself.
---@type cuda.ColumnRule
function rules.as_given(call, ...)
  return call(...)
end

---Text and nullable columns are refused, and times are seconds, which strings may spell.
---@type cuda.ColumnRule
function rules.arithmetic(call, ...)
  local operands = table.pack(...)
  for i = 1, operands.n do
    if type_of(operands[i]) then
      core.admit(operands[i], "an operand")
    end
    if type_of(operands[i]) or type(nested.first(operands[i])) == "string" then
      operands[i] = values.seconds(operands[i])
    end
  end
  return call(table.unpack(operands, 1, operands.n))
end

---@param result any
---@param is_time boolean
---@return any
local function time_if(result, is_time)
  return is_time and core.type(result) == "buffer" and result.dtype == "f64" and marked(columns.TIME, result) or result
end

---@param operand any
---@return boolean
local function is_time(operand)
  return type_of(operand) == columns.TIME or type(nested.first(operand)) == "string"
end

---A time and a number give a time.
---@type cuda.ColumnRule
function rules.add(call, a, b)
  return time_if(rules.arithmetic(call, a, b), is_time(a) ~= is_time(b))
end

---@type cuda.ColumnRule
function rules.subtract(call, a, b)
  return time_if(rules.arithmetic(call, a, b), is_time(a) and not is_time(b))
end

---The result lies among the operands, so times give a time.
---@type cuda.ColumnRule
function rules.between(call, ...)
  return time_if(rules.arithmetic(call, ...), true)
end

---The same for a reduction.
---@type cuda.ColumnRule
function rules.average(call, first, ...)
  local column = core.type(first) == "groups" and ... or first
  return time_if(call(first, ...), type_of(column) == columns.TIME and not options_in(...).out)
end

---The first result holds elements of the first operand. Any other column serves as positions.
---@type cuda.ColumnRule
function rules.keep(call, buffer, ...)
  return marked(type_of(buffer), call(plain(buffer), all_positions(...)))
end

---As `keep`, for a function that fills gaps with an option. By default they are missing.
---@param name string of the option
---@param has_gaps fun(options: table): boolean
---@return cuda.ColumnRule
function rules.keep_with_gaps(name, has_gaps)
  return function(call, buffer, ...)
    local arguments, given, place = table.pack(...), options_in(select(2, ...))
    if not type_of(buffer) or not has_gaps(given) then
      return rules.keep(call, buffer, ...)
    end
    local options = {}
    for key, value in next, given do
      options[key] = value
    end
    options[name] = type_of(buffer):encode(given[name] or false, buffer)
    place = place and place + 1 or math.max(arguments.n, 1) + 1
    arguments[place] = options
    return rules.keep(call, buffer, table.unpack(arguments, 1, math.max(place, arguments.n)))
  end
end

---The result is computed from the positions of text, and is not a column.
---@type cuda.ColumnRule
function rules.positions(call, buffer, ...)
  return call(columns.as_positions(buffer), ...)
end

---The first result holds distinct elements of the first operand, in order.
---@type cuda.ColumnRule
function rules.distinct(call, buffer, ...)
  local keys, restore = recoding.sort_keys(buffer)
  local results = table.pack(call(keys, ...))
  results[1] = restore(results[1])
  return table.unpack(results, 1, results.n)
end

---@type cuda.ColumnRule
function rules.sort(call, buffer, ...)
  columns.check_settled(buffer, "order")
  return rules.distinct(call, buffer, ...)
end

---@type cuda.ColumnRule
function rules.argsort(call, buffer, ...)
  columns.check_settled(buffer, "order")
  return call(recoding.sort_keys(buffer), ...)
end

---For the reductions that find an extreme, which pass over missing text and integers. Those have the least keys, so
---for the least value the keys are first lowered by 1, which wraps the missing ones round to the top.
---@param is_least boolean
---@param gives_position boolean
---@return cuda.ColumnRule
function rules.extreme(is_least, gives_position)
  return function(call, ...)
    local arguments, place = table.pack(...), core.type((...)) == "groups" and 2 or 1
    local column, options = arguments[place], options_in(...)
    if type_of(column) == nil or type_of(column) == columns.TIME then
      return gives_position and call(...) or rules.average(call, ...)
    elseif not gives_position and (options.out ~= nil or options.dtype ~= nil) then
      core.check_convertible(column)
    end
    columns.check_settled(column, "order")
    local keys, restore = recoding.sort_keys(column)
    local wide <close> = keys:astype(labels_of(column) and "u32" or "i64")
    local lowered <close> = is_least and wide - 1 or nil
    arguments[place] = lowered or wide
    local found = call(table.unpack(arguments, 1, arguments.n))
    if gives_position then
      return found
    end
    local listed <close> = core.type(found) and found or api.full(1, found, wide.dtype, { device = wide.device })
    local raised <close> = is_least and listed + 1 or nil
    local result = restore((raised or listed):astype(keys.dtype))
    return core.type(found) and result or result[1]
  end
end

---Text is equal where its labels are, and a missing value equals another.
---@type cuda.ColumnRule
function rules.compare(call, a, b, ...)
  if type_of(a) and (labels_of(a) or not labels_of(b)) then
    return call(plain(a), in_terms_of(a, b), ...)
  end
  return call(in_terms_of(b, a), plain(b), ...)
end

---@param a any
---@param b any
---@return any a as plain numbers that compare as the values do
---@return any b
local function in_one_order(a, b)
  local parts = { a or false, b or false }
  if labels_of(a) or labels_of(b) then
    recoding.unify(parts, labels_of(a) and a or b, true)
    return parts[1], parts[2]
  elseif type_of(a) == columns.TIME or type_of(b) == columns.TIME then
    return values.seconds(a), values.seconds(b)
  end
  return values.integers(a), values.integers(b)
end

---A missing value is neither less nor greater than anything.
---@type cuda.ColumnRule
function rules.order(call, ...)
  local given, a, b = { ... }, in_one_order(...)
  local result, missing = call(a, b), (labels_of(given[1]) or labels_of(given[2])) and 0 or columns.MISSING.nullable
  for i, keys in ipairs({ a, b }) do
    local may_miss = missing == 0 or type_of(given[i]) == columns.NULLABLE or given[i] == false
    if may_miss and (core.type(keys) or keys == missing) then
      local is_present <close> = core.type(keys) and keys:ne(missing) or nil
      local unmasked <close> = result
      result = unmasked & (is_present or false)
    end
  end
  return result
end

---The values are looked for in the first operand.
---@type cuda.ColumnRule
function rules.search(call, buffer, given, ...)
  local sorted, wanted = in_one_order(buffer, given)
  return call(sorted, wanted, ...)
end

---Among few labels a list becomes a boolean for each, since looking that up is quicker than searching.
---@type cuda.ColumnRule
function rules.member(call, buffer, given, ...)
  local labels, wanted = labels_of(buffer), in_terms_of(buffer, given)
  if not labels or labels.count > FEW_LABELS or type(wanted) ~= "table" or ... ~= nil then
    return call(plain(buffer), wanted, ...)
  end
  local is_member = {}
  for position = 0, labels.count do
    is_member[position + 1] = false
  end
  for _, position in ipairs(nested.flatten(wanted)) do
    is_member[position + 1] = position >= 0 or nil
  end
  local lookup <close> = api.from(is_member, "bool", { device = buffer.device })
  return lookup:take(plain(buffer), { origin = 0, outside = "fill" })
end

---@param buffer any
---@param given any
---@return any numbers to write to it
local function encoded_for(buffer, given)
  if type_of(buffer) then
    core.check_writable(buffer)
    return type_of(buffer):encode(given, buffer)
  elseif type_of(given) then
    core.check_convertible(given)
  end
  return plain(given)
end

---Values are written to the first operand at some positions.
---@type cuda.ColumnRule
function rules.write(call, buffer, positions, given, ...)
  if type_of(buffer) and options_in(...).combine ~= nil then
    core.admit(buffer, "the target")
  end
  call(plain(buffer), columns.as_positions(positions), encoded_for(buffer, given), ...)
  return buffer
end

---The same, with positions for each axis before the values.
---@type cuda.ColumnRule
function rules.write_last(call, buffer, ...)
  local arguments = table.pack(...)
  local numbers = encoded_for(buffer, table.remove(arguments, arguments.n))
  arguments = { all_positions(table.unpack(arguments, 1, arguments.n - 1)) }
  arguments[select("#", ...)] = numbers
  call(plain(buffer), table.unpack(arguments, 1, select("#", ...)))
  return buffer
end

---The result holds elements of the second and third operands, and has the labels of both.
---@type cuda.ColumnRule
function rules.choose(call, condition, first, second)
  local choices, model = { first or false, second or false }, type_of(first) and first or second
  if type_of(condition) then
    return rules.arithmetic(call, condition, first, second)
  elseif type_of(model) and not labels_of(first) and not labels_of(second) then
    local type = type_of(model)
    return marked(type, call(condition, type:encode(choices[1], model), type:encode(choices[2], model)))
  end
  model = labels_of(first) and first or second
  local joint = labels_of(model) and recoding.unify(choices, model) or recoding.of_strings(choices)
  local chosen = call(condition, choices[1], choices[2])
  if chosen.dtype ~= "i32" and not labels_of(model) then
    local wide <close> = chosen
    chosen = wide:astype("i32")
  end
  return marked(joint, chosen)
end

return rules
