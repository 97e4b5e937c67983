-- Runs the trials that oracle.py prints, on the current device.
local core = require("cuda.core")
local cuda = require("cuda")

local trials = {}

local NAMES = { complex = cuda.complex, nan = math.abs(0 / 0) }

-- Each gives an empty view of the shape.
local LAYOUTS = { dense = cuda.empty }

function LAYOUTS.pitched(shape, dtype)
  return cuda.empty(shape, dtype, { pitched = #shape > 1 })
end

function LAYOUTS.reversed(shape, dtype)
  return cuda.empty(shape, dtype):flip(1):flip(#shape)
end

function LAYOUTS.transposed(shape, dtype)
  return cuda.empty(cuda.empty(shape):transpose().shape, dtype):transpose()
end

function LAYOUTS.offset(shape, dtype)
  return cuda.empty(cuda.empty(shape).size + 1, dtype):slice({ 2, -1 }):reshape(shape)
end

function LAYOUTS.stepped(shape, dtype)
  local larger, ranges = {}, {}
  for axis, extent in ipairs(shape) do
    larger[axis], ranges[axis] = 2 * extent, { 2, -1, 2 }
  end
  return cuda.empty(larger, dtype)[ranges]
end

local function make_operand(described)
  if type(described) ~= "table" then
    return described
  end
  if #described.values == 0 then
    return cuda.empty(described.shape, described.dtype)
  end
  local dense = cuda.from(described.values, described.dtype):reshape(described.shape)
  if described.is_vector then
    return dense:view(described.dtype .. "x" .. #dense)[1]
  end
  return LAYOUTS[described.layout](described.shape, described.dtype):copy(dense)
end

-- What the trials' code may call.
local HELPERS = { cuda = cuda, select = select }

function HELPERS.lanes(buffer)
  return buffer and buffer:clone():join_lanes()
end

function HELPERS.text(positions, labels)
  return cuda.frame({ { "x", positions, labels = labels } }).x
end

function HELPERS.times(seconds)
  return cuda.frame({ { "x", seconds, time = true } }).x
end

-- The numbers that a column's labels spell, and 0 where it has none.
function HELPERS.label_numbers(column)
  local numbers = column:totable()
  for i, position in ipairs(numbers) do
    numbers[i] = position == 0 and 0 or tonumber(column.labels[position])
  end
  return cuda.from(numbers, "i64")
end

function HELPERS.seconds(column)
  assert(column.time, "the result is not a column of times")
  return column
end

-- Gives the elements, the dtype if it shows, and the shape.
local function take_apart(value)
  if cuda.type(value) == "buffer" then
    return value:clone():reshape(value.size):totable(), value.dtype, value.shape
  elseif cuda.type(value) == "vector" then
    return { value:unpack() }, value.dtype:match("(.*)x"), { #value }
  end
  return { value }, nil, {}
end

local function number_agrees(got, wanted, expected, i)
  if got == wanted then
    return got ~= 0 or expected.any_zero or 1 / got == 1 / wanted
  elseif wanted ~= wanted then
    return got ~= got
  end
  local slack = type(expected.slack) == "table" and expected.slack[i] or expected.slack
  return slack ~= nil and math.abs(got - wanted) <= slack
end

local function agrees(got, expected, i)
  local wanted = expected.values[i]
  if cuda.type(wanted) == "complex" then
    return number_agrees(got.re, wanted.re, expected, i) and number_agrees(got.im, wanted.im, expected, i)
  end
  return number_agrees(got, wanted, expected, i)
end

local function spell(value)
  return cuda.type(value) == "complex" and ("%a%+ai"):format(value.re, value.im) or ("%q"):format(value)
end

local function describe(trial)
  local parts = {}
  for i, operand in ipairs(trial.operands) do
    parts[i] = type(operand) == "table" and operand.layout .. " " .. operand.dtype or tostring(operand)
  end
  return ("%s of %s"):format(trial.code, table.concat(parts, ", "))
end

-- Gives the outcome of the trial's code, as pcall does.
function trials.call(trial)
  local names = setmetatable({}, { __index = HELPERS })
  for i, operand in ipairs(trial.operands) do
    names[("xyz"):sub(i, i)] = make_operand(operand)
  end
  return pcall(load("return " .. trial.code, "=trial", "t", names) or load(trial.code, "=trial", "t", names))
end

-- Gives what is wrong, or nothing.
function trials.check(trial)
  local expected, succeeded, value = trial.expected, trials.call(trial)
  if not expected or not succeeded then
    local as_it_should = trial.refusal and not succeeded and value:find(trial.refusal, 1, true)
    return not as_it_should and ("%s gave %s"):format(describe(trial), value) or nil
  end
  local elements, dtype, shape = take_apart(value)
  local form = (dtype or expected.dtype) .. " " .. table.concat(shape, " ")
  if form ~= expected.dtype .. " " .. table.concat(expected.shape, " ") then
    return ("%s gave %s, not %s %s"):format(describe(trial), form, expected.dtype, table.concat(expected.shape, " "))
  end
  for i, got in ipairs(elements) do
    if not agrees(got, expected, i) then
      return ("%s gave %s at element %d, not %s"):format(describe(trial), spell(got), i, spell(expected.values[i]))
    end
  end
end

-- Iterates over the trials of a file: all of them, or one of several equal shares.
function trials.of(path, share, shares)
  return coroutine.wrap(function()
    local number = 0
    for line in io.lines(path) do
      number = number + 1
      if not share or number % shares == share - 1 then
        coroutine.yield(load("return " .. line, "=trial", "t", NAMES)())
      end
    end
  end)
end

local EMULATED_DTYPES = { u8 = true, i16 = true, f32 = true, i32 = true, f64 = true, i64 = true, c128 = true }

-- Prints what is wrong with each trial of a share.
function trials.check_share(path, share, shares, is_emulated)
  core.emulate_generated(is_emulated)
  for trial in trials.of(path, share, shares) do
    local last = trial.operands[trial.name:find("^groups") and 2 or 1]
    if not is_emulated or trial.is_algorithm and (not last or EMULATED_DTYPES[last.dtype]) then
      local ran, problem = pcall(trials.check, trial)
      assert(ran, ("%s: %s"):format(describe(trial), problem))
      io.write(problem and problem .. "\n" or "")
    end
  end
end

return trials
