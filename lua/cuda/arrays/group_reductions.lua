-- Sums, means, extremes and variances of each group, which need no sort.
local Workspace = require("cuda.arrays.workspace")
local api = require("cuda.support.api")
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local column_rules = require("cuda.tables.rules")
local counting = require("cuda.arrays.counting")
local dtype = require("cuda.memory.dtype")
local groups = require("cuda.arrays.groups")
local operation = require("cuda.arrays.operation")
local registry = require("cuda.arrays.registry")
local statistics = require("cuda.arrays.statistics")
local takes = require("cuda.arrays.takes")
local types = require("cuda.arrays.types")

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
    run = function(work, object, values, options)
      local state = groups.state_of(object)
      work:use(state.device)
      local scalar = dtype.split(work:admit(values, "the values").dtype)
      local skips_nan = check.flag(options.skip_nan, "skip_nan") and not dtype.is_whole(scalar)
      if #values ~= state.rows then
        check.fail("the keys have %d rows, and the values have shape %s", state.rows, values.shape)
      elseif name == "min" or name == "max" then
        takes.real_scalars(name, scalar)
      elseif dtype.is_complex(scalar) and (skips_nan or spread[name]) then
        check.fail("of complex numbers, groups give plain sums and means; use their :real(), :imag() or :abs()")
      end
      local labels = state.derived.runs
      if labels then -- With so many groups, reading the rows in their order is quicker than adding at random places.
        values = work:keep(values:take(state.derived.order, 1, { outside = "clamp" }))
      end
      labels = labels or state.derived.short_labels or groups.derive(state, "labels")
      return reduce(values, labels, state.counts, skips_nan, statistics.ddof(options))
    end,
  })
end
