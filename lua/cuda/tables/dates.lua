-- cuda.date and cuda.text.time: the launcher of kernels/runtime/text/dates.h.
local check = require("cuda.support.check")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local findings = require("cuda.tables.findings")
local gaps = require("cuda.tables.gaps")
local optional = require("cuda.support.optional")
local recoding = require("cuda.tables.recoding")
local registry = require("cuda.arrays.registry")
local strings = require("cuda.tables.strings")
local templates = require("cuda.kernels.templates")
local text = require("cuda.support.text")
local time_format = require("cuda.tables.time_format")

local KERNELS = templates.declare("text/dates.h", { take_part = {}, floor_times = {}, read_times = {} })
templates.ready_made(KERNELS, templates.each_once(KERNELS))

local PARTS = { year = 0, quarter = 1, month = 2, week = 3, day = 4, weekday = 5, hour = 6, minute = 7, second = 8 }
local UNITS, STEP = check.names("year quarter month week day hour minute second"), 9
local SECONDS_IN, LONGEST_STEP = { hour = 3600, minute = 60, second = 1 }, 1e12
local IS_NO_TIME, IS_NOT_ONE_TIME, HAS_DAY_FIRST, HAS_MONTH_FIRST, HAS_EITHER_FIRST = 1, 2, 4, 8, 16
local IS_EXACT_ISO, NAN_BITS = 32, 0x7ff8 << 48

local dates = {}

local known_periods = {} ---@type table<string, string>

---@param work cuda.Workspace
---@param zone any
---@return cuda.Buffer periods a temporary
---@return integer count
local function periods_of(work, zone)
  if zone == nil or check.type(zone, "zone", "string") == "UTC" then
    return work:zeros(2, "i64"), 1
  end
  known_periods[zone] = known_periods[zone]
    or optional("cuda.libicu").zone_periods(zone)
    or check.fail('unknown zone %s; zones have names such as "Europe/Oslo"', text.quoted(zone, 60, 57))
  return strings.upload_bytes(work, known_periods[zone]):view("i64"), #known_periods[zone] // 16
end

---@param work cuda.Workspace
---@param column any
---@return cuda.Buffer seconds packed
local function admit_times(work, column)
  if core.column_type(column) ~= columns.TIME then
    local advice = "a column of times, which cuda.text.time reads from text, and time = true in cuda.frame marks"
    check.expected(column, "the column", advice)
  end
  return work:packed(columns.as(work:admit(column, "the column"), nil))
end

registry.define("cuda.date.part", {
  required = 2,
  options = "zone",
  kernels = { KERNELS },
  run = function(work, column, name, options)
    local times, part = admit_times(work, column), PARTS[check.choice(name, "part", PARTS)]
    local parts, faults = work:temporary(times.shape, "i64"), work:zeros(2, "i32")
    work:launch(KERNELS.take_part(), times.size, parts, faults, times, times.size, part, periods_of(work, options.zone))
    local has_gaps, is_too_late = table.unpack(faults:totable())
    if is_too_late ~= 0 then
      check.fail("one of the times is infinite, or a million years away")
    end
    return has_gaps ~= 0 and gaps.mark(work, parts, work:keep(times:isnan())) or work:release(parts)
  end,
})

registry.define("cuda.date.floor", {
  required = 2,
  options = "zone",
  kernels = { KERNELS },
  run = function(work, column, unit, options)
    local times, seconds = admit_times(work, column), unit
    if type(check.type(unit, "the unit", "string", "number")) == "string" then
      seconds = SECONDS_IN[check.choice(unit, "unit", UNITS)]
    elseif not (unit >= 1e-6 and unit <= LONGEST_STEP and math.floor(unit * 1e6 + 0.5) / 1e6 == unit) then
      check.expected(unit, "a step in seconds", "a whole number of microseconds, from 1e-6 to 1e12")
    end
    local micros = seconds and math.floor(seconds) * 1000000 + math.floor(seconds % 1 * 1e6 + 0.5) or 0
    local out, kind = work:result(times.shape, "f64"), seconds and STEP or PARTS[unit]
    work:launch(KERNELS.floor_times(), out.size, out, times, out.size, kind, micros, periods_of(work, options.zone))
    return core.make_column(out, columns.TIME)
  end,
})

---@param work cuda.Workspace
---@param column any
---@param format string as the kernels take it, or empty
---@param zone any
---@param has_month_first boolean
---@return cuda.Buffer seconds a temporary
---@return cuda.Buffer findings new
local function read_times(work, column, format, zone, has_month_first)
  local used, spread = recoding.admit(work, column)
  local count = #used.spans
  local seconds, bits = work:temporary(count, "f64"), work:temporary(count, "i32")
  work:launch(
    KERNELS.read_times(),
    count,
    seconds,
    bits,
    used.bytes,
    used.spans,
    count,
    strings.upload_bytes(work, format),
    #format,
    has_month_first,
    periods_of(work, zone)
  )
  return work:keep(spread(seconds:view("i64"), NAN_BITS)):view("f64"), spread(bits, 0)
end

---@param work cuda.Workspace
---@param column cuda.Buffer of text
---@return cuda.Buffer seconds a temporary
---@return cuda.Buffer fits likewise: where the text is missing, or in ISO 8601 with no digit that a double would lose
function dates.read_iso(work, column)
  local seconds, bits = read_times(work, column, "", nil, false)
  local is_iso = work:keep(work:keep(work:keep(bits) & IS_EXACT_ISO):ne(0))
  return work:keep(seconds:clone()), work:keep(is_iso | work:keep(column:ismissing()))
end

registry.define("cuda.text.time", {
  required = 1,
  optional = 1,
  options = "zone invalid",
  kernels = { KERNELS },
  run = function(work, column, given, options)
    local format, is_strict = given == nil and "" or time_format.read(given), findings.is_strict(options)
    local seconds, bits = read_times(work, column, format, options.zone, false)
    local found = findings.of(work, column, bits)
    local day_first, month_first = found.first_with(HAS_DAY_FIRST), found.first_with(HAS_MONTH_FIRST)
    if month_first and day_first then
      found.refuse(HAS_MONTH_FIRST, ("with its month first, and element %d has its day first"):format(day_first))
    elseif month_first then
      seconds, bits = read_times(work, column, format, options.zone, true)
      found = findings.of(work, column, bits)
    elseif not day_first then
      found.refuse(HAS_EITHER_FIRST, 'whose day may be first or second; give a format, such as "%d/%m/%Y"')
    end
    if is_strict then
      local advice = format == "" and "no time; give its format" or "not in that format; give another"
      found.refuse(IS_NO_TIME, ('which is %s, or invalid = "missing"'):format(advice))
      found.refuse(IS_NOT_ONE_TIME, 'which the zone\'s clocks skipped or showed twice; give invalid = "missing"')
    end
    return core.make_column(seconds:clone(), columns.TIME)
  end,
})

return dates
