-- Groups of rows with equal keys, and reductions over each.
local Workspace = require("cuda.arrays.workspace")
local api = require("cuda.support.api")
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local column_rules = require("cuda.tables.rules")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local counting = require("cuda.arrays.counting")
local distinct = require("cuda.arrays.distinct")
local dtype = require("cuda.memory.dtype")
local operation = require("cuda.arrays.operation")
local recoding = require("cuda.tables.recoding")
local registry = require("cuda.arrays.registry")
local sorting = require("cuda.arrays.sorting")
local statistics = require("cuda.arrays.statistics")
local takes = require("cuda.arrays.takes")
local text = require("cuda.support.text")
local types = require("cuda.arrays.types")

---@class cuda.GroupsState
---@field labels cuda.Buffer each row's group from 0, or -1
---@field count integer
---@field keys cuda.Buffer[]
---@field is_listed boolean the keys were given as a list
---@field counts cuda.Buffer
---@field is_recorded boolean each launch of a graph writes the labels again
---@field derived table<string, cuda.Buffer> fields that have been worked out

local state_of = class.owns("groups", function(state)
  for _, buffers in ipairs({ { state.labels, state.counts }, state.keys, state.derived }) do
    for _, buffer in pairs(buffers) do
      buffer:free()
    end
  end
end)

local label_in_range = operation.of_code(
  "group",
  "integer i64",
  nil,
  "$1 > 0 && uint64_t($1) <= uint64_t($2) ? int64_t($1) - 1 : -1",
  "into"
)
local join_labels = operation.of_code("group", "label label i64", "i64", "$1 * $3 + $2")
local position_or_zero = operation.of_code("group", "i64 i64", "i64", "$2 > 0 ? $1 : 0")
local label_from_one = operation.of_code("group", "label", "i64", "int64_t($1) + 1")

local DERIVED = {}

---@param state cuda.GroupsState
---@return cuda.Buffer
function DERIVED.first(state)
  local work <close> = Workspace.open():use(state.labels.device)
  local fold = { values = state.labels, width = 1, combine = "min", term = "POSITION", total = "i64" }
  local least = counting.combine(work, counting.of_labels(work, state.labels, state.count), fold)
  return position_or_zero(least:reshape(-1), state.counts)
end

---@param state cuda.GroupsState
---@return cuda.Buffer
function DERIVED.inverse(state)
  return label_from_one(state.labels)
end

