-- Functions that give a result for each row from the others of its group, or of its whole buffer.
local Segments = require("cuda.tables.segments")
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local column_rules = require("cuda.tables.rules")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local gaps = require("cuda.tables.gaps")
local recoding = require("cuda.tables.recoding")
local registry = require("cuda.arrays.registry")

local windows = {}

local KERNELS = Segments.KERNELS
local TIES = { min = 0, dense = 1, first = 2, average = 3 }

---@class cuda.WindowRow
---@field required? integer the arguments after the column
---@field options? string
---@field kernels table<string, cuda.Template>[]
---@field is_for_groups_only? boolean
---@field run fun(work: cuda.Workspace, segments: cuda.Segments, column: cuda.Buffer, ...: any): cuda.Buffer

---Defines a method of groups, and the same for buffers.
---@param name string
---@param row cuda.WindowRow
function windows.define(name, row)
  registry.define("groups." .. name, {
    required = 2 + (row.required or 0),
    options = row.options,
    kernels = row.kernels,
    run = function(work, object, column, ...)
      return row.run(work, Segments.of_groups(work, object, column), column, ...)
    end,
  })
  if not row.is_for_groups_only then
    registry.define("buffer." .. name, {
      operands = {},
      columns = column_rules.as_given,
      required = 1 + (row.required or 0),
      options = row.options,
      kernels = row.kernels,
      run = function(work, column, ...)
        Segments.admit(work, check.receiver(column), "the column")
        return row.run(work, Segments.whole(work, #column), column, ...)
      end,
    })
  end
end

windows.define("rank", {
  options = "descending ties",
  kernels = { KERNELS },
  run = function(work, segments, column, options)
    local ties = check.choice(options.ties == nil and "min" or options.ties, "ties", TIES)
    local descending = check.flag(options.descending, "descending")
    columns.check_settled(column, "order")
    local key = recoding.sort_keys(column)
    segments = segments:without(gaps.find(work, column)):sort(key, descending)
    local is_whole = ties ~= "average" and not segments:find_outside()
    local ranks, runs = work:result(#column, is_whole and "i64" or "f64"), ties ~= "first" and segments:number_runs(key)
    return segments:launch(KERNELS.rank_rows(is_whole and "int64_t" or "double"), ranks, runs or core.null, TIES[ties])
  end,
})

windows.define("shift", {
  required = 1,
  kernels = { KERNELS },
  run = function(work, segments, column, n)
    local distance = math.max(math.min(check.integer(n == nil and 1 or n, "the distance"), #column), -#column)
    local sources = segments:sort():launch(KERNELS.shift_rows(), work:temporary(#column, "i64"), distance)
    return gaps.take(work, column, sources)
  end,
})

windows.define("fill_forward", {
  kernels = { KERNELS },
  run = function(work, segments, column)
    if not gaps.are_possible(column) then
      return column:clone()
    end
    local is_missing = segments:sort():arrange(work:keep(column:ismissing()))
    local latest = work:keep(work:keep(api.where(is_missing, 0, work:range(1, #column))):cummax())
    local sources = segments:launch(KERNELS.fill_rows(), work:temporary(#column, "i64"), latest)
    return column:take(sources, { outside = "clamp" })
  end,
})

return windows
