-- Turns text into positions among other labels. The work follows the rows at hand: of a column with more labels than
-- rows, only the rows' own strings are looked at.
--
-- For example, {"b", "d"} and {"a", "b"} are unified by adding both to one set. That is sorted to {"a", "b", "d"}, and
-- they become the plain positions {2, 3} and {1, 2}.
local Labels = require("cuda.tables.labels")
local StringSet = require("cuda.tables.string_set")
local Workspace = require("cuda.arrays.workspace")
local check = require("cuda.support.check")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local nested = require("cuda.tables.nested")
local strings = require("cuda.tables.strings")
local text = require("cuda.support.text")

local recoding = {}

local FEW_LABELS = 1024 -- Going through so many costs no more than a launch does.

---@param value any that was given where text is wanted
function recoding.refuse(value)
  local type = core.column_type(value)
  check.fail(
    "text cannot be mixed with %s; cuda.text.number(c) reads the numbers that it spells, c:ismissing() finds its "
      .. 'missing values, and c:view("i32") gives its positions',
    type == columns.TIME and "times" or "numbers"
  )
end

---@param value any a string, false, or lists of those
---@return (string|false)[]
local function flat_strings(value)
  local flat = nested.flatten(value)
  for _, leaf in ipairs(flat) do
    if type(leaf) == "number" or core.type(leaf) == "buffer" then
      recoding.refuse(leaf)
    elseif leaf ~= false then
      check.type(leaf, "a label", "string")
    end
  end
  return flat
end

---@param work cuda.Workspace
---@param column cuda.Buffer of text
---@return cuda.Strings strings that include all which its rows have
---@return fun(entries: cuda.Buffer, missing: integer): cuda.Buffer spread gives each row the entry of its string
function recoding.in_use(work, column)
  local labels, positions = assert(columns.labels_of(column)), columns.as(column, nil)
  positions = work:packed(work:local_copy(positions), "i32")
  if labels.count <= math.max(positions.size, FEW_LABELS) then
    return labels:on(work),
      function(entries, missing)
        return strings.look_up(work, entries, positions, missing)
      end
  end
  return labels:at(work, positions), function(entries)
    return entries:reshape(positions.shape):clone()
  end
end

---@param column any
function recoding.check_text(column)
  if not columns.labels_of(column) then
    check.expected(column, "what is read", "a column of text")
  end
end

---As `in_use`, for the operand of a text function, whose device the workspace gets.
---@param work cuda.Workspace
---@param column any
---@return cuda.Strings
---@return fun(entries: cuda.Buffer, missing: integer): cuda.Buffer spread
function recoding.admit(work, column)
  recoding.check_text(column)
  return recoding.in_use(work:use(column.device), column)
end

---@param value any a column of text, a string, false, or lists of those
---@param labels cuda.TextLabels
---@param most? integer With it, labels are added, up to so many. Without it, a string that is none gets -1.
---@return any positions plain, and of the value's form; nil if there would be too many labels
function recoding.recode(value, labels, most)
  local own = columns.labels_of(value)
  if rawequal(own, labels) then
    return columns.as(value, nil)
  elseif not own then
    local positions = labels:positions_of(flat_strings(value), most)
    return positions and nested.reshape(value, positions)
  end
  local work <close> = Workspace.open():use(value.device)
  local used, spread = recoding.in_use(work, value)
  if most then -- The labels that no row has are not to be added.
    local found = spread(labels:find(work, used), 0)
    if found.size == 0 or found:min() >= 0 then
      return found
    end
    local absent = work:keep(columns.as(value, nil)[work:keep(work:keep(found):lt(0))])
    if not labels:add(work, own:at(work, work:packed(work:keep(absent:unique()), "i32")), most) then
      return nil
    end
  end
  return spread(labels:find(work, used), 0)
end

---@param positions any as `recode` gives them
---@return boolean
function recoding.has_absent(positions)
  if core.type(positions) then
    return positions.size > 0 and positions:min() < 0
  end
  for _, position in ipairs(nested.flatten(positions)) do
    if position < 0 then
      return true
    end
  end
  return false
