-- The labels of a column of text: distinct strings, which are only ever added to, so that positions stay valid.
--
-- They are bytes and spans on a device. A few thousand also have a list on the host, which answers without a wait, and
-- is uploaded when a kernel first needs it.
--
-- Labels start in byte order, and are found by binary search. For example, {"a", "c"} gains "b" at position 3. That
-- goes into a hash table, and from then on the column must be ranked to be sorted.
local StringSet = require("cuda.tables.string_set")
local Workspace = require("cuda.arrays.workspace")
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local core = require("cuda.core")
local strings = require("cuda.tables.strings")

---The labels on one device. Its buffers may have spare room, and may be shared with the other columns of a file.
---@class cuda.LabelStore: cuda.Strings
---@field count integer
---@field used_bytes integer
---@field table? cuda.Buffer
---@field indexed? integer the last label that is in the table

---@class cuda.TextLabels
---@field count integer
---@field is_given boolean the user chose their order
---@field list? string[]
---@field private sorted integer how many at the start are in byte order
---@field private positions? table<string|false, integer> of the list
---@field private stores table<cuda.Device, cuda.LabelStore>
---@field private home? cuda.Device without a list, the device that has them all
local Labels = {}
Labels.__index = Labels

local MOST_LISTED, MOST_LISTED_BYTES = 4096, 1 << 20

