---@meta
-- Masks and positions. cuda.lua explains the form of this file.
-- luacheck: ignore 21 241

---@class cuda.Buffer
local Buffer = {}

---@alias cuda.Indices cuda.Buffer|table|integer

---@class cuda.PositionOptions
---@field origin? integer 0 for positions that count from 0; none then counts from the end
---@field outside? string for a position out of range: "error" (the default), "clamp", "wrap" or "fill"

---@class cuda.TakeOptions: cuda.PositionOptions
---@field fill? any what "fill" gives; 0 by default

---@class cuda.PutOptions: cuda.PositionOptions
---@field combine? string "add", "min" or "max" joins each value to its element

-- ## Masks and positions

---Copies what is at some positions of an axis. In `take`, their axes stand in for that one; `b[positions]` is
---`b:take(positions, 1)`. In `take_along`, each line along the axis, by default the last, has its own positions.
---```lua
---local x = cuda.from({ { 30, 10 }, { 5, 6 } })
---print(x:take({ -1, 1, 1 }, 2), x:take_along(x:argsort()))
---```
---@param positions cuda.Indices
---@param axis? integer|cuda.TakeOptions
---@param opts? cuda.TakeOptions
---@return any
function Buffer:take(positions, axis, opts) end
---@param positions cuda.Indices
---@param axis? integer|cuda.TakeOptions
---@param opts? cuda.TakeOptions
---@return cuda.Buffer
function Buffer:take_along(positions, axis, opts) end

---Writes values, which broadcast, where `take` would read. An element gets the last value aimed at it, unless they are
---combined. A bad position is an error, and nothing is written; "fill" skips it.
---```lua
---print(cuda.zeros(3):put({ 1, 3, 1 }, 5, { combine = "add" }))
---```
---@param positions cuda.Indices
---@param values any
---@param axis? integer|cuda.PutOptions
---@param opts? cuda.PutOptions
---@return cuda.Buffer
function Buffer:put(positions, values, axis, opts) end

---The positions of the elements that are true or not 0, as a buffer for each axis. `b[mask]` reads or writes the
---elements themselves.
---```lua
---local x = cuda.from({ { 0, 7 }, { 8, 0 } })
---print(x:get(x:nonzero()), x[x:gt(7)])
---```
---@return cuda.Buffer ...
function Buffer:nonzero() end
