---@meta
-- Frames. cuda.lua explains the form of this file.
-- luacheck: ignore 21 241

---@class cuda.Cuda
local cuda = {}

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
---positions in that list, or 0 where it is missing. With `time = true` it is f64 seconds since 1970, UTC.
---```lua
---local t = cuda.frame({ { "city", cuda.from({ 2, 1 }, "i32"), labels = { "Bern", "Oslo" } } })
---print(t, t.city:eq("Oslo"))
---```
---@param columns table[]
---@return cuda.Frame
function cuda.frame(columns) end
