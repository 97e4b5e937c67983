-- Finds the distinct strings among many, and sorts them: the launcher of kernels/runtime/text/string_set.h.
local check = require("cuda.support.check")
local core = require("cuda.core")
local strings = require("cuda.tables.strings")
local templates = require("cuda.kernels.templates")

local KERNELS = templates.declare("text/string_set.h", {
  index_strings = {},
  claim_slots = {},
  adopt_strings = {},
  follow_winners = {},
  find_strings = {},
  measure_prefixes = {},
  write_sort_records = {},
  merge_runs = {},
  rank_strings = {},
  renumber = {},
})

local RECORD_WORDS, FACTS_WORDS, MERGED_BY_A_THREAD = 3, 3, 8

templates.ready_made(KERNELS, function(add, in_loops)
  for _, template in pairs(KERNELS) do
    if template ~= KERNELS.merge_runs then
      add(template)
    end
  end
  add(KERNELS.merge_runs, in_loops and 0 or { 2, 4, MERGED_BY_A_THREAD })
end)

---Its buffers last until it is closed.
---@class cuda.StringSet
---@field private work cuda.Workspace
---@field private owner_count integer
---@field private held table<string, cuda.Buffer> the arguments of the kernels, by their names
---@field private count integer
---@field private used_bytes integer
---@field private is_counted boolean those two are up to date
local StringSet = { KERNELS = KERNELS, MOST_LABELS = (1 << 31) - 1 }
StringSet.__index = StringSet

local launch = strings.launch

---@param work cuda.Workspace
---@param owner_count integer
---@return cuda.StringSet
function StringSet.new(work, owner_count)
  local self = { work = work, owner_count = owner_count, held = {}, count = 0, used_bytes = 0, is_counted = true }
  return setmetatable(self, StringSet)
end

function StringSet:free()
  for _, buffer in pairs(self.held) do
    buffer:free()
  end
end
StringSet.__close = StringSet.free

---@private
---@param name string
---@param buffer? cuda.Buffer
function StringSet:replace(name, buffer)
  local old = self.held[name]
  self.held[name] = buffer
  if old and not rawequal(old, buffer) then
    old:free()
  end
end

---@private
function StringSet:read_counts()
  if not self.is_counted then
    self.count, self.used_bytes = table.unpack(self.held.used:totable())
    self.is_counted = true
  end
end

---@param count integer of the strings
---@param bytes integer of them all
function StringSet.check_limits(count, bytes)
  if count > StringSet.MOST_LABELS or bytes >= strings.MOST_BYTES then
    check.fail("text has a limit of 2^31 - 1 labels, and of 32 GiB in all")
  end
end

---@param count integer of the strings
---@return integer slots for a table that is at most two thirds full
function StringSet.slots_for(count)
  local slots = 4
  while slots < count + count // 2 + 1 do
    slots = 2 * slots
  end
  return slots
end

---@private
---@param count integer of the candidates
---@param bytes integer that they have at most
function StringSet:make_room(count, bytes)
  self:read_counts()
  local work, held, most = self.work, self.held, self.count + count
  StringSet.check_limits(most, self.used_bytes + bytes)
  if not held.used then
    held.used, held.bytes, held.spans = work:result(2, "u64"):fill(0), work:result(0, "u8"), work:result(0, "i64")
    self:replace("owners", self.owner_count > 1 and work:result(0, "u16") or nil)
  end
  self:replace("bytes", strings.with_room(work, held.bytes, self.used_bytes, self.used_bytes + bytes))
  self:replace("spans", strings.with_room(work, held.spans, self.count, most))
  self:replace("owners", held.owners and strings.with_room(work, held.owners, self.count, most))
  if not held.table or #held.table < StringSet.slots_for(most) then
    self:replace("table", nil)
    held.table = work:result(StringSet.slots_for(most), "i32"):fill(0)
    local owners = held.owners or core.null
    launch(
      work,
      KERNELS.index_strings,
      self.count,
      held.table,
      #held.table - 1,
      held.bytes,
      held.spans,
      owners,
      1,
      self.count
    )
  end
