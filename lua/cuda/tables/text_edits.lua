-- The functions of cuda.text that give text: the launcher of kernels/runtime/text/edits.h. Each makes a string for each
-- label or distinct value, and those become the labels of the result.
local Labels = require("cuda.tables.labels")
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local distinct = require("cuda.arrays.distinct")
local dtype = require("cuda.memory.dtype")
local frames = require("cuda.tables.frame")
local gaps = require("cuda.tables.gaps")
local optional = require("cuda.support.optional")
local recoding = require("cuda.tables.recoding")
local registry = require("cuda.arrays.registry")
local strings = require("cuda.tables.strings")
local takes = require("cuda.arrays.takes")
local templates = require("cuda.kernels.templates")
local text = require("cuda.support.text")
local time_format = require("cuda.tables.time_format")

local KERNELS = templates.declare("text/edits.h", { edit_strings = {}, spell_values = {} })
templates.ready_made(KERNELS, function(add)
  add(KERNELS.edit_strings, templates.EITHER)
  add(KERNELS.spell_values, templates.EITHER)
end)

local LOWER, UPPER, TRIM, SUB, PART, REPLACE, APPEND = 0, 1, 2, 3, 4, 5, 6
local SPELL_I64, SPELL_U64, SPELL_F64, SPELL_TRUTH, SPELL_TIME = 0, 1, 2, 3, 4
local BY_LABEL = { origin = 0, outside = "clamp" }

local case_tables = {} ---@type table<integer, string>

---@param work cuda.Workspace
---@param template cuda.Template
---@param count integer
---@param ... any the arguments after those that both kernels share
---@return cuda.Strings? temporaries nil if that takes a table of cases
local function make_strings(work, template, count, ...)
  local spans, lengths = work:temporary(count, "i64"), work:temporary(count, "i64")
  local faults = work:zeros(3, "i32")
  work:launch(template(false), count, core.null, spans, lengths, faults, count, ...)
  local ends = work:keep(lengths:cumsum())
  local is_too_long, needs_cases, is_too_late = table.unpack(faults:totable())
  if is_too_long ~= 0 then
    check.fail("a label has a limit of 256 MiB, and one of the results is longer")
  elseif is_too_late ~= 0 then
    check.fail("one of the times is infinite, or a million years away")
  elseif needs_cases ~= 0 then
    return nil
  end
  local bytes = work:temporary(count > 0 and ends[-1] or 0, "u8")
  work:launch(template(true), count, bytes, spans, ends, faults, count, ...)
  return { bytes = bytes, spans = spans }
end

---@class cuda.Edit
---@field kind integer
---@field first? integer
---@field last? integer
---@field others? cuda.Strings
---@field cases? cuda.Buffer

---@param work cuda.Workspace
---@param given cuda.Strings
---@param edit cuda.Edit
---@return cuda.Strings temporaries
local function apply(work, given, edit)
  local others = edit.others or { bytes = core.null, spans = core.null }
  local edited = make_strings(
    work,
    KERNELS.edit_strings,
    #given.spans,
    given.bytes,
    given.spans,
    edit.kind,
    edit.first or 0,
    edit.last or 0,
    others.bytes,
    others.spans,
    edit.cases or core.null,
    edit.cases and #edit.cases or 0
  )
  if edited then
    return edited
  end
  case_tables[edit.kind] = case_tables[edit.kind] or optional("cuda.libicu").cases(edit.kind == UPPER)
  edit.cases = strings.upload_bytes(work, case_tables[edit.kind]):view("u64")
  return apply(work, given, edit)
end

---@param work cuda.Workspace
---@param made cuda.Strings
---@param spread fun(entries: cuda.Buffer, missing: integer): cuda.Buffer
---@return cuda.Buffer
local function column_of(work, made, spread)
  local labels, positions = Labels.of_strings(work, made)
  return core.make_column(spread(positions, 0), columns.text(labels))
end