end

---Gives Lua's strings labels of their own, in byte order.
---@param parts any[] which are replaced by positions
---@return cuda.ColumnType
function recoding.of_strings(parts)
  local distinct, is_known = {}, {}
  for _, part in ipairs(parts) do
    for _, label in ipairs(flat_strings(part)) do
      if label and not is_known[label] then
        distinct[#distinct + 1], is_known[label] = label, true
      end
    end
  end
  local labels = Labels.of_list((core.sorted_strings(distinct)), false)
  for i, part in ipairs(parts) do
    parts[i] = recoding.recode(part, labels)
  end
  return columns.text(labels)
end

---@param parts any[] which are replaced by positions
---@param device cuda.Device
---@return cuda.TextLabels labels of all, in byte order
local function merge(parts, device)
  local work <close> = Workspace.open():use(device)
  local set <close> = StringSet.new(work, 1)
  local numbers, spreads = {}, {}
  for i, part in ipairs(parts) do
    local used
    if columns.labels_of(part) then
      used, spreads[i] = recoding.in_use(work, part)
    else
      used = strings.upload(work, flat_strings(part))
    end
    numbers[i] = work:keep(set:add(used, math.min(#used.bytes, (select(2, strings.measure(work, used))))))
  end
  local labels = Labels.of_set(set)[1]
  for i, part in ipairs(parts) do
    set:renumber(numbers[i])
    parts[i] = spreads[i] and spreads[i](numbers[i], 0) or nested.reshape(part, numbers[i]:totable())
  end
  return labels
end

---@param parts any[] which are replaced by positions, if the labels cover them all
---@param labels cuda.TextLabels
---@return any? part the first that they do not cover
local function recode_all(parts, labels)
  local recoded = {}
  for i, part in ipairs(parts) do
    recoded[i] = recoding.recode(part, labels)
    if not rawequal(columns.labels_of(part), labels) and recoding.has_absent(recoded[i]) then
      return part
    end
  end
  table.move(recoded, 1, #parts, 1, parts)
end

---Recodes parts for the labels of one of them if those cover all, and otherwise for all their labels in byte order.
---@param parts any[] columns of text, strings, false and lists, which are replaced by positions
---@param model cuda.Buffer a column among them
---@param is_for_order? boolean the positions must compare as the strings do
---@return cuda.ColumnType
function recoding.unify(parts, model, is_for_order)
  local own, doubt = core.column_type(model), nil
  for _, part in ipairs(parts) do
    doubt = doubt or core.column_type(part) and core.column_type(part).doubt
    if is_for_order then
      columns.check_settled(part, "order")
    end
  end
  if not is_for_order or own.labels:is_ordered() then
    local uncovered = recode_all(parts, own.labels)
    if uncovered == nil then
      return doubt == own.doubt and own or columns.text(own.labels, doubt)
    elseif is_for_order and own.labels.is_given then
      local shown = type(uncovered) == "string" and text.quoted(uncovered, 60, 57) or "some of the other text"
      check.fail("the column is ordered by the labels that it was given, and %s is not among them", shown)
    end
  end
  return columns.text(merge(parts, model.device), doubt)
end

---@param column cuda.Buffer of any type
---@return cuda.Buffer keys plain numbers in the order of its values
---@return fun(keys: cuda.Buffer): cuda.Buffer restore turns a new buffer of such numbers into one of its type
function recoding.sort_keys(column)
  local type, keys = core.column_type(column), { column }
  if not (type and type.labels) or type.labels:is_ordered() then
    return columns.as(column, nil), function(found)
      return type and core.make_column(found, type) or found
    end
  end
  local ranked = columns.text(merge(keys, column.device))
  return keys[1],
    function(found)
      local _ <close> = found
      return core.make_column(recoding.recode(columns.as(found, ranked), type.labels), type)
    end
end

return recoding