---@param list string[] distinct, and in byte order unless the user gave them
---@param is_given boolean
---@return cuda.TextLabels
function Labels.of_list(list, is_given)
  local self = { list = list, count = #list, sorted = is_given and 0 or #list, is_given = is_given, stores = {} }
  return setmetatable(self, Labels)
end

---@param sorted cuda.Strings new, which it takes over
---@param ranges integer[][] of those that are distinct and in byte order
---@return cuda.TextLabels[]
local function of_sorted(sorted, ranges)
  local all, device, used_bytes = {}, sorted.spans.device, #sorted.bytes
  local list = #sorted.spans <= MOST_LISTED and used_bytes <= MOST_LISTED_BYTES and strings.download(sorted)
  for owner, range in ipairs(ranges) do
    local count = range[2] - range[1] + 1
    if list then
      all[owner] = Labels.of_list(table.move(list, range[1], range[2], 1, {}), false)
    else
      local store = { bytes = sorted.bytes, spans = sorted.spans:slice(range), count = count, used_bytes = used_bytes }
      local self = { count = count, sorted = count, is_given = false, stores = { [device] = store }, home = device }
      all[owner] = setmetatable(self, Labels)
    end
  end
  if list then
    sorted.bytes:free()
    sorted.spans:free()
  end
  return all
end

---Sorts the set, and gives the labels of each of its owners.
---@param set cuda.StringSet
---@return cuda.TextLabels[]
function Labels.of_set(set)
  return of_sorted(set:sort())
end

---Many edits leave sorted labels in order, so that equal results are neighbours, and no set is needed.
---@param work cuda.Workspace
---@param given cuda.Strings packed temporaries, which it may take over
---@return cuda.TextLabels
---@return cuda.Buffer positions a temporary, with that of each string, or 0
function Labels.of_strings(work, given)
  local count = #given.spans
  StringSet.check_limits(count, #given.bytes)
  if count > MOST_LISTED then
    local differs, is_unsorted = work:temporary(count, "bool"), work:zeros(1, "i32")
    work:launch(strings.KERNELS.compare_neighbours(), count, differs, is_unsorted, given.bytes, given.spans, count)
    if is_unsorted[1] == 0 then
      local positions = work:keep(differs:cumsum({ dtype = "i32" }))
      if positions[-1] < count then
        given = strings.packed(work, { bytes = given.bytes, spans = work:keep(given.spans[differs]) })
      end
      local sorted = { bytes = work:release(given.bytes), spans = work:release(given.spans) }
      return of_sorted(sorted, { { 1, #sorted.spans } })[1], positions
    end
  end
  local set <close> = StringSet.new(work, 1)
  local numbers = work:keep(set:add(given, #given.bytes))
  local labels = Labels.of_set(set)[1]
  set:renumber(numbers)
  return labels, numbers
end

---@return boolean whether positions compare as the labels do
function Labels:is_ordered()
  return self.is_given or self.sorted == self.count
end

---@param work cuda.Workspace
---@param store cuda.LabelStore
---@param more cuda.Strings
local function append(work, store, more)
  local ends, bytes = strings.measure(work, more)
  local count = store.count + #more.spans
  StringSet.check_limits(count, store.used_bytes + bytes)
  store.bytes = strings.with_room(work, store.bytes, store.used_bytes, store.used_bytes + bytes)
  store.spans = strings.with_room(work, store.spans, store.count, count)
  local target = { bytes = store.bytes, spans = store.spans:slice({ store.count + 1, count }) }
  strings.pack_into(work, target, store.used_bytes, more, ends)
  store.count, store.used_bytes = count, store.used_bytes + bytes
end

---@private
---@param work cuda.Workspace
---@return cuda.LabelStore
function Labels:store_on(work)
  local store = self.stores[work.device]
  if self.list and (not store or store.spans.freed) then -- A reset of the device frees it.
    store = { bytes = work:result(0, "u8"), spans = work:result(0, "i64"), count = 0, used_bytes = 0 }
  elseif not store then
    local home = self.stores[self.home]
    local bytes, spans = home.bytes:to(work.device), home.spans:to(work.device)
    store = { bytes = bytes, spans = spans, count = home.count, used_bytes = home.used_bytes }
  end
  self.stores[work.device] = store
  if store.count < self.count then
    append(work, store, strings.upload(work, self.list, store.count + 1))
  end
  return store
end

---Uploads a long list now, so that no later call takes time for labels that its rows lack.
---@param device cuda.Device
---@return cuda.TextLabels self
function Labels:move_if_many(device)
  if self.count > MOST_LISTED then
    local work <close> = Workspace.open():use(device)
    self:store_on(work)
    self.list, self.positions, self.home = nil, nil, device
  end
  return self
end

---@param work cuda.Workspace
---@return cuda.Strings all on its device
function Labels:on(work)
  local store = self:store_on(work)
  return { bytes = store.bytes, spans = store.spans:slice({ 1, self.count }) }
end

---@param work cuda.Workspace
---@param positions cuda.Buffer packed i32
---@return cuda.Strings
function Labels:at(work, positions)
  local all = self:on(work)
  return {
    bytes = all.bytes,
    spans = work:keep(strings.look_up(work, all.spans, positions, strings.MISSING)):reshape(-1),
  }
end

---@param work cuda.Workspace
---@param wanted cuda.Strings
---@return cuda.Buffer positions a temporary, with 0 for what is missing and -1 for a string that is no label
function Labels:find(work, wanted)
  local store, count, unsorted = self:store_on(work), #wanted.spans, self.count - self.sorted
  if unsorted > 0 then
    if not store.table or #store.table < StringSet.slots_for(unsorted) then
      store.table, store.indexed = work:result(StringSet.slots_for(unsorted), "i32"):fill(0), self.sorted
    end
    local kernel, first = StringSet.KERNELS.index_strings, store.indexed + 1
    strings.launch(
      work,
      kernel,
      self.count - store.indexed,
      store.table,
      #store.table - 1,
      store.bytes,
      store.spans,
      core.null,
      first,
      self.count
    )
    store.indexed = self.count
  end
  local found, mask = work:temporary(count, "i32"), store.table and #store.table - 1 or 0
  strings.launch(
    work,
    StringSet.KERNELS.find_strings,
    count,
    found,
    store.table or core.null,
    mask,
    store.bytes,
    store.spans,
    self.sorted,
    wanted.bytes,
    wanted.spans,
    count
  )
  return found
end

---As `find`, after adding the strings that are no labels, in byte order.
---@param work cuda.Workspace
---@param wanted cuda.Strings
---@param most integer labels
---@return cuda.Buffer? positions nil if there would be more, and then none is added
function Labels:add(work, wanted, most)
  local found = self:find(work, wanted)
  local absent = { bytes = wanted.bytes, spans = work:keep(wanted.spans[work:keep(found:lt(0))]) }
  if #absent.spans == 0 then
    return found
  end
  local set <close> = StringSet.new(work, 1)
  work:keep(set:add(absent, select(2, strings.measure(work, absent))))
  local new = Labels.of_set(set)[1]
  if self.count + new.count > most then
    return nil
  elseif self.list and new.list and self.count + new.count <= MOST_LISTED then
    self:positions_of(new.list, most)
  else
    local store = self:store_on(work)
    append(work, store, new:on(work))
    self.list, self.positions, self.stores, self.home = nil, nil, { [work.device] = store }, work.device
    self.count = store.count
  end
  return self:find(work, wanted)
end

---@private
---@return cuda.Workspace
function Labels:open_at_home()
  return Workspace.open():use(self.home)
end

---As `find` or `add`, for strings on the host.
---@param wanted (string|false)[]
---@param most? integer labels; without it none is added
---@return integer[]?
function Labels:positions_of(wanted, most)
  local list, found = self.list, {}
  if not list then
    local work <close> = self:open_at_home()
    local positions = self[most and "add" or "find"](self, work, strings.upload(work, wanted), most)
    return positions and positions:totable()
  end
  if not self.positions then
    local positions = { [false] = 0 }
    for position, label in ipairs(list) do
      positions[label] = position
    end
    self.positions = positions
  end
  for i, label in ipairs(wanted) do
    if label and most and not self.positions[label] then
      if self.count >= most then
        return nil
      end
      list[self.count + 1], self.positions[label], self.count = label, self.count + 1, self.count + 1
    end
    found[i] = self.positions[label] or -1
  end
  return found
end

---@return string[] new
function Labels:to_list()
  if self.list then
    return table.move(self.list, 1, self.count, 1, {})
  end
  local work <close> = self:open_at_home()
  return strings.download(strings.packed(work, self:on(work))) --[[@as string[] ]]
end

---@param positions any[] which are replaced by their labels, or by false for 0
function Labels:spell(positions)
  for _, position in ipairs(positions) do
    if position < 0 or position > self.count then
      check.fail("the text has the position %d, and only %d labels", position, self.count)
    end
  end
  local list = self.list or #positions >= self.count and self:to_list()
  if list then
    for i, position in ipairs(positions) do
      positions[i] = position > 0 and list[position]
    end
    return
  end
  local work <close> = self:open_at_home()
  local chosen = self:at(work, work:keep(api.from(positions, "i32", { device = work.device })))
  table.move(strings.download(strings.packed(work, chosen)), 1, #positions, 1, positions)
end

return Labels
