-- Turns a long table into a wide one, and back.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local columns = require("cuda.tables.columns")
local frames = require("cuda.tables.frame")
local gaps = require("cuda.tables.gaps")
local widening = require("cuda.tables.widening")

local COMBINES = check.names("sum mean min max var std count median distinct_count first last")

---@param work cuda.Workspace
---@param state cuda.FrameState
---@param keys string[] that tell the cells apart
---@param cells cuda.Groups
---@param values cuda.Buffer
---@param combine? string
---@return cuda.Buffer values a temporary, with one for each cell
local function combine_cells(work, state, keys, cells, values, combine)
  if not combine and #cells < state.rows then
    local row, shown = cells.last[cells.counts:argmax()], {}
    for i, name in ipairs(keys) do
      local key = state.buffers[name]
      shown[i] = ("%s = %s"):format(name, columns.spell_element(key, row))
    end
    check.fail('several rows have %s; give combine, such as "sum" or "first"', table.concat(shown, " and "))
  elseif not combine or combine == "first" or combine == "last" then
    return work:keep(values:take(cells[combine or "first"], { outside = "clamp" }))
  end
  return work:keep(cells[combine](cells, values))
end

frames.define("pivot", {
  required = 3,
  options = "combine",
  run = function(work, state, row_names, column_name, value_name, options)
    local combine = options.combine ~= nil and check.choice(options.combine, "combine", COMBINES) or nil
    local names, row_keys = frames.choose(state, row_names)
    local values, across = frames.column(state, value_name), work:keep(api.group(frames.column(state, column_name)))
    if #names + #across > frames.MOST_COLUMNS then
      check.fail(
        "'%s' has %d distinct values, and the limit of columns is %d",
        column_name,
        #across,
        frames.MOST_COLUMNS
      )
    end
    work:use(values.device)
    local down = work:keep(api.group(row_keys))
    local cells = work:keep(api.group(work:keep(work:keep(work:keep(across.inverse - 1) * #down) + down.inverse)))
    local keys = table.move(names, 1, #names, 1, {})
    keys[#keys + 1] = column_name
    local combined, has_gaps = combine_cells(work, state, keys, cells, values, combine), #cells < #across * #down
    local sources = work:zeros(#across * #down, "i64"):put(cells.keys, work:range(1, #cells))
    combined = has_gaps and gaps.allow(work, combined) or combined
    for _, label in ipairs(work:keep(api.text.from(across.keys)):totable()) do
      names[#names + 1] = label or "missing"
    end
    local down_keys = down.keys
    return frames.new(names, function(_, number)
      if down_keys[number] then
        return down_keys[number]:clone()
      end
      local before = (number - #row_keys - 1) * #down
      local rows = sources:slice({ before + 1, before + #down })
      return has_gaps and gaps.take(work, combined, rows) or combined:take(rows, { outside = "clamp" })
    end)
  end,
})

frames.define("unpivot", {
  required = 1,
  run = function(work, state, given)
    local names = frames.choose(state, given == nil and {} or given, true)
    local others, parts = frames.others(state, names), {}
    for i, name in ipairs(others) do
      parts[i] = state.buffers[name]
    end
    if #others == 0 then
      check.fail("unpivot needs a column that is not kept")
    end
    local values = widening.concat("value", parts, function(number)
      return ("column '%s'"):format(others[number])
    end)
    local places = work:use(values.device):range(0, #values - 1)
    local rows, which = work:keep(places % math.max(state.rows, 1)), work:keep(places // math.max(state.rows, 1))
    local labels, kept = work:keep(frames.text_of(others, values.device)), #names
    names[kept + 1], names[kept + 2] = "name", "value"
    return frames.new(names, function(name, number)
      if number > kept + 1 then
        return values
      end
      local is_kept = number <= kept
      return (is_kept and state.buffers[name] or labels):take(
        is_kept and rows or which,
        { origin = 0, outside = "clamp" }
      )
    end)
  end,
})
