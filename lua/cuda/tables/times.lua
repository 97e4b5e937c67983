-- Times as text, and as seconds since 1970, UTC.
local check = require("cuda.support.check")
local text = require("cuda.support.text")

local times = {}

local DAY, LATEST_SHOWN = 86400, 1e13
local MONTH_DAYS = { 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 }

---@param year integer
---@param month integer
---@param day integer
---@return integer? days since 1970, or nil if there is no such day
function times.days_of(year, month, day)
  local is_leap = year % 4 == 0 and (year % 100 ~= 0 or year % 400 == 0)
  if day < 1 or day > (MONTH_DAYS[month] or 0) or month == 2 and day == 29 and not is_leap then
    return nil
  end
  -- In years that start in March, the leap day comes last.
  local years, months = month > 2 and year or year - 1, (month + 9) % 12
  return years * 365 + years // 4 - years // 100 + years // 400 + (153 * months + 2) // 5 + day - 719469
end

---@param zone string what follows a time of day
---@return integer? seconds ahead of UTC
local function offset_of(zone)
  local sign, hours, minutes = zone:match("^([+-])([01]%d):?([0-5]%d)$")
  if sign then
    return (tonumber(hours) * 60 + tonumber(minutes)) * (sign == "+" and 60 or -60)
  end
  return (zone == "" or zone == "Z") and 0 or nil
end

---@param clock string what follows a date
---@return integer? seconds
---@return number? micros
local function seconds_of(clock)
  if clock == "" then
    return 0, 0
  end
  local hours, minutes, rest = clock:match("^[ T]([012]%d):([0-5]%d)(.*)$")
  if not hours or tonumber(hours) > 23 then
    return nil
  end
  local seconds, digits, zone = rest:match("^:([0-5]%d)%.?(%d*)(.*)$")
  local offset = offset_of(zone or rest)
  local micros = tonumber(((digits or "") .. "000000"):sub(1, 6))
  return offset and tonumber(hours) * 3600 + tonumber(minutes) * 60 + tonumber(seconds or "0") - offset, micros
end

---@param spelled string
---@return number
function times.parse(spelled)
  local year, month, day, clock = spelled:match("^(%d%d%d%d)%-(%d%d)%-(%d%d)(.*)$")
  local days = year and times.days_of(math.floor(year + 0), math.floor(month + 0), math.floor(day + 0))
  local seconds, micros = seconds_of(clock or "")
  if not days or not seconds then
    check.expected(spelled, "a time", 'a date such as "2026-03-01" or "2026-03-01 14:30:00"')
  end
  return ((days * DAY + seconds) * 1000000 + micros) / 1e6
end

---Midnight is shown as a date alone.
---@param seconds number
---@return string
function times.spell(seconds)
  if seconds ~= seconds or math.abs(seconds) > LATEST_SHOWN then
    return text.scalar(seconds, "f64")
  end
  local whole = math.floor(seconds)
  local micros = math.floor((seconds - whole) * 1e6 + 0.5)
  whole, micros = whole + micros // 1000000, micros % 1000000
  if whole % DAY == 0 and micros == 0 then
    return tostring(os.date("!%Y-%m-%d", whole))
  end
  return os.date("!%Y-%m-%d %H:%M:%S", whole) .. (".%06d"):format(micros):gsub("%.?0*$", "")
end

return times
