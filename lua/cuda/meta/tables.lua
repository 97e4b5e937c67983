---@meta
-- Frames. cuda.lua explains the form of this file.
-- luacheck: ignore 21 241

---@class cuda.Cuda
local cuda = { text = {} }

---@class cuda.Buffer
local Buffer = {}

---@class cuda.NumberOptions
---@field decimal? "."|"," the decimal mark; the other one may set off thousands
---@field strip? string characters to drop first, as in "$%"
---@field invalid? "error"|"missing" what becomes of text that is no number

-- ## Frames

---Named 1-D buffers of one length. It owns nothing and has no methods, so a column may have any name. `t.name` is a
---column, which can be assigned or set to nil; `#t` counts the rows, and `pairs` gives the columns in order. `t[mask]`,
---`t[positions]`, `t[{ {first, last} }]` and `t[{ "a", "b" }]` are frames, and `t[i]` is a row as a table.
---```lua
---local t = cuda.frame({ { "x", cuda.arange(1, 4) } })
---t.square = t.x ^ 2
---print(t[t.square:gt(4)], t[1], #t)
---```
---@class cuda.Frame
---@field [any] any
local Frame = {}

---Makes a frame of `{ name, buffer }` pairs. With `labels`, a list of strings, a column is text: its integers are
---positions in that list, or 0 where it is missing, and it sorts in the list's order. With `time = true` it is f64
---seconds since 1970, UTC.
---```lua
---local t = cuda.frame({ { "city", cuda.from({ 2, 1 }, "i32"), labels = { "Bern", "Oslo" } } })
---print(t, t.city:eq("Oslo"))
---```
---@param columns table[]
---@return cuda.Frame
function cuda.frame(columns) end

-- ## Columns

---Where values are missing, in a column of any kind; and a copy with `value` in those places.
---```lua
---local city = cuda.from({ "Oslo", false })
---print(city:ismissing(), city:fill_missing("unknown"))
---```
---@return cuda.Buffer
function Buffer:ismissing() end
---@param value cuda.Operable|string
---@return cuda.Buffer
function Buffer:fill_missing(value) end

---The numbers that text spells: i64 if all are whole and none is missing, and otherwise f64. Whole numbers with gaps
---stay i64 if a double would round one.
---```lua
---print(cuda.text.number(cuda.from({ "$1,200.50", "NA", "$5" }), { strip = "$" }))
---```
---@param c cuda.Buffer
---@param opts? cuda.NumberOptions
---@return cuda.Buffer
function cuda.text.number(c, opts) end
