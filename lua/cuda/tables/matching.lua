-- Finds the rows of two tables whose keys are equal: the launcher of kernels/runtime/tables/join.h.
local Segments = require("cuda.tables.segments")
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local counting = require("cuda.arrays.counting")
local dtype = require("cuda.memory.dtype")
local gaps = require("cuda.tables.gaps")
local key_packing = require("cuda.arrays.key_packing")
local order = require("cuda.arrays.order")
local recoding = require("cuda.tables.recoding")
local templates = require("cuda.kernels.templates")

local KERNELS =
  templates.declare("tables/join.h", { insert_keys = {}, probe_keys = {}, pair_rows = {}, search_as_of = {} })

local ROW_CTYPES = { i32 = "int", i64 = "int64_t" }
local CACHED_SLOTS = 1 << 19 -- A table of so many stays in the L2 cache, so a small one may as well be sparse.

templates.ready_made(KERNELS, function(add)
  for _, row in pairs(ROW_CTYPES) do
    add(KERNELS.insert_keys, templates.SIZES, row)
    add(KERNELS.probe_keys, templates.SIZES, row)
    add(KERNELS.pair_rows, row)
  end
  add(KERNELS.search_as_of, { "int64_t", "uint64_t", "double" })
end)

---One of the right rows stands for all that have its key. The buffers are temporaries.
---@class cuda.Matching
---@field matches cuda.Buffer for each left row, that of its key, or 0
---@field has_repeats boolean among the right keys
---@field has_unmatched boolean among the left rows
---@field private work cuda.Workspace
---@field package table cuda.Buffer
---@field package flags cuda.Buffer
---@field private right cuda.Buffer
---@field private is_usable? cuda.Buffer of each right row
local Matching = { KERNELS = KERNELS }
Matching.__index = Matching