---@param work cuda.Workspace
---@param key cuda.Buffer
---@param count integer
---@return cuda.Buffer values
---@return cuda.Buffer labels
local function label_by_number(work, key, count)
  if not dtype.is_integer(key.dtype) then
    check.fail("with count, the keys are integers, not %s", key.dtype)
  end
  local name = (key.dtype == "u64" or count <= api.dtype(key.dtype).max) and key.dtype or "i64"
  local values = api.arange(1, count, name, { device = key.device })
  return values, label_in_range(nil, work:result(#key, counting.label_dtype(count)), key, count)
end

---The first key decides first, so each later one splits the groups so far.
---@param work cuda.Workspace
---@param keys cuda.Buffer[]
---@return cuda.Buffer values of the last split
---@return cuda.Buffer labels
local function label_by_values(work, keys)
  local values, labels = distinct.label(work, keys[1])
  for i = 2, #keys do
    local own <close> = work:inner()
    local next_values, next_labels = distinct.label(own, keys[i])
    if #own:keep(values) * 1.0 * #own:keep(next_values) >= 2 ^ 63 then
      check.fail("the keys have too many distinct values: the limit of their product is 2^63")
    end
    values, labels = distinct.label(own, own:keep(join_labels(own:keep(labels), own:keep(next_labels), #next_values)))
  end
  return values, labels
end

registry.define("cuda.group", {
  required = 1,
  options = "count",
  kernels = distinct.KERNELS,
  run = function(work, given, options)
    local count, restores = options.count, {}
    local keys = sorting.read_keys(work, "group", given, function(key, number)
      if count ~= nil then -- The keys are then every position, in that order.
        restores[number] = function(values)
          return core.make_column(values, core.column_type(key))
        end
        return columns.as_positions(key)
      end
      key, restores[number] = recoding.sort_keys(key)
      return key
    end)
    local values, labels
    if count == nil then
      values, labels = label_by_values(work, keys)
    elseif #keys == 1 then
      values, labels = label_by_number(work, keys[1], check.at_least(count, "count", 0))
    else
      check.fail("count goes with one key, not %d", #keys)
    end
    local state =
      { labels = labels, count = #values, keys = { values }, is_listed = type(given) == "table", derived = {} }
    state.counts, state.is_recorded = counting.count_labels(labels, #values), core.is_recording()
    if #keys > 1 then
      work:keep(values)
      state.derived.first = DERIVED.first(state)
      for i, key in ipairs(keys) do
        state.keys[i] = key:take(state.derived.first, { outside = "clamp" })
      end
    end
    for i, restore in ipairs(restores) do
      state.keys[i] = restore(state.keys[i])
    end
    return core.new_object("groups", state)
  end,
})

class.compute("groups", { "keys", "counts", "first", "inverse" }, function(groups, field)
  local state = state_of(groups)
  if field == "keys" then
    local views = {}
    for i, key in ipairs(state.keys) do
      views[i] = key:readonly()
    end
    return state.is_listed and text.list(views) or views[1]
  elseif field == "counts" then
    return state.counts:readonly()
  elseif state.is_recorded or core.is_recording() then -- a kept result could be stale, or not yet written
    return DERIVED[field](state):readonly()
  end
  state.derived[field] = state.derived[field] or DERIVED[field](state)
  return state.derived[field]:readonly()
end)

class.extend("groups", {
  __len = function(groups)
    return state_of(groups).count
  end,
})

class.prints("groups", function(groups)
  return ("%d groups of %d rows"):format(#groups, #state_of(groups).labels)
end)

---One reduction's work. Any lanes or complex parts are columns.
---@class cuda.Grouped
---@field fold fun(combine: string, more?: table): cuda.Buffer
---@field counts fun(): cuda.Buffer of the values that count in each total
---@field ddof number

local divide = operation.of_code("mean", "f64 i64", nil, "double($1) / double($2)", "into")
local spread = {
  var = operation.of_code("var", "f64 i64 f64", nil, "$1 / fmax($2 - $3, 0.0)", "into"),
  std = operation.of_code("std", "f64 i64 f64", nil, "sqrt($1 / fmax($2 - $3, 0.0))", "into"),
}
local extreme_or_nan = operation.of_code("extreme", "f64 i64", nil, "$2 > 0 ? $1 : double(NAN)", "into")
local extreme_or_default = operation.of_code("extreme", "total i64 i64", nil, "$2 > 0 ? $1 : decltype($1)($3)", "into")

---@class cuda.GroupReduction
---@field result fun(scalar: string): string
---@field columns? cuda.ColumnRule
---@field write fun(out: cuda.Buffer, grouped: cuda.Grouped, work: cuda.Workspace)

---@type table<string, cuda.GroupReduction>
local REDUCTIONS = {
  sum = {
    result = types.widened,
    write = function(out, grouped)
      out:copy(grouped.fold("add"))
    end,
  },
  mean = {
    columns = column_rules.average,
    result = types.fractional,
    write = function(out, grouped)
      divide(nil, out, grouped.fold("add", { total = "f64" }), grouped.counts())
    end,
  },
}

for name, finish in pairs(spread) do
  local function write(out, grouped, work)
    local counts, means = grouped.counts(), grouped.fold("add", { total = "f64" })
    divide(nil, means, means, counts)
    local squares = grouped.fold("add", { total = "f64", term = "SQUARED_DISTANCE", centres = means })
    finish(nil, out, squares, counts, work:operand(grouped.ddof, "ddof", "f64"))
  end
  REDUCTIONS[name] = { result = types.fractional, write = write }
end

for name, opposite in pairs({ min = "max", max = "min" }) do
  local function write(out, grouped)
    local totals = grouped.fold(name)
    if dtype.is_float(out.dtype) then
      extreme_or_nan(nil, out, totals, grouped.counts())
    else
      local default = api.dtype(out.dtype)[opposite]
      extreme_or_default(nil, out, totals, grouped.counts(), default == true and 1 or default or 0)
    end
  end
  REDUCTIONS[name] = { result = tostring, write = write, columns = column_rules.extreme(name == "min", false) }
end

for name, reduction in pairs(REDUCTIONS) do
  local reduce = Workspace.planned(function(work, values, labels, counts, skips_nan, ddof)
    local rows, bins = counting.as_rows_of_reals(work:packed(values)), counting.of_labels(work, labels, #counts)
    local grouped = { ddof = ddof }
    function grouped.fold(combine, more)
      local fold = more or {}
      fold.values, fold.width, fold.combine, fold.skips_nan = rows, rows.shape[2], combine, skips_nan
      return counting.combine(work, bins, fold)
    end
    function grouped.counts()
      return skips_nan and grouped.fold("add", { total = "i64", term = "ONE" }) or counts:unsqueeze(2)
    end
    local scalar, lanes = dtype.split(values.dtype)
    local out = work:result(axes.replace(values.shape, 1, #counts), dtype.join(reduction.result(scalar), lanes))
    reduction.write(counting.as_rows_of_reals(out), grouped, work)
    return out
  end)
  registry.define("groups." .. name, {
    required = 2,
    options = spread[name] and "skip_nan ddof" or "skip_nan",
    columns = reduction.columns,
    kernels = { counting.KERNELS },
    run = function(work, groups, values, options)
      local state = state_of(groups)
      work:use(state.labels.device)
      local scalar = dtype.split(work:admit(values, "the values").dtype)
      local skips_nan = check.flag(options.skip_nan, "skip_nan") and not dtype.is_whole(scalar)
      if #values ~= #state.labels then
        check.fail("the keys have %d rows, and the values have shape %s", #state.labels, values.shape)
      elseif name == "min" or name == "max" then
        takes.real_scalars(name, scalar)
      elseif dtype.is_complex(scalar) and (skips_nan or spread[name]) then
        check.fail("of complex numbers, groups give plain sums and means; use their :real(), :imag() or :abs()")
      end
      return reduce(values, state.labels, state.counts, skips_nan, statistics.ddof(options))
    end,
  })
end
