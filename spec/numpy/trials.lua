-- Runs the trials that oracle.py writes, on the current device.
local core = require("cuda.core")
local cuda = require("cuda")
local in_batches = require("spec.support.batches")
local only_general = require("bench.only_general")
local ready_made = require("cuda.kernels.ready_made")
local registry = require("cuda.arrays.registry")
local repeats = require("spec.support.repeats")
local sampled = require("spec.support.sampled")
local templates = require("cuda.kernels.templates")

local trials = {}

local LARGEST_REPLAYED = 2000 -- elements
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

-- The elements that the oracle has stored in binary, as a list. A list that it wrote as text is returned as it is.
local function elements_of(trial, values)
  if not values.kind then
    return values
  end
  local file <close> = assert(io.open(trial.path .. ".bin", "rb"))
  local count, list = values.count * (values.kind == "complex" and 2 or 1), {}
  file:seek("set", values.offset)
  for first = 1, count, 128 do
    local length = math.min(128, count - first + 1)
    local format = "<" .. ((values.kind == "float" or values.kind == "complex") and "d" or "j"):rep(length)
    table.move({ format:unpack(file:read(8 * length)) }, 1, length, first, list)
  end
  if values.kind == "float" or values.kind == "integer" then
    return list
  end
  local converted = {}
  for i = 1, values.count do
    converted[i] = values.kind == "complex" and cuda.complex(list[2 * i - 1], list[2 * i]) or list[i] ~= 0
  end
  return converted
end

local function make_operand(trial, described)
  if type(described) ~= "table" then
    return described
  end
  local values = elements_of(trial, described.values)
  if #values == 0 then
    return cuda.empty(described.shape, described.dtype)
  end
  local dense = cuda.from(values, described.dtype):reshape(described.shape)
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
  for i, label in ipairs(numbers) do
    numbers[i] = label and tonumber(label) or 0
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

-- Makes each launcher refuse a kernel that its row does not list.
local function watch_launches()
  local running, launch = {}, templates.launch
  for name, row in pairs(registry.rows) do
    local run, listed = row.run, {}
    for _, declared in ipairs(row.kernels or {}) do
      for _, template in pairs(declared) do
        listed[template] = true
      end
    end
    row.run = run
      and function(...)
        running[#running + 1] = { name = name, listed = listed }
        local _ <close> = setmetatable({}, {
          __close = function()
            running[#running] = nil
          end,
        })
        return run(...)
      end
  end
  function templates.launch(instance, ...)
    local row = running[#running]
    assert(
      not row or row.listed[instance.template],
      ("%s does not list the kernel %s"):format(row and row.name, instance.template.name)
    )
    return launch(instance, ...)
  end
end

-- Gives the outcome of the trial's code, as pcall does. Its operands are left in `names`.
function trials.call(trial, names)
  names = setmetatable(names or {}, { __index = HELPERS })
  for i, operand in ipairs(trial.operands) do
    names[("xyz"):sub(i, i)] = make_operand(trial, operand)
  end
  return pcall(load("return " .. trial.code, "=trial", "t", names) or load(trial.code, "=trial", "t", names))
end

-- Gives what is wrong, or nothing. A trial's result must have the same bits each time, whichever kernels made it.
function trials.check(trial, names)
  local expected, succeeded, value = trial.expected, trials.call(trial, names)
  if not expected or not succeeded then
    local as_it_should = trial.refusal and not succeeded and value:find(trial.refusal, 1, true)
    return not as_it_should and ("%s gave %s"):format(describe(trial), value) or nil
  end
  local elements, dtype, shape = take_apart(value)
  local form = (dtype or expected.dtype) .. " " .. table.concat(shape, " ")
  if form ~= expected.dtype .. " " .. table.concat(expected.shape, " ") then
    return ("%s gave %s, not %s %s"):format(describe(trial), form, expected.dtype, table.concat(expected.shape, " "))
  end
  local bits = cuda.type(value) == "buffer" and value:bytes() or spell(elements[1])
  if trial.bits and bits ~= trial.bits then
    return ("%s gave other bits than before"):format(describe(trial))
  end
  expected = { values = elements_of(trial, expected.values), slack = expected.slack, any_zero = expected.any_zero }
  if type(expected.slack) == "table" then
    expected.slack = elements_of(trial, expected.slack)
  end
  for i, got in ipairs(elements) do
    if not agrees(got, expected, i) then
      return ("%s gave %s at element %d, not %s"):format(describe(trial), spell(got), i, spell(expected.values[i]))
    end
  end
  trial.bits = repeats(trial.code) and bits
end

function trials.read(path)
  local list = {}
  for line in io.lines(path) do
    list[#list + 1] = load("return " .. line, "=trial", "t", NAMES)()
    list[#list].path = path
  end
  return list
end

-- The third of three equal calls is a replay of the second's plan. The earlier operands stay, with other contents, so
-- that an address which was not moved would show.
local function check_with_replay(trial)
  local size, held = 0, {}
  for _, operand in ipairs(trial.operands) do
    size = size + (type(operand) == "table" and (operand.values.count or 0) or 0)
  end
  local row = registry.rows[trial.name]
  for round = 1, row and row.run and size <= LARGEST_REPLAYED and 3 or 1 do
    held[round] = {}
    local problem = trials.check(trial, held[round])
    if problem then
      return ("call %d of %s"):format(round, problem)
    end
    for _, operand in pairs(held[round]) do
      if cuda.type(operand) == "buffer" then
        operand.base:memset(0x55)
      end
    end
  end
end

-- Prints what `check` says of each trial.
function trials.check_in_batches(list, check)
  in_batches(list, "the trial is put off", check, function(trial, ran, problem)
    if problem then
      print(ran and problem or ("%s: %s"):format(describe(trial), problem))
    end
  end)
end

local EMULATED_DTYPES = { u8 = true, i16 = true, f32 = true, i32 = true, f64 = true, i64 = true, c128 = true }

-- Checks one of several shares. A function's trials have kernels in common, so they are all in the same share.
-- The general kernels go first, if there is a ready-made set, and then the tuned ones take over. Compiling
-- those takes most of the time, so they are sampled.
function trials.check_share(path, share, shares, is_emulated)
  core.emulate_generated(is_emulated)
  watch_launches()
  local chosen = {}
  for _, trial in ipairs(trials.read(path)) do
    local last = trial.operands[trial.name:find("^groups") and 2 or 1]
    local is_ours = tonumber(core.hash(trial.name):sub(-6), 16) % shares == share - 1
    if is_ours and (not is_emulated or trial.is_algorithm and (not last or EMULATED_DTYPES[last.dtype])) then
      chosen[#chosen + 1] = trial
    end
  end
  if ready_made.exists(cuda.device(), templates.in_loops(cuda.device())) then
    local _ <close> = only_general()
    for _, trial in ipairs(chosen) do
      local _, problem = pcall(check_with_replay, trial)
      io.write(problem and ("with general kernels, %s\n"):format(problem) or "")
    end
  end
  local tuned = {}
  for number, trial in ipairs(chosen) do
    tuned[#tuned + 1] = sampled.has(trial.name .. number, is_emulated and 4 or 8) and trial or nil
  end
  cuda.set_tuning("always")
  trials.check_in_batches(tuned, check_with_replay)
end

return trials