---@param name string
---@param required integer the arguments after the column
---@param read fun(work: cuda.Workspace, ...: any): cuda.Edit
local function define_edit(name, required, read)
  registry.define("cuda.text." .. name, {
    required = 1 + required,
    kernels = { KERNELS },
    run = function(work, column, ...)
      local used, spread = recoding.admit(work, column)
      return column_of(work, apply(work, used, read(work, ...)), spread)
    end,
  })
end

for name, kind in pairs({ lower = LOWER, upper = UPPER, trim = TRIM }) do
  define_edit(name, 0, function()
    return { kind = kind }
  end)
end

---@param value any
---@param what string
---@return integer place within the limits of a label, so that the kernel's sums cannot wrap
local function read_place(value, what)
  return math.max(math.min(check.integer(value, what), 2 * strings.LONGEST), -2 * strings.LONGEST)
end

---@param value any
---@param what string
---@return string
local function not_empty(value, what)
  if check.type(value, what, "string") == "" then
    check.fail("%s cannot be empty", what)
  end
  return value
end

define_edit("sub", 2, function(_, first, last)
  last = last == nil and -1 or last
  return { kind = SUB, first = read_place(first, "the first position"), last = read_place(last, "the last position") }
end)

define_edit("part", 2, function(work, separator, number)
  if read_place(number, "the part's number") == 0 then
    check.fail("parts count from 1, or from -1 for the last")
  end
  local others = strings.upload(work, { not_empty(separator, "the separator") })
  return { kind = PART, first = read_place(number, "the part's number"), others = others }
end)

define_edit("replace", 2, function(work, old, new)
  local both = { not_empty(old, "what is replaced"), check.type(new, "the replacement", "string") }
  return { kind = REPLACE, others = strings.upload(work, both) }
end)

---@param work cuda.Workspace
---@param column cuda.Buffer
---@return cuda.Buffer values a temporary with the distinct ones, of the column's type
---@return fun(entries: cuda.Buffer): cuda.Buffer spread gives each row the entry of its value
local function distinct_values(work, column)
  local numbers = work:packed(work:admit(columns.as(column, nil), "the column")):reshape(-1)
  local values, labels = distinct.number(work, numbers)
  return columns.as(values, core.column_type(column)),
    function(entries)
      return entries:take(labels:reshape(column.shape), BY_LABEL)
    end
end

---@param work cuda.Workspace
---@param parts cuda.Buffer[] of text
---@return table<cuda.Buffer, cuda.Strings> each one's strings, for every combination of them that a row has
---@return fun(entries: cuda.Buffer, missing: integer): cuda.Buffer spread
local function combinations_of(work, parts)
  if #parts == 1 then
    local used, spread = recoding.admit(work, parts[1])
    return { [parts[1]] = used }, spread
  end
  local keys, by_part = {}, {}
  for i, part in ipairs(parts) do
    if part.shape ~= parts[1].shape then
      check.fail("the columns have the shapes %s and %s", parts[1].shape, part.shape)
    end
    keys[i] = work:packed(work:admit(columns.as(part, nil), "a column"), "i32"):reshape(-1)
  end
  local groups = work:keep(api.group(keys))
  for i, positions in ipairs(groups.keys) do
    by_part[parts[i]] = assert(columns.labels_of(parts[i])):at(work, positions)
  end
  return by_part,
    function(entries)
      return entries:take(groups.inverse:reshape(parts[1].shape), { outside = "clamp" })
    end
end

