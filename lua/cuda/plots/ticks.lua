-- Chooses round numbers, round dates or categories for an axis's ticks, and spells them.
local text = require("cuda.support.text")
local times = require("cuda.tables.times")

---@alias cuda.Tick {value: number, label: string}

local ticks = {}

local MINUTE, HOUR, DAY, YEAR, LATEST_DATE = 60, 3600, 86400, 31556952, 1e13
local FIRST_MONDAY = 4 * DAY
-- stylua: ignore
local SECONDS = {
  1, 2, 5, 10, 15, 30, MINUTE, 2 * MINUTE, 5 * MINUTE, 10 * MINUTE, 15 * MINUTE, 30 * MINUTE,
  HOUR, 2 * HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 2 * DAY, 7 * DAY, 14 * DAY,
}
local MONTHS = { 1, 2, 3, 6 }

---@param least number
---@return integer digit 1, 2 or 5
---@return integer exponent of ten, with which the digit is the first such step that is not less
local function round_step(least)
  local exponent = math.floor(math.log(least, 10))
  for _, digit in ipairs({ 1, 2, 5 }) do
    if digit * 10 ^ exponent >= least * (1 - 1e-9) then
      return digit, exponent
    end
  end
  return 1, exponent + 1
end

---@param value number
---@param digits integer
---@return string
local function scientific(value, digits)
  return (text.format("%." .. digits .. "g", value):gsub("e%+?(%-?)0*", "e%1"))
end

---@param low number
---@param high number
---@param least number between two ticks
---@return cuda.Tick[]
---@return integer exponent of their last digit
local function numbers(low, high, least)
  local digit, exponent = round_step(math.min(least, 1e308))
  local step, found, largest = digit * 10 ^ exponent, {}, math.max(math.abs(low), math.abs(high))
  local top = math.floor(math.log(largest, 10))
  for multiple = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) do
    local value = multiple * step
    local label = text.format("%." .. math.min(math.max(-exponent, 0), 20) .. "f", value)
    if top >= 6 and exponent >= 4 or top < -4 then
      label = scientific(value, math.max(top - exponent + 1, 1))
    end
    found[#found + 1] = { value = value, label = label }
  end
  return found, exponent
end

---@param low number a logarithm
---@param high number
---@param count integer
---@return cuda.Tick[]
local function powers(low, high, count)
  local found = {}
  if high - low < 1 then
    local first, last = 10 ^ low, math.min(10 ^ high, 1e308)
    for i, tick in ipairs(last - first > 1e-300 and numbers(first, last, (last - first) / count) or {}) do
      found[i] = { value = math.log(tick.value, 10), label = tick.label }
    end
    return found
  end
  local digits = (high - low) * 3 <= count and { 1, 2, 5 } or { 1 }
  for _, power in ipairs((numbers(math.floor(low), high, math.max((high - low) / count, 1)))) do
    for _, digit in ipairs(digits) do
      local value, is_plain = power.value + math.log(digit, 10), math.abs(power.value) < 5
      local label = is_plain and scientific(digit * 10 ^ power.value, 6) or text.format("%de%.0f", digit, power.value)
      found[#found + 1] = value >= low - 1e-9 and value <= high + 1e-9 and { value = value, label = label } or nil
    end
  end
  return found
end

---@param low number seconds
---@param high number
---@param months integer between two ticks
---@return cuda.Tick[]
local function by_months(low, high, months)
  local found, month = {}, (math.floor(low / YEAR) + 1969) * 12 // months * months
  while true do
    local year = month // 12
    local value = assert(times.days_of(year, month % 12 + 1, 1)) * DAY
    if value > high then
      return found
    elseif value >= low then
      local label = months < 12 and ("%d-%02d"):format(year, month % 12 + 1) or tostring(year)
      found[#found + 1] = { value = value, label = label }
    end
    month = month + months
  end
end

---Within days, midnight is shown as its date. If no tick is, the first has its date too.
---@param found cuda.Tick[]
---@param step number seconds
---@param places integer after the seconds' point
---@return cuda.Tick[] found
local function spell_times(found, step, places)
  local has_date = false
  for _, tick in ipairs(found) do
    local parts = math.floor(tick.value % 1 * 10 ^ places + 0.5)
    local whole = math.floor(tick.value) + math.floor(parts / 10 ^ places)
    local fraction = places > 0 and (".%0" .. places .. "d"):format(parts % math.floor(10 ^ places)) or ""
    if whole % DAY == 0 and not fraction:find("[1-9]") then
      tick.label, has_date = times.spell(whole), true
    else
      tick.label = os.date(step < MINUTE and "!%H:%M:%S" or "!%H:%M", whole) .. fraction
    end
  end
  if found[1] and not has_date then
    found[1].label = os.date("!%Y-%m-%d ", math.floor(found[1].value + 0.5 / 10 ^ places)) .. found[1].label
  end
  return found
end

---@param low number seconds
---@param high number
---@param least number
---@return cuda.Tick[]
local function dates(low, high, least)
  if least <= 0.5 then
    local found, exponent = numbers(low, high, math.max(least, 1e-9))
    return spell_times(found, least, -exponent)
  end
  for _, step in ipairs(SECONDS) do
    if step >= least then
      local found, origin = {}, step >= 7 * DAY and FIRST_MONDAY or 0
      for multiple = math.ceil((low - origin) / step), math.floor((high - origin) / step) do
        found[#found + 1] = { value = origin + multiple * step }
      end
      return spell_times(found, step, 0)
    end
  end
  for _, months in ipairs(MONTHS) do
    if months * YEAR / 12 >= least then
      return by_months(low, high, months)
    end
  end
  local digit, exponent = round_step(math.max(least / YEAR, 1))
  return by_months(low, high, math.floor(12 * digit * 10 ^ exponent))
end

---@param axis cuda.PlotAxis
---@param count integer
---@return cuda.Tick[]
local function categories(axis, count)
  local names = assert(axis.categories)
  local first, last = math.ceil(math.min(math.max(axis.low, 1), #names + 1)), math.floor(math.min(axis.high, #names))
  if first > last then
    return {}
  end
  local step, found = (last - first) // count + 1, {}
  for i, name in ipairs(names:slice({ first, last, step }):totable()) do
    found[i] = { value = first + (i - 1) * step, label = name }
  end
  return found
end

---@param axis cuda.PlotAxis
---@param count integer the most steps that its range may be cut into
---@return cuda.Tick[]
function ticks.choose(axis, count)
  local low, high = axis.low, axis.high
  local least = (high / 2 - low / 2) / count * 2
  if axis.kind == "text" then
    return categories(axis, count)
  elseif axis.is_log then
    return powers(low, high, count)
  elseif axis.kind == "time" and math.max(-low, high) < LATEST_DATE then
    return dates(low, high, least)
  end
  return (numbers(low, high, axis.kind == "whole" and high - low >= 1 and math.max(least, 1) or least))
end

return ticks
