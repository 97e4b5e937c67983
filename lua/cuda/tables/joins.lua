-- Joins of frames. Matching gives two lists of rows, and each column is then read at those of its side.
local Matching = require("cuda.tables.matching")
local Segments = require("cuda.tables.segments")
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local frames = require("cuda.tables.frame")
local gaps = require("cuda.tables.gaps")
local text = require("cuda.support.text")
local widening = require("cuda.tables.widening")

local HOWS = check.names("inner left full semi anti")
local DIRECTIONS = { backward = 0, forward = 1, nearest = 2 }
local CTYPES = Segments.CTYPES
local ROW_LIST_BYTES = 16

---The right table's columns that are not keys, and the names that they get.
---@param left cuda.FrameState
---@param right cuda.FrameState
---@param keys string[] of the right table
---@param suffix any
---@return string[] names of the result
---@return table<string, cuda.Buffer> added by their new names
local function name_columns(left, right, keys, suffix)
  suffix = check.type(suffix == nil and "_right" or suffix, "suffix", "string")
  local names, added, is_key = table.move(left.names, 1, #left.names, 1, {}), {}, frames.set_of(keys)
  for _, name in ipairs(right.names) do
    if not is_key[name] then
      local new = left.buffers[name] and name .. suffix or name
      if left.buffers[new] or added[new] then
        check.fail("the result would have two columns named '%s'; rename one, or give join another suffix", new)
      end
      names[#names + 1], added[new] = new, right.buffers[name]
    end
  end
  return names, added
end

---@param work cuda.Workspace
---@param column cuda.Buffer
---@param rows? cuda.Buffer nil for all
---@param has_gaps? boolean some of them are 0
---@return cuda.Buffer new
local function read_rows(work, column, rows, has_gaps)
  if not rows then
    return column:clone()
  end
  return has_gaps and gaps.take(work, column, rows) or column:take(rows, { outside = "clamp" })
end

---@param work cuda.Workspace
---@param ... table<string, cuda.Buffer> the columns of the result
---@return fun(rows: number) check_room
local function room_checker(work, ...)
  local row_bytes = ROW_LIST_BYTES
  for _, buffers in ipairs({ ... }) do
    for _, buffer in pairs(buffers) do
      row_bytes = row_bytes + dtype.size(buffer.dtype)
    end
  end
  return function(rows)
    local bytes, limit, used = rows * 1.0 * row_bytes, core.memory_limit(work.device)
    if bytes <= limit and bytes > limit - used then
      collectgarbage()
      limit, used = core.memory_limit(work.device)
    end
    if bytes > limit - used then
      local form = "the join would have %.0f rows, which take %s, and the device has room for %s; do its keys repeat?"
      check.fail(form, rows, text.bytes(bytes), text.bytes(math.max(limit - used, 0)))
    end
  end
end

frames.define("join", {
  required = 2,
  options = "how right_on suffix",
  kernels = { Matching.KERNELS },
  run = function(work, left, other, on, options)
    local right = frames.state_of(check.type(other, "the other table", "frame"))
    local how = check.choice(options.how == nil and "inner" or options.how, "how", HOWS)
    local keys, left_keys = frames.choose(left, on)
    local other_names, right_keys = frames.choose(right, options.right_on == nil and keys or options.right_on)
    if #other_names ~= #keys then
      check.fail("there are %d keys, and right_on has %d", #keys, #other_names)
    elseif how == "semi" or how == "anti" then
      local matches = Matching.new(work, keys, left_keys, right_keys).matches
      return frames.take(left, work:keep((how == "semi" and matches or work:keep(matches:eq(0))):nonzero()))
    end
    local names, added = name_columns(left, right, other_names, options.suffix)
    local matching = Matching.new(work, keys, left_keys, right_keys)
    local left_rows, right_rows = matching:pair_up(how ~= "inner", room_checker(work, left.buffers, added))
    local rest, partners = how == "full" and matching:unmatched_right() or nil, {}
    local padded_rows = left_rows
    if rest and #rest > 0 then
      padded_rows = work:keep(api.concat({ left_rows or work:range(1, left.rows), work:zeros(#rest, "i64") }))
      right_rows = work:keep(api.concat({ work:packed(right_rows, "i64"), rest }))
      for i, name in ipairs(keys) do
        partners[name] = right_keys[i]
      end
    end
    return frames.new(names, function(name)
      if added[name] then
        return read_rows(work, added[name], right_rows, how ~= "inner" and matching.has_unmatched)
      elseif partners[name] then
        local own <close> = read_rows(work, left.buffers[name], left_rows)
        local others <close> = read_rows(work, partners[name], rest)
        return widening.concat(name, { own, others })
      end
      return read_rows(work, left.buffers[name], padded_rows, padded_rows ~= left_rows)
    end)
  end,
})

---@param work cuda.Workspace
---@param name string
---@param pair cuda.Buffer[]
---@return cuda.Buffer[] pair plain and packed, in one dtype of 64 bits
local function in_one_order(work, name, pair)
  for _, column in ipairs(pair) do
    if columns.labels_of(Segments.admit(work, column, ("the key '%s'"):format(name))) then
      core.admit(column, "the key")
    end
  end
  local has_floats = dtype.is_float(pair[1].dtype) or dtype.is_float(pair[2].dtype)
  for _, wide in ipairs(has_floats and { "f64", "i64" } or { "i64", "u64" }) do
    local left, right = gaps.exactly_as(work, pair[1], wide), gaps.exactly_as(work, pair[2], wide)
    if left and right then
      return { left, right }
    end
  end
  return check.fail("no dtype holds all the values of the key '%s' exactly; convert one side with :astype", name)
end

frames.define("join_asof", {
  required = 2,
  options = "by direction tolerance",
  kernels = { Matching.KERNELS },
  run = function(work, left, other, name, options)
    local right = frames.state_of(check.type(other, "the other table", "frame"))
    local direction =
      check.choice(options.direction == nil and "backward" or options.direction, "direction", DIRECTIONS)
    local tolerance = check.type(options.tolerance == nil and math.huge or options.tolerance, "tolerance", "number")
    if tolerance ~= tolerance or tolerance < 0 then
      check.expected(tolerance, "tolerance", "0 or more")
    end
    local pair = { frames.column(left, name), frames.column(right, name) }
    local values, right_values = table.unpack(in_one_order(work, name, pair))
    local by = {}
    local groups, segments
    if options.by == nil then
      groups, segments = work:temporary(left.rows, "i64"):fill(1), Segments.whole(work, right.rows)
    else
      local left_keys
      by, left_keys = frames.choose(left, options.by)
      local matching = Matching.new(work, by, left_keys, (select(2, frames.choose(right, by))))
      groups, segments = work:packed(matching.matches, "i64"), matching:group_right()
    end
    local names, added = name_columns(left, right, { name, table.unpack(by) }, nil)
    if gaps.are_possible(pair[1]) then
      groups[work:keep(pair[1]:ismissing())] = 0
    end
    segments = segments:without(gaps.find(work, pair[2])):sort(right_values)
    local rows, sorted = work:temporary(left.rows, "i64"), segments:arrange(right_values)
    work:launch(
      Matching.KERNELS.search_as_of(CTYPES[values.dtype]),
      #rows,
      rows,
      values,
      groups,
      #rows,
      sorted,
      segments.order,
      segments.bounds,
      DIRECTIONS[direction],
      tolerance + 0.0
    )
    local has_gaps = #rows > 0 and rows:min() == 0
    return frames.new(names, function(new)
      return read_rows(work, added[new] or left.buffers[new], added[new] and rows, has_gaps)
    end)
  end,
})
