-- The option `time_format`, in strptime's notation.
local check = require("cuda.support.check")

local time_format = {}

-- The kernels know these directives, and the others are spelled out in them.
local SIMPLE, LONGEST = "YymdjHIMSfgnpbBaAuwzZ%", 200
local COMPOUND = {
  c = "%Y-%m-%d %H:%M:%S",
  D = "%m/%d/%y",
  e = "%-d",
  F = "%Y-%m-%d",
  h = "%b",
  R = "%H:%M",
  r = "%I:%M:%S %p",
  T = "%H:%M:%S",
  x = "%Y-%m-%d",
  X = "%H:%M:%S",
}

---@param given any
---@return string format as the kernels take it
function time_format.read(given)
  if check.type(given, "time_format", "string") == "" or #given > LONGEST or not utf8.len(given) then
    check.expected(given, "time_format", ("1 to %d bytes of UTF-8"):format(LONGEST))
  end
  return (
    given:gsub("%%(%-?)(.?)", function(flag, letter)
      if COMPOUND[letter] and flag == "" then
        return COMPOUND[letter]
      elseif letter == "" or not SIMPLE:find(letter, 1, true) then
        check.fail(
          "time_format is wrong: it has %%%s%s, and the directives are %s",
          flag,
          letter,
          SIMPLE:gsub(".", " %%%0"):sub(2)
        )
      end
    end)
  )
end

---@param rest string what follows a date
---@return string? format
local function of_clock(rest)
  local gap, seconds, after = rest:match("^([ T,]+)%d%d?:%d%d(:?%d?%d?)(.*)$")
  if not gap then
    return rest == "" and "" or nil
  end
  local fraction, half, zone = after:match("^(%.?%d*) ?([AaPp]?[Mm]?) ?(.*)$")
  return table.concat({
    gap .. (half ~= "" and "%I:%M" or "%H:%M"),
    seconds ~= "" and ":%S" or "",
    fraction ~= "" and ".%f" or "",
    half ~= "" and " %p" or "",
    zone ~= "" and " %z" or "",
  })
end

---The formats that a date could have, if its year comes last.
---@param cell string
---@return string[]
function time_format.guess(cell)
  local first, mark, second, other_mark, year, rest = cell:match("^(%w+)([-/. ]+)(%w+)([-/., ]+)(%d%d%d?%d?)(.*)$")
  local clock, formats = first and #year ~= 3 and of_clock(rest), {}
  local function could_be(part, most)
    return part:find("^%d%d?$") and tonumber(part) >= 1 and tonumber(part) <= most
  end
  for _, order in ipairs(clock and { { first, second, "%d", "%m" }, { second, first, "%m", "%d" } } or {}) do
    local day, month = order[1], order[2]
    if could_be(day, 31) and (could_be(month, 12) or month:find("^%a+$")) then
      local format = order[3] .. mark .. order[4] .. other_mark .. (#year == 2 and "%y" or "%Y") .. clock
      formats[#formats + 1] = month:find("^%a") and format:gsub("%%m", "%%b") or format
    end
  end
  return formats
end

return time_format
