-- Runs the trials that oracle.py writes. A table there is a list of { name, type, values }, and false is missing.
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local cuda = require("cuda")
local frames = require("spec.support.frames")

local trials = {}

local NAN = 0 / 0
local IS_FLOAT = { f32 = true, f64 = true, time = true }

-- Text gets its labels in the order of its rows, so that two tables have other labels, and neither's are sorted.
local function text_of(values)
  local column = cuda.from({ "unused" }):broadcast(#values):clone()
  return #values > 0 and column:copy(values) or column
end

local function column_of(kind, values)
  if kind == "text" then
    return math.random(2) == 1 and text_of(values) or require("cuda.tables.frame").text_of(values)
  end
  local numbers = {}
  for i, value in ipairs(values) do
    numbers[#values + 1 - i] = value or IS_FLOAT[kind] and NAN or kind == "nullable" and math.mininteger
  end
  local reversed = cuda.from(numbers, kind == "time" and "f64" or kind == "nullable" and "i64" or kind):flip(1)
  local own = kind == "time" and columns.TIME or kind == "nullable" and columns.NULLABLE or nil
  return core.make_column(math.random(2) == 1 and reversed or reversed:clone(), own)
end

local function frame_of(listed)
  local frame = cuda.frame({})
  for _, column in ipairs(listed) do
    frame[column[1]] = column_of(column[2], column[3])
  end
  return frame
end

local function difference(expected, found, tolerance)
  if #found ~= #expected then
    return ("%d columns, not %d"):format(#found, #expected)
  end
  for i, column in ipairs(expected) do
    local form = ("%s: %d of %s"):format(column[1], #column[3], column[2])
    local found_form = ("%s: %d of %s"):format(found[i][1], #found[i][3], found[i][2])
    if form ~= found_form then
      return ("%s, not %s"):format(found_form, form)
    end
    for row, wanted in ipairs(column[3]) do
      local value = found[i][3][row]
      value = not (IS_FLOAT[column[2]] and value == "nan") and value
      local is_near = IS_FLOAT[column[2]]
        and value
        and wanted
        and math.abs(value - wanted) <= tolerance * math.max(math.abs(wanted), 1)
      if value ~= wanted and not is_near then
        return ("%s in row %d of %s, not %s"):format(value, row, column[1], wanted)
      end
    end
  end
end

local function check(trial)
  local t, u = frame_of(trial.t), trial.u and frame_of(trial.u)
  local found = load("local cuda, t, u = ... return " .. trial.code)(cuda, t, u)
  found = cuda.type(found) == "frame" and found or cuda.frame({ { "result", found } })
  for _, column in pairs(found) do
    local sorted = column.labels and #column < 1000 and column:sort():totable() or {}
    for i = 2, #sorted do
      assert(not sorted[i - 1] or sorted[i - 1] <= sorted[i], "text is out of order")
    end
  end
  return difference(trial.expected, frames.listed(found), trial.tolerance)
    or difference(trial.t, frames.listed(t), 0) and "a change to its operand"
end

-- Gives a list of what is wrong, and how many trials ran.
function trials.check(path, needs_icu, share)
  local problems, count = {}, 0
  math.randomseed(1)
  for line in io.lines(path) do
    if (line:find("needs_icu=true", 1, true) ~= nil) == needs_icu and math.random() < share then
      local trial = load("return " .. line)()
      local _, problem = pcall(check, trial)
      count = count + 1
      problems[#problems + 1] = problem and ("%s, of %d rows, gave %s"):format(trial.code, #trial.t[1][3], problem)
        or nil
    end
  end
  return problems, count
end

return trials
