---@meta
-- Frames. cuda.lua explains the form of this file.
-- luacheck: ignore 21 241

---@class cuda.Cuda
local cuda = {}

---@class cuda.Buffer
local Buffer = {}

-- ## Frames

---Named 1-D buffers of one length. It owns nothing, and a column may have any name. `t.name` is a column, which can be
---assigned a buffer, one value for all its rows, or nil; `#t` counts the rows, and `pairs` gives the columns in order.
---`t[mask]`, `t[positions]`, `t[{ {first, last} }]` and `t[{ "a", "b" }]` are frames, and `t[i]` is a row as a table.
---The functions of `cuda.table` are its methods.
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
