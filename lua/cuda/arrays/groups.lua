-- Groups of rows with equal keys.
local Workspace = require("cuda.arrays.workspace")
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local counting = require("cuda.arrays.counting")
local distinct = require("cuda.arrays.distinct")
local dtype = require("cuda.memory.dtype")
local key_packing = require("cuda.arrays.key_packing")
local operation = require("cuda.arrays.operation")
local recoding = require("cuda.tables.recoding")
local registry = require("cuda.arrays.registry")
local sorting = require("cuda.arrays.sorting")
local text = require("cuda.support.text")

---@class cuda.GroupsState
---@field rows integer
---@field device cuda.Device
---@field count integer
---@field keys cuda.Buffer[]
---@field is_listed boolean the keys were given as a list
---@field counts cuda.Buffer
---@field is_recorded boolean each launch of a graph writes the labels again
---@field covers_all boolean every row is in a group
---@field derived table<string, cuda.Buffer> what has been worked out; from the start, `labels`, `short_labels`, or
---`order` and `runs`

local state_of = class.owns("groups", function(state)
  for _, buffers in ipairs({ { state.counts }, state.keys, state.derived }) do
    for _, buffer in pairs(buffers) do
      buffer:free()
    end
  end
end)

local position_or_zero = operation.of_code("group", "i64 i64", "i64", "$2 > 0 ? $1 : 0")
local label_from_one = operation.of_code("group", "label", "i64", "int64_t($1) + 1")

local groups = { state_of = state_of }

---@param labels cuda.Buffer
---@param counts cuda.Buffer of each label
---@param combine "min"|"max"
---@return cuda.Buffer rows new: the first or the last of each group, or 0 if it has none
function groups.outermost_rows(labels, counts, combine)
  local work <close> = Workspace.open():use(labels.device)
  local fold = { values = labels, width = 1, combine = combine, term = "POSITION", total = "i64" }
  return position_or_zero(counting.combine(work, counting.of_labels(work, labels, #counts), fold):reshape(-1), counts)
end

---@type table<string, fun(work: cuda.Workspace, state: cuda.GroupsState): cuda.Buffer>
local DERIVED = {
  labels = function(work, state)
    if state.derived.short_labels then
      return state.derived.short_labels:astype("i32")
    end
    return distinct.unsort(work, state.derived)
  end,
  first = function(_, state)
    return groups.outermost_rows(groups.derive(state, "labels"), state.counts, "min")
  end,
  last = function(_, state)
    return groups.outermost_rows(groups.derive(state, "labels"), state.counts, "max")
  end,
  inverse = function(_, state)
    return label_from_one(groups.derive(state, "labels"))
  end,
  order = function(work, state)
    return sorting.along_last(work, groups.derive(state, "labels"), false, true)
  end,
}

---`labels` has each row's group from 0, or -1, and `order` has the rows sorted by their group.
---@param state cuda.GroupsState
---@param field "labels"|"first"|"last"|"inverse"|"order"
---@return cuda.Buffer which must not be changed
function groups.derive(state, field)
  local is_recorded = state.is_recorded or core.is_recording() -- so a kept result could be stale, or not yet written
  if state.derived[field] and (field == "labels" or not is_recorded) then
    return state.derived[field]
  end
  local work <close> = Workspace.open():use(state.device)
  local derived = DERIVED[field](work, state)
  state.derived[field] = state.derived[field] or not is_recorded and derived or nil
  return derived
end

---@param key cuda.Buffer
---@param count integer
---@return cuda.Labelled
local function label_by_number(key, count)
  if not dtype.is_integer(key.dtype) then
    check.fail("with count, the keys are integers, not %s", key.dtype)
  end
  local name = (key.dtype == "u64" or count <= api.dtype(key.dtype).max) and key.dtype or "i64"
  local values = api.arange(1, count, name, { device = key.device })
  local labels, counts = counting.label_and_count(key, count)
  if labels.dtype == "i16" then
    return { values = values, short_labels = labels, counts = counts }
  end
  return { values = values, labels = labels, counts = counts }
end

---@type cuda.Numbering
local function number_distinct(work, buffers)
  local values, labels = distinct.number(work, buffers[1])
  return { labels }, math.max(#values, 1)
end

---@param outer cuda.Workspace
---@param keys cuda.Buffer[]
---@return cuda.Labelled whose values are those of the keys only if there is one
local function label_by_values(outer, keys)
  if #keys == 1 then
    return distinct.label(outer, keys[1])
  end
  core.check_not_recording("make a result whose shape depends on the data")
  local work <close> = outer:inner()
  local alone = {}
  for i, key in ipairs(keys) do
    alone[i] = { key }
  end
  local packed, size = key_packing.pack(work, alone, number_distinct)
  return distinct.label(work, packed[1], size)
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
    if count ~= nil and #keys > 1 then
      check.fail("count goes with one key, not %d", #keys)
    end
    local labelled = count == nil and label_by_values(work, keys)
      or label_by_number(keys[1], check.at_least(count, "count", 0))
    local state = {
      rows = #keys[1],
      device = work.device,
      count = #labelled.values,
      keys = { labelled.values },
      counts = labelled.counts or counting.count_labels(labelled.labels, #labelled.values),
      is_listed = type(given) == "table",
      is_recorded = core.is_recording(),
      covers_all = count == nil,
      derived = {
        labels = labelled.labels,
        short_labels = labelled.short_labels,
        first = labelled.first,
        order = labelled.order,
        runs = labelled.runs,
      },
    }
    if #keys > 1 then
      work:keep(labelled.values)
      for i, key in ipairs(keys) do
        state.keys[i] = key:take(groups.derive(state, "first"), { outside = "clamp" })
      end
    end
    for i, restore in ipairs(restores) do
      state.keys[i] = restore(state.keys[i])
    end
    return core.new_object("groups", state)
  end,
})

class.compute("groups", { "keys", "counts", "first", "last", "inverse" }, function(object, field)
  local state = state_of(object)
  if field == "keys" then
    local views = {}
    for i, key in ipairs(state.keys) do
      views[i] = key:readonly()
    end
    return state.is_listed and text.list(views) or views[1]
  elseif field == "counts" then
    return state.counts:readonly()
  end
  return groups.derive(state, field):readonly()
end)

class.extend("groups", {
  __len = function(object)
    return state_of(object).count
  end,
})

class.prints("groups", function(object)
  return ("%d groups of %d rows"):format(#object, state_of(object).rows)
end)

return groups
