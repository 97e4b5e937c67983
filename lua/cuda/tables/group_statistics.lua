-- The results for each group that are built on its sums and extremes, or on sorting it.
local Segments = require("cuda.tables.segments")
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local column_rules = require("cuda.tables.rules")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local counting = require("cuda.arrays.counting")
local gaps = require("cuda.tables.gaps")
local groups = require("cuda.arrays.groups")
local operation = require("cuda.arrays.operation")
local quantiles = require("cuda.arrays.quantiles")
local registry = require("cuda.arrays.registry")
local types = require("cuda.arrays.types")

local KERNELS = Segments.KERNELS
local BY_LABEL = { origin = 0, outside = "fill" }

local label_if_equal =
  operation.of_code("arg", "label real real", nil, "$2 == $3 || ($2 != $2 && $3 != $3) ? $1 : decltype($1)(-1)")
local coefficient = operation.of_code(
  "correlation",
  "f64 f64 f64 i32",
  "f64",
  "$4 ? least(greatest($1 / (sqrt($2) * sqrt($3)), -1.0), 1.0) : double(NAN)"
)

registry.define("groups.count", {
  required = 2,
  run = function(work, object, column)
    local segments = Segments.of_groups(work, object, column)
    return segments:without(gaps.mask(work, column)).counts:clone()
  end,
})

registry.define("groups.distinct_count", {
  required = 2,
  kernels = { KERNELS },
  run = function(work, object, column)
    local segments, key = Segments.of_groups(work, object, column), columns.as(column, nil)
    segments = segments:without(gaps.mask(work, column)):sort(key)
    return segments:launch(KERNELS.count_runs(), work:result(segments.count, "i64"), segments:number_runs(key))
  end,
})

---@param work cuda.Workspace
---@param object any
---@param values any
---@param q any
---@param options table
---@return cuda.Buffer
local function quantile(work, object, values, q, options)
  local segments = Segments.of_groups(work, object, values)
  local share, skips_nan = quantiles.check_share(q), check.flag(options.skip_nan, "skip_nan")
  values = columns.as(work:admit(values, "the column"), nil)
  local found = work:temporary(segments.count, "f64")
  segments:sort(values):launch(KERNELS.pick_quantiles(), found, work:packed(values, "f64"), share, skips_nan)
  return found:astype(types.fractional(values.dtype))
end

registry.define("groups.quantile", {
  required = 3,
  options = "skip_nan",
  columns = column_rules.average,
  kernels = { KERNELS },
  run = quantile,
})

registry.define("groups.median", {
  required = 2,
  options = "skip_nan",
  columns = column_rules.average,
  kernels = { KERNELS },
  run = function(work, object, values, options)
    return quantile(work, object, values, 0.5, options)
  end,
})

for _, extreme in ipairs({ "min", "max" }) do
  registry.define("groups.arg" .. extreme, {
    required = 2,
    options = "skip_nan",
    columns = column_rules.extreme(extreme == "min", true),
    kernels = { counting.KERNELS },
    run = function(work, object, values, options)
      local segments = Segments.of_groups(work, object, values)
      values = columns.as(values, nil)
      local wanted = work:keep(work:keep(object[extreme](object, values, options)):take(segments.labels, BY_LABEL))
      return groups.outermost_rows(work:keep(label_if_equal(segments.labels, values, wanted)), segments.counts, "min")
    end,
  })
end

registry.define("groups.correlation", {
  required = 3,
  options = "skip_nan",
  kernels = { KERNELS },
  run = function(work, object, a, b, options)
    local segments = Segments.of_groups(work, object, a)
    local pair = { a, Segments.admit(work, b, "the second column", segments.rows) }
    for i, column in ipairs(pair) do
      pair[i] = work:packed(columns.as(work:admit(column, "the column"), nil), "f64")
    end
    if check.flag(options.skip_nan, "skip_nan") then
      segments = segments:without(work:keep(work:keep(pair[1]:isnan()) | work:keep(pair[2]:isnan())))
    end
    local labels = assert(segments.labels)
    local bins = counting.of_labels(work, labels, segments.count)
    local function total(values, term, centres)
      local fold = { values = values, width = 1, combine = "add", term = term, centres = centres }
      return counting.combine(work, bins, fold):reshape(-1)
    end
    local firsts = work:keep(groups.outermost_rows(labels, segments.counts, "min"))
    local facts, squares = work:temporary({ 4, segments.count }, "f64"), {}
    for i, values in ipairs(pair) do
      facts[i]:copy(work:keep(total(values) / segments.counts))
      facts[i + 2]:copy(work:keep(values:take(firsts, { outside = "fill" })))
      squares[i] = total(values, "SQUARED_DISTANCE", facts[i])
    end
    local products, varies = work:temporary(#labels, "f64"), work:zeros({ 2, segments.count }, "i32")
    local kernel = KERNELS.multiply_deviations(core.dtype(labels.dtype).ctype)
    work:launch(kernel, #labels, products, varies, pair[1], pair[2], labels, #labels, facts, segments.count)
    local found = coefficient(total(products), squares[1], squares[2], work:keep(varies[1] & varies[2]))
    return work:keep(found):astype(types.fractional(api.promote(a.dtype, b.dtype)))
  end,
})
