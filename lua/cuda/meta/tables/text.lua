---@meta
-- Text and dates. cuda.lua explains the form of this file.
-- luacheck: ignore 21 241

---@class cuda.Cuda
local cuda = { text = {}, date = {} }

---@class cuda.NumberOptions
---@field decimal? "."|"," the decimal mark; the other one may set off thousands
---@field strip? string characters to drop first, as in "$%"
---@field invalid? "error"|"missing" what becomes of text that is no number

---@class cuda.ZoneOptions
---@field zone? string such as "Europe/Oslo", which needs ICU; by default UTC

---@class cuda.TimeTextOptions: cuda.ZoneOptions
---@field invalid? "error"|"missing" what becomes of text that is no time, or that the clocks skipped or repeated

-- ## Text

---Tests each string, and gives false where it is missing. `s` is plain text; but for `like` it is a pattern for the
---whole string, in which `%` is any text and `_` one character.
---```lua
---local c = cuda.from({ " Oslo, NO", "Bern, CH", false })
---print(cuda.text.contains(c, "Oslo"), cuda.text.like(c, "B%, __"))
---```
---@param c cuda.Buffer
---@param s string
---@return cuda.Buffer
function cuda.text.contains(c, s) end
---@param c cuda.Buffer
---@param s string
---@return cuda.Buffer
function cuda.text.starts_with(c, s) end
---@param c cuda.Buffer
---@param s string
---@return cuda.Buffer
function cuda.text.ends_with(c, s) end
---@param c cuda.Buffer
---@param s string
---@return cuda.Buffer
function cuda.text.like(c, s) end

---The number of characters; the other case, which beyond ASCII needs ICU; and the text without the white space round
---it. Here and below, missing stays missing.
---```lua
---local c = cuda.from({ " Oslo, NO", "Bern, CH", false })
---print(cuda.text.length(c), cuda.text.upper(cuda.text.trim(c)))
---```
---@param c cuda.Buffer
---@return cuda.Buffer
function cuda.text.length(c) end
---@param c cuda.Buffer
---@return cuda.Buffer
function cuda.text.lower(c) end
---@param c cuda.Buffer
---@return cuda.Buffer
function cuda.text.upper(c) end
---@param c cuda.Buffer
---@return cuda.Buffer
function cuda.text.trim(c) end

---`sub` is as Lua's, in characters. `part` splits at a separator, and gives the part `n`, which counts from the end if
---it is negative, or is missing if there are too few. `replace` replaces all.
---```lua
---local c = cuda.from({ " Oslo, NO", "Bern, CH", false })
---print(cuda.text.sub(c, -2), cuda.text.part(c, ",", 1), cuda.text.replace(c, ", ", "/"))
---```
---@param c cuda.Buffer
---@param i integer
---@param j? integer
---@return cuda.Buffer
function cuda.text.sub(c, i, j) end
---@param c cuda.Buffer
---@param separator string
---@param n integer
---@return cuda.Buffer
function cuda.text.part(c, separator, n) end
---@param c cuda.Buffer
---@param old string
---@param new string
---@return cuda.Buffer
function cuda.text.replace(c, old, new) end

---Joins columns of text and strings, row by row.
---```lua
---local c = cuda.from({ " Oslo, NO", "Bern, CH", false })
---print(cuda.text.concat("<", c, ">"))
---```
---@param ... cuda.Buffer|string
---@return cuda.Buffer
function cuda.text.concat(...) end

---Calls a Lua function once for each distinct string. It gives strings or numbers, with nil for missing, or booleans.
---```lua
---local c = cuda.from({ " Oslo, NO", "Bern, CH", false })
---print(cuda.text.map(c, function(s) return s:match("%u%u") end))
---```
---@param c cuda.Buffer
---@param f function
---@return cuda.Buffer
function cuda.text.map(c, f) end

---The numbers that text spells: i64 if all are whole and none is missing, and otherwise f64. Whole numbers with gaps
---stay i64 if a double would round one.
---```lua
---print(cuda.text.number(cuda.from({ "$1,200.50", "NA", "$5" }), { strip = "$" }))
---```
---@param c cuda.Buffer
---@param opts? cuda.NumberOptions
---@return cuda.Buffer
function cuda.text.number(c, opts) end

---The times that text spells: in a format in strptime's notation, or by default in those that text files may have. Text
---with an offset keeps that, and the rest is in the zone.
---```lua
---print(cuda.text.time(cuda.from({ "01.03.26 14:30" }), "%d.%m.%y %H:%M"))
---```
---@param c cuda.Buffer
---@param format? string
---@param opts? cuda.TimeTextOptions
---@return cuda.Buffer
function cuda.text.time(c, format, opts) end

---Spells numbers in the fewest digits, and times in ISO 8601. A format is `string.format`'s for numbers, which runs on
---the host for each distinct one, and strftime's for times.
---```lua
---print(cuda.text.from(cuda.from({ 7, 12 }, "i64"), "room %03d"))
---```
---@param b cuda.Buffer
---@param format? string
---@return cuda.Buffer
function cuda.text.from(b, format) end

-- ## Dates

---A part of each time, on the zone's clocks: "year", "quarter", "month", "week", "day", "weekday", "hour", "minute" or
---"second". Weeks are ISO's, and Monday is 1. `floor` gives the time when such a period began, or a step of so many
---seconds.
---```lua
---local c = cuda.text.time(cuda.from({ "2026-03-01 14:37" }))
---print(cuda.date.part(c, "weekday"), cuda.date.floor(c, "month"), cuda.date.floor(c, 900))
---```
---@param c cuda.Buffer
---@param name string
---@param opts? cuda.ZoneOptions
---@return cuda.Buffer
function cuda.date.part(c, name, opts) end
---@param c cuda.Buffer
---@param unit string|number
---@param opts? cuda.ZoneOptions
---@return cuda.Buffer
function cuda.date.floor(c, unit, opts) end
