-- The functions of cuda.table that choose, order and summarise the rows and columns of one frame.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local frames = require("cuda.tables.frame")
local gaps = require("cuda.tables.gaps")
local text = require("cuda.support.text")

local KEPT_ROWS = check.names("first last")
local STATISTICS = { "mean", "std", "min", "q1", "median", "q3", "max" }

for name, is_tail in pairs({ head = false, tail = true }) do
  frames.define(name, {
    required = 1,
    run = function(_, state, n)
      local count = math.min(check.at_least(n == nil and 10 or n, "the number of rows", 0), state.rows)
      local first = is_tail and count > 0 and state.rows - count + 1 or 1
      return frames.new(state.names, function(column)
        return state.buffers[column]:slice({ first, first + count - 1 })
      end)
    end,
  })
end

frames.define("column_names", {
  run = function(_, state)
    return text.list(table.move(state.names, 1, #state.names, 1, {}))
  end,
})

frames.define("rename", {
  required = 1,
  run = function(_, state, changes)
    local names = {}
    for old in next, check.type(changes, "the new names", "table") do
      frames.column(state, old)
    end
    for i, name in ipairs(state.names) do
      local new = rawget(changes, name)
      names[i] = new == nil and name or check.type(new, "a column's new name", "string")
    end
    return frames.new(names, function(_, number)
      return state.buffers[state.names[number]]
    end)
  end,
})

frames.define("drop", {
  required = 1,
  run = function(_, state, names)
    return frames.new(frames.others(state, (frames.choose(state, names, true))), function(name)
      return state.buffers[name]
    end)
  end,
})

frames.define("sort", {
  required = 1,
  options = "descending",
  run = function(work, state, names, options)
    return frames.take(state, work:keep(api.sort_order(select(2, frames.choose(state, names)), options)))
  end,
})

frames.define("drop_missing", {
  required = 1,
  run = function(work, state, names)
    local is_missing
    for _, column in ipairs((select(2, frames.choose(state, names == nil and state.names or names, true)))) do
      if gaps.are_possible(column) and dtype.lanes(column.dtype) == 1 then
        local so_far <close> = is_missing
        local own = work:keep(column:ismissing())
        is_missing = so_far and work:keep(so_far | own) or own
      end
    end
    return frames.take(state, is_missing and work:keep(work:keep(is_missing:eq(false)):nonzero()))
  end,
})

frames.define("distinct", {
  optional = 1,
  options = "keep",
  run = function(work, state, names, options)
    local keep = check.choice(options.keep == nil and "first" or options.keep, "keep", KEPT_ROWS)
    local groups <close> = api.group((select(2, frames.choose(state, names == nil and state.names or names))))
    return frames.take(state, work:keep(groups[keep]:sort()))
  end,
})

---@param state cuda.FrameState
---@param given any the names of the keys
---@return cuda.Frame keys
---@return cuda.Groups
local function group_by(state, given)
  local names, buffers = frames.choose(state, given)
  local groups = api.group(buffers)
  local keys = groups.keys
  return frames.new(names, function(_, number)
    return core.set_file_type(keys[number]:clone(), core.file_type(buffers[number]))
  end),
    groups
end

frames.define("group_by", {
  required = 1,
  run = function(_, state, names)
    return group_by(state, names)
  end,
})

frames.define("count_by", {
  required = 1,
  run = function(work, state, names)
    local keys, groups = group_by(state, names)
    local counted = frames.state_of(keys)
    for _, key in pairs(counted.buffers) do
      work:keep(key)
    end
    work:keep(groups)
    if counted.buffers.count then
      check.fail("count_by adds the column 'count', which is one of the keys; rename that")
    end
    keys.count = groups.counts
    return frames.take(counted, work:keep(groups.counts:argsort({ descending = true })))
  end,
})

---@param outer cuda.Workspace
---@param column cuda.Buffer
---@return table<string, number>
local function describe(outer, column)
  local work <close> = outer:use(column.device):inner()
  if dtype.lanes(column.dtype) > 1 or dtype.is_complex(column.dtype) then
    check.fail("describe takes real numbers, bools, text and times, and a column is %s; drop it", column.dtype)
  end
  local is_missing, present = gaps.find(work, column), columns.as(column, nil)
  present = is_missing and work:keep(present[work:keep(~is_missing)]) or present
  local facts = { missing = #column - #present, distinct = #work:keep(present:unique()) }
  if #present > 0 and not columns.labels_of(column) then
    local values = work:packed(present, "f64")
    facts.mean, facts.std = values:mean(), #values > 1 and values:std({ ddof = 1 }) or nil
    facts.min, facts.max = values:min(), values:max()
    facts.q1, facts.median, facts.q3 = table.unpack(work:keep(values:quantile({ 0.25, 0.5, 0.75 })):totable())
  end
  return facts
end

frames.define("describe", {
  run = function(work, state)
    local described = {}
    for i, name in ipairs(state.names) do
      local column = core.column_type(state.buffers[name])
      described[i] = describe(work, state.buffers[name])
      described[i].name = name
      described[i].type = column and column.doubt and "unsettled" or columns.type_of(state.buffers[name])
    end
    return frames.new({ "name", "type", "missing", "distinct", table.unpack(STATISTICS) }, function(fact, number)
      local values = {}
      for i, facts in ipairs(described) do
        values[i] = facts[fact] or (0 / 0)
      end
      if number <= 2 then
        return frames.text_of(values, work.device)
      end
      return api.from(values, number <= 4 and "i64" or "f64", { device = work.device })
    end)
  end,
})