end

---@param given cuda.Strings an equal share for each owner in turn
---@param most_bytes integer that the distinct ones could have
---@return cuda.Buffer numbers new, of the spans' shape: one for each distinct string, or 0 where it is missing
function StringSet:add(given, most_bytes)
  local work, held, count = self.work, self.held, given.spans.size
  self:make_room(count, most_bytes)
  local numbers, rows, mask = work:result(given.spans.shape, "i32"), count // self.owner_count, #held.table - 1
  local bytes, spans, owners = held.bytes, held.spans, held.owners or core.null
  self.is_counted = false
  launch(
    work,
    KERNELS.claim_slots,
    count,
    numbers,
    held.table,
    mask,
    bytes,
    spans,
    owners,
    given.bytes,
    given.spans,
    count,
    rows
  )
  launch(
    work,
    KERNELS.adopt_strings,
    count,
    numbers,
    held.table,
    mask,
    bytes,
    spans,
    owners,
    held.used,
    given.bytes,
    given.spans,
    count,
    rows
  )
  launch(work, KERNELS.follow_winners, count, numbers, count)
  return numbers
end

---@private
---@param work cuda.Workspace
---@return cuda.Buffer records a temporary, in order
function StringSet:sort_records(work)
  local held, count, owner_bits = self.held, self.count, 0
  local owners = held.owners or core.null
  while 1 << owner_bits < self.owner_count do
    owner_bits = owner_bits + 1
  end
  local records, spare = work:temporary({ count, RECORD_WORDS }, "u32"), work:temporary({ count, RECORD_WORDS }, "u32")
  launch(work, KERNELS.measure_prefixes, count, held.facts, held.bytes, held.spans, owners, count)
  launch(
    work,
    KERNELS.write_sort_records,
    count,
    records,
    held.facts,
    held.bytes,
    held.spans,
    owners,
    count,
    owner_bits
  )
  local width = 1
  while width < count do
    local share = work.in_loops and 2 * width or math.min(2 * width, MERGED_BY_A_THREAD)
    launch(
      work,
      KERNELS.merge_runs(work.in_loops and 0 or share),
      (count - 1) // share + 1,
      spare,
      records,
      held.bytes,
      held.spans,
      count,
      width
    )
    records, spare, width = spare, records, 2 * width
  end
  spare:free()
  return records
end

---After this nothing can be added.
---@return cuda.Strings sorted new, by owner and then in byte order
---@return integer[][] ranges of each owner's
function StringSet:sort()
  self:make_room(0, 0)
  local work <close> = self.work:inner()
  local held, count = self.held, self.count
  self:replace("table", nil)
  self:replace("bytes", held.bytes:slice({ 1, self.used_bytes }):clone())
  self:replace("spans", held.spans:slice({ 1, count }):clone())
  held.facts = work:result({ self.owner_count, FACTS_WORDS }, "i64"):fill(0)
  local records = self:sort_records(work)
  local sorted = { bytes = held.bytes, spans = work:result(count, "i64") }
  held.ranks = work:result(count, "i32")
  launch(
    work,
    KERNELS.rank_strings,
    count,
    held.ranks,
    sorted.spans,
    held.facts,
    records,
    held.spans,
    held.owners or core.null,
    count
  )
  local ranges = { { 1, count } }
  if held.owners then
    local facts = held.facts:bytes()
    for owner = 1, self.owner_count do
      local first, last = ("<i4i4"):unpack(facts, (owner - 1) * 8 * FACTS_WORDS + 13)
      ranges[owner] = { first + 1, last }
    end
  end
  held.bytes = nil
  return sorted, ranges
end

---Turns what `add` gave into positions among each owner's sorted strings, in place.
---@param numbers cuda.Buffer
function StringSet:renumber(numbers)
  local count = numbers.size
  launch(
    self.work,
    KERNELS.renumber,
    count,
    numbers,
    self.held.ranks,
    self.held.facts,
    count,
    count // self.owner_count
  )
end

return StringSet