---@package
---@param keys cuda.Buffer
---@return cuda.Buffer matches
function Matching:probe(keys)
  local work, name = self.work, counting.label_dtype(#self.right + 1)
  local rows, kernel = work:temporary(#keys, name), KERNELS.probe_keys(dtype.size(keys.dtype), ROW_CTYPES[name])
  local has_unmatched, ordering = self.flags:slice({ 2, 2 }), order.of(keys.dtype)
  work:launch(kernel, (#keys + 3) // 4, rows, has_unmatched, self.table, #self.table, keys, #keys, ordering)
  return rows
end

---@param work cuda.Workspace
---@param left cuda.Buffer packed and plain
---@param right cuda.Buffer likewise, and of the same dtype
---@param is_usable? cuda.Buffer
---@return cuda.Matching
local function match_numbers(work, left, right, is_usable)
  local bytes, name = dtype.size(right.dtype), counting.label_dtype(#right + 1)
  local slots = math.max(2 * #right, math.min(8 * #right, CACHED_SLOTS)) + 1
  local self = setmetatable({ work = work, right = right, is_usable = is_usable }, Matching)
  self.table, self.flags = work:zeros({ slots, (bytes == 8 or name == "i64") and 2 or 1 }, "u64"), work:zeros(2, "i32")
  local kernel, ordering = KERNELS.insert_keys(bytes, ROW_CTYPES[name]), order.of(right.dtype)
  work:launch(kernel, #right, self.table, self.flags, slots, right, is_usable or core.null, #right, ordering)
  self.matches = self:probe(left)
  local flags = self.flags:totable()
  self.has_repeats, self.has_unmatched = flags[1] ~= 0, flags[2] ~= 0
  return self
end

---@return cuda.Buffer matches for each right row, that of its key, or 0 if it can match nothing
function Matching:match_right()
  local matches = self:probe(self.right)
  return self.is_usable and self.work:keep(api.where(self.is_usable, matches, 0)) or matches
end

---@type cuda.Numbering
local function number_by_matching(work, buffers)
  local matching = match_numbers(work, buffers[1], buffers[2])
  return { matching.matches, matching:match_right() }, #buffers[2] + 1
end

---Puts the right key in the left one's terms. A left key that is missing then equals only what is not usable.
---@param work cuda.Workspace
---@param name string of the key
---@param left cuda.Buffer
---@param right cuda.Buffer
---@return cuda.Buffer[] pair packed and plain, of one dtype
---@return cuda.Buffer? is_usable of each right row
local function in_one_type(work, name, left, right)
  local labels, numbers = columns.labels_of(left), work:packed(columns.as(left, nil))
  if labels and columns.labels_of(right) then
    local positions = recoding.recode(right, labels)
    if not rawequal(labels, columns.labels_of(right)) then
      work:keep(positions)
    end
    return { work:packed(numbers, "i32"), work:packed(positions, "i32") }, work:keep(positions:gt(0))
  elseif labels or columns.labels_of(right) then
    local other = labels and right or left
    if not work:keep(other:ismissing()):all() then
      local form = "the key '%s' is %s on the left and %s on the right; convert one with cuda.text.number or .from"
      check.fail(form, name, columns.type_of(left), columns.type_of(right))
    end
    return { numbers, work:zeros(#right, numbers.dtype) }, work:zeros(#right, "bool")
  end
  local converted, is_usable = gaps.convert(work, columns.as(right, nil), left.dtype)
  if gaps.are_possible(right) then
    is_usable = work:both(is_usable, work:keep(~work:keep(right:ismissing())))
  end
  if core.column_type(left) == columns.NULLABLE then
    is_usable = work:both(is_usable, work:keep(converted:ne(columns.MISSING.nullable)))
  end
  return { numbers, converted }, is_usable
end

---@param work cuda.Workspace
---@param names string[] of the keys, for errors
---@param left cuda.Buffer[]
---@param right cuda.Buffer[]
---@return cuda.Matching
function Matching.new(work, names, left, right)
  core.check_not_recording("make a result whose shape depends on the data")
  local keys, is_usable = {}, nil
  for i, name in ipairs(names) do
    local what = ("the key '%s'"):format(name)
    local usable
    keys[i], usable = in_one_type(work, name, Segments.admit(work, left[i], what), Segments.admit(work, right[i], what))
    is_usable = work:both(is_usable, usable)
  end
  local pair = #keys == 1 and keys[1] or key_packing.pack(work, keys, number_by_matching)
  return match_numbers(work, pair[1], pair[2], is_usable)
end

---@return cuda.Segments segments of the right rows, in which a match is the number of a group from 1
function Matching:group_right()
  return Segments.of_labels(self.work, self.work:keep(self:match_right() - 1), #self.right)
end

---Pairs each left row with all its partners, in order.
---@param keeps_unmatched boolean
---@param check_room fun(rows: number) refuses a result that is too large
---@return cuda.Buffer? left_rows nil if each is there once
---@return cuda.Buffer right_rows with 0 for none
function Matching:pair_up(keeps_unmatched, check_room)
  local work, matches = self.work, self.matches
  if not self.has_repeats and (keeps_unmatched or not self.has_unmatched) then
    check_room(#matches)
    return nil, matches
  elseif not self.has_repeats then
    local left_rows = work:keep(matches:nonzero())
    check_room(#left_rows)
    return left_rows, work:keep(matches:take(left_rows, { outside = "clamp" }))
  end
  local segments = self:group_right()
  local lengths = work:keep(segments.counts:take(matches, { outside = "fill", fill = keeps_unmatched and 1 or 0 }))
  local total = lengths:sum({ dtype = "f64" }) -- An integer could wrap.
  check_room(total)
  segments:sort()
  local ends, rows = work:keep(lengths:cumsum()), math.tointeger(total) --[[@as integer]]
  local left_rows, right_rows = work:temporary(rows, "i64"), work:temporary(rows, "i64")
  local kernel, threads = KERNELS.pair_rows(ROW_CTYPES[matches.dtype]), (rows + 3) // 4
  work:launch(kernel, threads, left_rows, right_rows, rows, ends, matches, #matches, segments.bounds, segments.order)
  return left_rows, right_rows
end

---@return cuda.Buffer rows of the right table that no left row matches
function Matching:unmatched_right()
  local work = self.work
  local uses = work:keep(counting.count_labels(work:keep(self.matches - 1), #self.right))
  return work:keep(work:keep(work:keep(uses:take(self:match_right(), { outside = "fill" })):eq(0)):nonzero())
end

return Matching
