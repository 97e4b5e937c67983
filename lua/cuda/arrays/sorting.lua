-- Sorting: the launcher of kernels/runtime/sort_short.h and sort_long.h.
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local column_rules = require("cuda.tables.rules")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local order = require("cuda.arrays.order")
local recoding = require("cuda.tables.recoding")
local registry = require("cuda.arrays.registry")
local takes = require("cuda.arrays.takes")
local templates = require("cuda.kernels.templates")

local SHORT = templates.declare("sort_short.h", { sort_short_rows = { shared = "SLOT_BYTES" } })
local LONG =
  templates.declare("sort_long.h", { sort_long_rows = {}, count_digits = {}, sort_by_byte = { shared = "PASS_BYTES" } })

local sorting = { SHORT = SHORT, LONG = LONG }

local BINS, SHORT_ITEMS, MOST_KEYS = 256, 8, 1024

---The threads of a tile, the keys of each, and the blocks that share a multiprocessor. On an H100 these are the fastest
---that need no more shared memory than every GPU has.
---@type table<string, integer[]>
local TILES = {
  narrow = { 256, 32, 3 },
  wide = { 256, 24, 2 },
  narrow_argsort = { 256, 32, 2 },
  wide_argsort = { 256, 24, 2 },
}

---@param is_wide boolean
---@param is_argsort boolean
---@return integer ...
local function tile_for(is_wide, is_argsort)
  return table.unpack(TILES[(is_wide and "wide" or "narrow") .. (is_argsort and "_argsort" or "")])
end

templates.ready_made(SHORT, function(add)
  add(SHORT.sort_short_rows, templates.SIZES, templates.EITHER)
end)

templates.ready_made(LONG, function(add, in_loops)
  local place = core.dtype("u32").ctype
  for _, bytes in ipairs(templates.SIZES) do
    if in_loops then
      add(LONG.sort_long_rows, bytes, place, templates.EITHER, bytes > 2 and { 8, 11 } or 8)
    else
      add(LONG.count_digits, bytes, place)
      add(LONG.sort_by_byte, bytes, place, false, tile_for(bytes == 8, false))
      add(LONG.sort_by_byte, bytes, place, true, tile_for(bytes == 8, true))
    end
  end
end)

---@class cuda.Sort
---@field x cuda.Buffer packed; its last axis is sorted
---@field out cuda.Buffer
---@field rows integer
---@field length integer
---@field bytes integer
---@field is_argsort boolean it gives positions
---@field order string

---@param work cuda.Workspace
---@param sort cuda.Sort
local function sort_short(work, sort)
  local padded_bits = 0
  while 1 << padded_bits < sort.length do
    padded_bits = padded_bits + 1
  end
  local slots = math.max(1 << padded_bits, 128 * SHORT_ITEMS)
  local config = {
    grid = (sort.rows - 1) // (slots >> padded_bits) + 1,
    block = slots // SHORT_ITEMS,
    shared = slots + slots // 32,
  }
  local kernel = SHORT.sort_short_rows(sort.bytes, sort.is_argsort)
  work:launch(kernel, config, sort.out, sort.x, sort.rows, sort.length, padded_bits, sort.order)
end

---@param work cuda.Workspace
---@param sort cuda.Sort
local function sort_long(work, sort)
  local x, length, bytes, is_argsort = sort.x, sort.length, sort.bytes, sort.is_argsort
  local place = length < 1 << 30 and "u32" or "u64" -- the two top bits are flags
  local ctype, room = core.dtype(place).ctype, work.in_loops and length or x.size
  local keys, spare_keys, spare_places = sort.out, core.null, core.null
  if bytes > 1 then
    spare_keys = work:temporary(room, x.dtype)
    if is_argsort then
      keys = work:temporary(room, x.dtype)
      spare_places = work:temporary(room, place)
    end
  end
  if work.in_loops then
    local kernel = LONG.sort_long_rows(bytes, ctype, is_argsort, bytes > 2 and length > 8192 and 11 or 8)
    work:launch(kernel, 1, sort.out, keys, spare_keys, spare_places, x, sort.rows, length, sort.order)
    return
  end

  local threads, items, blocks = tile_for(bytes == 8 or is_argsort and place == "u64", is_argsort)
  local tiles = (length - 1) // (threads * items) + 1
  local histogram_size = 16 // dtype.size(place) + sort.rows * bytes * BINS
  local counts = work:zeros(histogram_size + sort.rows * tiles * BINS, place)
  local histogram, progress = counts:slice({ 1, histogram_size }), counts:slice({ histogram_size + 1, -1 })
  local chunk = work:chunks(x.size, 8192)
  local chunks = (length - 1) // chunk + 1
  local config = { grid = sort.rows * chunks, block = 512 }
  local kernel = LONG.sort_by_byte(bytes, ctype, is_argsort, threads, items, blocks)
  work:want(kernel)
  work:launch(LONG.count_digits(bytes, ctype), config, histogram, x, length, chunk, chunks, sort.order)

  config = { grid = sort.rows * tiles, block = threads, shared = 1 }
  for byte = 0, bytes - 1 do
    work:launch(
      kernel,
      config,
      sort.out,
      keys,
      spare_keys,
      spare_places,
      x,
      histogram,
      progress,
      length,
      tiles,
      byte,
      sort.order
    )
  end
