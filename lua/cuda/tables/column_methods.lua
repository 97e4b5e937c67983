-- Teaches the functions that select, order and compare to take text and times. Their drivers see plain numbers.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")

local Buffer, meaning_of = class.methods("buffer"), core.meaning_of

---@param meaning cuda.Meaning
---@param result any new
---@return any ...
local function marked(meaning, result, ...)
  return core.type(result) == "buffer" and core.set_meaning(result, meaning) or result, ...
end

---@param value any
---@return any
local function plain(value)
  return columns.as(value, nil)
end

---@param f function whose first result holds elements of its first argument. Its second may be positions
---@return function
local function keeping(f)
  return function(buffer, ...)
    local meaning = meaning_of(buffer)
    if meaning_of((...)) then
      return marked(meaning, f(plain(buffer), plain((...)), select(2, ...)))
    elseif meaning then
      return marked(meaning, f(plain(buffer), ...))
    end
    return f(buffer, ...)
  end
end

for name in ("take take_along sort topk unique flatten roll tile repeat_each"):gmatch("%S+") do
  Buffer[name] = keeping(Buffer[name])
end
core.buffer_keys.index, core.buffer_keys.get = keeping(core.buffer_keys.index), keeping(core.buffer_keys.get)

for name in ("argsort bincount nonzero"):gmatch("%S+") do
  local f = Buffer[name]
  Buffer[name] = function(buffer, ...)
    return f(plain(buffer), ...)
  end
end

---@param value any
---@return boolean
local function is_strings(value)
  return type(value) == "string" or type(value) == "table" and type(value[1]) == "string"
end

---Values to compare with a column, or to write to it, as its own numbers.
---@param column cuda.Buffer
---@param values any
---@param absent? integer stands for text that it has no label for; without it, that is an error
---@return any
local function in_terms_of(column, values, absent)
  local labels = column.labels
  if not labels then
    return columns.seconds(values)
  elseif meaning_of(values) == true then
    check.fail("text cannot be mixed with times")
  elseif not is_strings(values) and not meaning_of(values) or rawequal(meaning_of(values), labels) then
    return plain(values)
  end
  if type(values) == "table" then
    values = columns.read_strings(values, "labels")
  end
  return columns.recode(values, columns.codes_of(labels), absent)
end

local isin, searchsorted, put, assign = Buffer.isin, Buffer.searchsorted, Buffer.put, core.buffer_keys.assign

---Looks each position up, which is quicker than searching for it.
---@param column cuda.Buffer of text
---@param strings string[]
---@return cuda.Buffer
local function has_label_among(column, strings)
  local is_wanted = columns.codes_of(columns.read_strings(strings, "labels"))
  local verdicts = { false } -- for what is missing
  for code, label in ipairs(column.labels) do
    verdicts[code + 1] = is_wanted[label] ~= nil
  end
  local lookup <close> = api.from(verdicts, "bool", { device = column.device })
  return lookup:take(plain(column), { origin = 0, outside = "fill" })
end

---@param values any
---@return cuda.Buffer
function Buffer:isin(values)
  if type(values) == "table" and is_strings(values) and type(meaning_of(self)) == "table" then
    return has_label_among(self, values)
  end
  return isin(plain(self), meaning_of(self) and in_terms_of(self, values, -1) or values)
end

---@param values any
---@param options? cuda.SearchOptions
---@return cuda.Buffer|integer
function Buffer:searchsorted(values, options)
  return searchsorted(plain(self), meaning_of(self) and in_terms_of(self, values) or values, options)
end

---@param positions any
---@param values any
---@param ... any axis?, opts?
---@return cuda.Buffer
function Buffer:put(positions, values, ...)
  put(plain(self), plain(positions), meaning_of(self) and in_terms_of(self, values) or values, ...)
  return self
end

---@param buffer cuda.Buffer
---@param key cuda.Buffer
---@param values any
function core.buffer_keys.assign(buffer, key, values)
  assign(plain(buffer), plain(key), meaning_of(buffer) and in_terms_of(buffer, values) or values)
end

---@param f function of two operands
---@param a any
---@param b any
---@return any
local function compare(f, a, b)
  if meaning_of(a) then
    return f(plain(a), in_terms_of(a, b, -1))
  end
  return f(meaning_of(b) and in_terms_of(b, a, -1) or a, plain(b))
end

local equal = api.equal

---@param a cuda.Buffer
---@param b cuda.Buffer
---@return boolean
function api.equal(a, b)
  return compare(equal, a, b)
end

---@param where function
---@param condition any
---@param choices any[] of which one is a column
---@return cuda.Buffer
local function choose(where, condition, choices)
  local first, second = meaning_of(choices[1]), meaning_of(choices[2])
  if first == true or second == true then
    return marked(true, where(condition, columns.seconds(choices[1]), columns.seconds(choices[2])))
  end
  local labels = columns.unify(choices, first or second)
  return marked(labels, where(condition, choices[1], choices[2]))
end

---Takes over the call of an operator or function that has a column among its operands.
---@param operation cuda.Operation
---@param ... any
---@return any
function core.buffer_keys.operate(operation, ...)
  local name, call, operands = operation.name, assert(operation.call), table.pack(...)
  if name == "eq" or name == "ne" then
    return compare(call, ...)
  elseif name == "where" and not meaning_of(operands[1]) then
    return choose(call, operands[1], { operands[2] or false, operands[3] or false })
  end
  for i = 1, operands.n do
    if type(meaning_of(operands[i])) == "table" then
      core.refuse_text()
    end
    if type(operands[i]) ~= "table" then
      operands[i] = columns.seconds(operands[i])
    end
  end
  return call(table.unpack(operands, 1, operands.n))
end
