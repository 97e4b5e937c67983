-- A column's rows, sorted so that each group is a segment: the launcher of kernels/runtime/tables/segments.h.
--
-- For example, the labels {1, 0, -1, 1} have the order {3, 2, 1, 4} and the bounds {1, 2, 4}. The third row is in no
-- group, and comes first. Rows that a function is to pass over are taken out of their groups in that way.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local counting = require("cuda.arrays.counting")
local distinct = require("cuda.arrays.distinct")
local groups = require("cuda.arrays.groups")
local sorting = require("cuda.arrays.sorting")
local takes = require("cuda.arrays.takes")
local templates = require("cuda.kernels.templates")

local KERNELS = templates.declare(
  "tables/segments.h",
  { shift_rows = {}, fill_rows = {}, rank_rows = {}, count_runs = {}, pick_quantiles = {}, multiply_deviations = {} }
)

templates.ready_made(KERNELS, function(add)
  for _, name in ipairs({ "shift_rows", "fill_rows", "count_runs", "pick_quantiles" }) do
    add(KERNELS[name])
  end
  add(KERNELS.multiply_deviations, { core.dtype("i32").ctype, core.dtype("i64").ctype })
  add(KERNELS.rank_rows, { "int64_t", "double" })
end)

---Its buffers are temporaries.
---@class cuda.Segments
---@field rows integer
---@field count integer of the groups
---@field labels? cuda.Buffer nil if all the rows are one group
---@field counts? cuda.Buffer likewise
---@field covers_all boolean every row is known to be in a group
---@field order? cuda.Buffer after `sort`, unless the rows were in order
---@field bounds cuda.Buffer after `sort`
---@field private work cuda.Workspace
---@field private state? cuda.GroupsState which keeps the order by these labels
local Segments = { KERNELS = KERNELS, CTYPES = { i64 = "int64_t", u64 = "uint64_t", f64 = "double" } }
Segments.__index = Segments

---@param work cuda.Workspace
---@param rows integer
---@return cuda.Segments one for them all
function Segments.whole(work, rows)
  return setmetatable({ work = work, rows = rows, count = 1, covers_all = true }, Segments)
end

---@param work cuda.Workspace
---@param labels cuda.Buffer from 0, or -1
---@param count integer
---@return cuda.Segments
function Segments.of_labels(work, labels, count)
  local counts = work:keep(counting.count_labels(labels, count))
  local self = { work = work, rows = #labels, count = count, labels = labels, counts = counts, covers_all = false }
  return setmetatable(self, Segments)
end

---Checks a column for a function that takes one value for each row.
---@param work cuda.Workspace
---@param column any
---@param what string
---@param rows? integer that it must have
---@return cuda.Buffer
function Segments.admit(work, column, what, rows)
  work:admit(columns.as(check.type(column, what, "buffer"), nil), what)
  takes.real_scalars("this", column.dtype)
  if column.ndim ~= 1 then
    check.fail("%s must be 1-D, not of shape %s", what, column.shape)
  elseif #column ~= (rows or #column) then
    check.fail("there are %d rows, and %s has %d", rows, what, #column)
  end
  return column
end

---@param work cuda.Workspace which gets the groups' device
---@param object any groups
---@param column any
---@return cuda.Segments
function Segments.of_groups(work, object, column)
  local state = groups.state_of(object)
  Segments.admit(work:use(state.device), column, "the column", state.rows)
  local self = { work = work, rows = #column, count = state.count, counts = state.counts }
  self.labels, self.covers_all, self.state = groups.derive(state, "labels"), state.covers_all, state
  return setmetatable(self, Segments)
end

---@param is_left_out? cuda.Buffer
---@return cuda.Segments others in which those rows are in no group
function Segments:without(is_left_out)
  if not is_left_out then
    return self
  end
  local labels = self.labels or self.work:zeros(self.rows, "i32")
  return Segments.of_labels(self.work, self.work:keep(api.where(is_left_out, -1, labels)), self.count)
end

---@return cuda.Buffer? is_outside a temporary, or nil if every row is in a group. It may wait for the device
function Segments:find_outside()
  local is_outside = not self.covers_all and self.work:keep(self.labels:lt(0))
  return is_outside and is_outside:any() and is_outside or nil
end

---Sorts by group, and then by any key. Ties stay in order.
---@param key? cuda.Buffer plain
---@param descending? boolean
---@return cuda.Segments self
function Segments:sort(key, descending)
  local work, labels = self.work, self.labels
  if key then
    local by_key = work:keep(sorting.along_last(work, key, descending or false, true))
    self.order = by_key
    if labels then
      local _ <close> = by_key
      local sorted_labels <close> = labels:take(by_key, { outside = "clamp" })
      local moves <close> = sorting.along_last(work, sorted_labels, false, true)
      self.order = work:keep(by_key:take(moves, { outside = "clamp" }))
    end
  elseif labels then
    self.order = self.state and groups.derive(self.state, "order")
      or work:keep(sorting.along_last(work, labels, false, true))
  end
  local counts = self.counts or work:temporary(1, "i64"):fill(self.rows)
  self.bounds = work:keep(counts:cumsum({ initial = true }))
  if not self.covers_all then
    self.bounds = work:keep(self.bounds + work:keep(self.rows - self.bounds:slice({ -1, -1 })))
  end
  return self
end

---@param column cuda.Buffer plain
---@param name? string a dtype
---@return cuda.Buffer sorted packed
function Segments:arrange(column, name)
  local work = self.work
  return work:packed(self.order and work:keep(column:take(self.order, { outside = "clamp" })) or column, name)
end

---@param key cuda.Buffer that they have been sorted by
---@return cuda.Buffer runs a temporary, which rises by one wherever the key changes
function Segments:number_runs(key)
  return self.work:keep(distinct.changes(self.work, self:arrange(key), false):cumsum())
end

---@param kernel cuda.Instance
---@param out cuda.Buffer with an element for each thread
---@param ... any the arguments after those that all the kernels share
---@return cuda.Buffer out
function Segments:launch(kernel, out, ...)
  self.work:launch(kernel, #out, out, self.order or core.null, self.bounds, self.count, self.rows, ...)
  return out
end

return Segments
