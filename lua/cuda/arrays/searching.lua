-- Looking values up: the launcher of kernels/runtime/search.h.
local api = require("cuda.support.api")
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local column_rules = require("cuda.tables.rules")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local order = require("cuda.arrays.order")
local registry = require("cuda.arrays.registry")
local sorting = require("cuda.arrays.sorting")
local takes = require("cuda.arrays.takes")
local templates = require("cuda.kernels.templates")

local KERNELS = templates.declare("search.h", { search_sorted = {}, write_buckets = {} })

templates.ready_made(KERNELS, function(add)
  add(KERNELS.write_buckets, templates.SIZES)
  for _, result in ipairs({ "bool", "i32", "i64" }) do
    add(KERNELS.search_sorted, templates.SIZES, core.dtype(result).ctype, "uint32_t")
  end
end)

local searching = { KERNELS = KERNELS }

local SIDES = check.names("left right")
local FEWEST_FOR_BUCKETS, BUCKET_SHARE, BUCKET_BYTES = 1 << 16, 16, 8 -- so that buckets save more than they cost

---@param length integer of the sorted buffer
---@param out cuda.Buffer
---@return integer bits of the number of buckets; 0 for no table of buckets
local function bucket_bits(length, out)
  if #out < FEWEST_FOR_BUCKETS or length <= 8 or length >= 1 << 31 then
    return 0
  end
  local most, bits = math.min(4 * length, out.nbytes // (BUCKET_SHARE * BUCKET_BYTES), 1 << 22), 0
  while 2 << bits <= most and bits < 20 + (length >> 21) do
    bits = bits + 1
  end
  return bits
end

---Fills `out` with the number of elements before each value, plus `origin`; or with whether it is there, for bools.
---@param work cuda.Workspace
---@param out cuda.Buffer
---@param sorted cuda.Buffer packed
---@param values cuda.Buffer packed, and of the same dtype
---@param origin integer
---@param after_equals boolean
---@return cuda.Buffer out
function searching.search(work, out, sorted, values, origin, after_equals)
  local length, bytes, ordering = sorted.size, dtype.size(sorted.dtype), order.of(sorted.dtype)
  if length == 0 then
    return out:fill(origin)
  end
  local index = length < 1 << 31 and "uint32_t" or "uint64_t"
  local kernel = KERNELS.search_sorted(bytes, core.dtype(out.dtype).ctype, index)
  local rest = out:reshape(-1)
  while #rest > 0 do -- a table of buckets lies where the last results will go, and those get a round of their own
    local bits, count, bucket_table = bucket_bits(length, rest), #rest, core.null
    if bits > 0 then
      count = (count - (BUCKET_BYTES << bits) // dtype.size(out.dtype)) // 16 * 16
      bucket_table = rest:slice({ count + 1, -1 })
      work:launch(KERNELS.write_buckets(bytes), 1 << bits, bucket_table, bits, sorted, length, ordering)
    end
    local results, sought = rest:slice({ 1, count }), values:reshape(-1):slice({ -#rest, -1 })
    work:launch(
      kernel,
      (count + 3) // 4,
      results,
      sought,
      count,
      sorted,
      length,
      bucket_table,
      bits,
      after_equals,
      origin,
      ordering
    )
    rest = axes.part(rest, 1, count + 1, #rest)
  end
  return out
end

---Refuses values that are out of order. For a buffer, that takes a wait.
---@param work cuda.Workspace
---@param given table|cuda.Buffer as the user gave them
---@param values cuda.Buffer the same, with one axis
---@param what string
function searching.check_rising(work, given, values, what)
  local rises = true
  if type(given) == "table" then
    check.list(given, what, #values, function(value, number)
      rises = rises and check.type(value, "each of " .. what, "number") >= (given[number - 1] or value)
      return value
    end)
  elseif #values > 1 then
    core.check_not_recording(("check %s (give them as a list)"):format(what))
    rises = work:keep(values:slice({ 2, -1 }):ge(values:slice({ 1, -2 }))):all()
  end
  if not rises then
    check.fail("%s must not fall, or be NaN", what)
  end
end

---Whether a float would turn one of Lua's values into an infinity or 0.
---@param given any
---@param limits cuda.DType
---@param depth integer
---@return boolean
local function is_any_lost(given, limits, depth)
  if type(given) == "number" then
    local size = math.abs(given + 0.0)
    return size > limits.max and size < math.huge or size < limits.tiny * limits.epsilon and size > 0
  end
  for _, entry in ipairs(type(given) == "table" and depth < axes.LIMIT and given or {}) do
    if is_any_lost(entry, limits, depth + 1) then
      return true
    end
  end
  return false
end

---Lua's values take the buffer's dtype, unless it cannot hold them.
---@param work cuda.Workspace
---@param given any
---@param name string
---@return cuda.Buffer
local function values_beside(work, given, name)
  check.type(given, "the values", "buffer", "table", "number", "boolean")
  if dtype.is_integer(name) then
    for _, tried in ipairs({ name, "i64" }) do
      local fits, values = check.attempt(work.operand, work, given, "the values", tried)
      if fits then
        return values
      end
    end
  end
  local values = work:operand(given, "the values", dtype.is_whole(name) and "f64" or name)
  if dtype.is_float(name) and is_any_lost(given, api.dtype(name), 0) then
    return work:operand(given, "the values", "f64")
  end
  return values
end

---@param work cuda.Workspace
---@param what string the function
---@param buffer cuda.Buffer
---@param given any the other operand
---@return cuda.Buffer other
local function other_operand(work, what, buffer, given)
  local other = values_beside(work, given, buffer.dtype)
  takes.real_scalars(what, other.dtype)
  return other
end

---No integer holds both a u64 and a signed one, and doubles would round them. So those are compared in the 64 bits of
---the buffer that is searched, and the caller corrects the results for sought values beyond its dtype's range.
---@param work cuda.Workspace
---@param searched cuda.Buffer
---@param sought cuda.Buffer
---@return cuda.Buffer searched
---@return cuda.Buffer sought both packed, in one dtype
---@return cuda.Buffer? is_beyond a mask of the sought values
local function in_one_dtype(work, searched, sought)
  local name = api.promote(searched, sought)
  if dtype.is_whole(name) or dtype.is_float(searched.dtype) or dtype.is_float(sought.dtype) then
    return work:packed(searched, name), work:packed(sought, name)
  end
  name = searched.dtype == "u64" and "u64" or "i64"
  sought = work:packed(sought, name)
  return work:packed(searched, name), sought, work:keep(sought:view("i64"):lt(0))
end

registry.define("buffer.searchsorted", {
  required = 1,
  options = "side",
  takes = takes.real_scalars,
  columns = column_rules.search,
  kernels = { KERNELS },
  run = function(work, x, given, options)
    local side = options.side
    local after_equals = side ~= nil and check.choice(side, "side", SIDES) == "right"
    if x.ndim ~= 1 then
      check.fail("searchsorted looks in a 1-D buffer, not one of shape %s", x.shape)
    end
    local sorted, values, is_beyond = in_one_dtype(work, x, other_operand(work, "searchsorted", x, given))
    local out = searching.search(work, work:result(values.shape, "i64"), sorted, values, 1, after_equals)
    if is_beyond then
      out[is_beyond] = sorted.dtype == "u64" and 1 or #sorted + 1
    end
    if type(given) == "number" or type(given) == "boolean" then
      return work:deliver(out, {})
    end
    return out
  end,
})

registry.define("buffer.isin", {
  required = 1,
  takes = takes.real_scalars,
  columns = column_rules.member,
  kernels = { KERNELS, sorting.SHORT, sorting.LONG },
  run = function(work, x, given)
    local values, elements, is_beyond = in_one_dtype(work, other_operand(work, "isin", x, given), x)
    local sorted = work:keep(sorting.along_last(work, values:reshape(-1), false, false))
    local out = searching.search(work, work:result(x.shape, "bool"), sorted, elements, 0, false)
    if is_beyond then
      out[is_beyond] = false
    end
    return out
  end,
})

return searching