end

---@param work cuda.Workspace
---@param bytes integer of a key
---@return integer
local function longest_short_row(work, bytes)
  if work.in_loops then
    return bytes == 8 and 256 or 512
  end
  return bytes == 8 and 2048 or 4096
end

---A new buffer of the values in order along the last axis, or of their positions.
---@param work cuda.Workspace
---@param x cuda.Buffer
---@param descending boolean
---@param is_argsort boolean
---@return cuda.Buffer
function sorting.along_last(work, x, descending, is_argsort)
  local out, length = work:result(x.shape, is_argsort and "i64" or x.dtype), x.shape[x.ndim]
  if x.size > 0 then
    local own <close> = work:inner()
    local sort = { x = own:packed(x), out = out, rows = x.size // length, length = length, is_argsort = is_argsort }
    sort.bytes, sort.order = dtype.size(x.dtype), order.of(x.dtype, descending)
    local run = length <= longest_short_row(work, sort.bytes) and sort_short or sort_long
    run(own, sort)
  end
  return out
end

---Moves the last axis of a new buffer back to where it was taken from.
---@param work cuda.Workspace
---@param result cuda.Buffer
---@param axis integer
---@return cuda.Buffer
function sorting.moved_back(work, result, axis)
  return axis == result.ndim and result or work:keep(result):move_axis(-1, axis):clone()
end

for name, is_argsort in pairs({ sort = false, argsort = true }) do
  registry.define("buffer." .. name, {
    optional = 1,
    options = "descending",
    takes = takes.real_scalars,
    columns = is_argsort and column_rules.argsort or column_rules.sort,
    selects = not is_argsort,
    kernels = { SHORT, LONG },
    run = function(work, x, given, options)
      local axis, descending = axes.one(x, given, -1), check.flag(options.descending, "descending")
      return sorting.moved_back(work, sorting.along_last(work, x:move_axis(axis, -1), descending, is_argsort), axis)
    end,
  })
end

---@param work cuda.Workspace
---@param what string the function
---@param given any a 1-D buffer, or a list of them
---@param as_numbers fun(key: cuda.Buffer, number: integer): cuda.Buffer
---@return cuda.Buffer[] keys as plain numbers
function sorting.read_keys(work, what, given, as_numbers)
  local keys = check.list(core.type(given) and { given } or given, "keys", MOST_KEYS, function(key, number)
    return as_numbers(check.type(key, "a key", "buffer"), number)
  end)
  if not keys[1] then
    check.fail("%s needs at least one key", what)
  end
  for i, key in ipairs(keys) do
    takes.real_scalars(what, work:admit(key, "a key").dtype)
    if key.ndim ~= 1 or #key ~= #keys[1] then
      check.fail("keys are 1-D buffers of one length, and key %d has shape %s", i, key.shape)
    end
  end
  return keys
end

registry.define("cuda.sort_order", {
  required = 1,
  options = "descending",
  kernels = { SHORT, LONG },
  run = function(work, given, options)
    local keys = sorting.read_keys(work, "sort_order", given, function(key)
      columns.check_settled(key, "order")
      return (recoding.sort_keys(key))
    end)
    local descending = options.descending
    if type(descending) == "table" and #descending ~= #keys then
      check.fail("there are %d keys, so descending is one boolean or a list of as many", #keys)
    end
    local positions
    for i = #keys, 1, -1 do
      local is_descending = descending
      if type(descending) == "table" then
        is_descending = descending[i]
      end
      local so_far <close> = positions
      local key <close> = so_far and keys[i]:take(so_far, { outside = "clamp" })
      positions = sorting.along_last(work, key or keys[i], check.flag(is_descending, "descending"), true)
      if so_far then
        local moves <close> = positions
        positions = so_far:take(moves, { outside = "clamp" })
      end
    end
    return positions
  end,
})

return sorting