registry.define("cuda.text.concat", {
  required = -1,
  kernels = { KERNELS },
  run = function(work, ...)
    local given, parts = table.pack(...), {}
    for i = 1, given.n do
      if columns.labels_of(given[i]) then
        parts[#parts + 1] = given[i]
      elseif type(given[i]) ~= "string" then
        check.expected(given[i], ("part %d"):format(i), "a string or a column of text, as cuda.text.from gives")
      end
    end
    if #parts == 0 then
      check.fail("cuda.text.concat needs at least one column of text")
    end
    local by_part, spread = combinations_of(work, parts)
    local joined = by_part[given[1]]
    if not joined then
      joined = strings.upload(work, { given[1] })
      joined.spans = work:packed(joined.spans:broadcast(#by_part[parts[1]].spans))
    end
    for i = 2, given.n do
      local own = by_part[given[i]]
      joined =
        apply(work, joined, { kind = APPEND, first = own and 1, others = own or strings.upload(work, { given[i] }) })
    end
    return column_of(work, joined, spread)
  end,
})

---@param work cuda.Workspace
---@param values cuda.Buffer
---@param format string as string.format takes it
---@return cuda.Strings temporaries
local function format_numbers(work, values, format)
  local letter = format:gsub("%%%%", ""):match("^[^%%]*%%[-+ #0]*%d?%d?%.?%d?%d?([dixXoeEfgG])[^%%]*$")
  if not letter then
    check.expected(format, "the format", 'one for a single number, such as "%.2f" or "%05d"')
  end
  local list = values:totable()
  for i, value in ipairs(list) do
    if values.dtype == "bool" then
      value = value and 1 or 0
    elseif values.dtype == "u64" and value < 0 and not letter:find("[xXo]") then
      check.fail("a format cannot spell a u64 past 2^63; leave it out")
    end
    if value and value == value and letter:find("[dixXo]") and not math.tointeger(value) then
      check.fail("the format %q is for whole numbers, and one value is %s", format, value)
    end
    list[i] = value and value == value and text.format(format, value)
  end
  return strings.upload(work, list)
end

registry.define("cuda.text.from", {
  required = 2,
  kernels = { KERNELS },
  run = function(work, column, format)
    if columns.labels_of(column) and format == nil then
      return core.make_column(column:clone(), columns.text(assert(columns.labels_of(column))))
    elseif columns.labels_of(column) then
      check.fail("a format is for numbers and times, and this is text already")
    end
    takes.real_scalars("cuda.text.from", check.type(column, "what is spelled", "buffer").dtype)
    local values, spread = distinct_values(work, column)
    if format ~= nil and not column.time then
      return column_of(work, format_numbers(work, values, check.type(format, "the format", "string")), spread)
    end
    local spelled, name = SPELL_I64, "i64"
    if dtype.is_float(values.dtype) then
      spelled, name = column.time and SPELL_TIME or SPELL_F64, "f64"
    elseif values.dtype == "u64" or values.dtype == "bool" then
      spelled, name = values.dtype == "u64" and SPELL_U64 or SPELL_TRUTH, "u64"
    end
    format = format == nil and "" or time_format.read(format)
    local made = make_strings(
      work,
      KERNELS.spell_values,
      #values,
      work:packed(columns.as(values, nil), name),
      gaps.mask(work, values) or core.null,
      spelled,
      strings.upload_bytes(work, format),
      #format
    )
    return column_of(work, assert(made), spread)
  end,
})

---@param work cuda.Workspace
---@param results any[] false where one is missing
---@param kind? string the Lua type of the others
---@return cuda.Buffer temporary
local function column_of_results(work, results, kind)
  if kind == nil or kind == "string" then
    return work:keep(frames.text_of(results, work.device))
  elseif kind == "boolean" then
    return work:operand(results, "the results", "bool")
  end
  local name, is_missing = "i64", {}
  for i, result in ipairs(results) do
    name, is_missing[i], results[i] = math.type(result) == "float" and "f64" or name, not result, result or 0
  end
  local numbers, mask = work:operand(results, "the results", name), work:operand(is_missing, "the results", "bool")
  return mask:any() and work:keep(gaps.mark(work, numbers, mask)) or numbers
end

registry.define("cuda.text.map", {
  required = 2,
  run = function(work, column, f)
    recoding.check_text(column)
    check.callable(f, "what is called on each string")
    local values, spread = distinct_values(work, column)
    local results, kind, has_false = values:totable(), nil, false
    for i, label in ipairs(results) do
      if label then
        local result = f(label)
        if result and type(check.type(result, "a result", "string", "number", "boolean")) ~= (kind or type(result)) then
          check.fail("the function gave a %s and a %s, and a column has one type", kind, type(result))
        end
        results[i], kind, has_false = result or false, result and type(result) or kind, has_false or result == false
      end
    end
    return spread(column_of_results(work, results, kind or has_false and "boolean" or nil))
  end,
})
