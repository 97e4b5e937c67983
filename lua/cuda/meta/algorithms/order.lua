---@meta
-- Sorting and searching. cuda.lua explains the form of this file.
-- luacheck: ignore 21 241

---@class cuda.Cuda
local cuda = {}

---@class cuda.Buffer
local Buffer = {}

---@class cuda.SortOptions
---@field descending? boolean the greatest comes first

---@class cuda.SortOrderOptions
---@field descending? boolean|boolean[] for all keys, or for each

---@class cuda.TopOptions
---@field smallest? boolean gives the least in place of the greatest

---@class cuda.SearchOptions
---@field side? string "left" (the default) or "right" of equal elements

-- ## Sorting and searching

---The values in order along an axis, by default the last, or their positions. In both directions equals keep their
---order and NaN comes last.
---```lua
---print(cuda.from({ 2, 0 / 0, 3 }):sort({ descending = true }))
---```
---@param axis? integer|cuda.SortOptions
---@param opts? cuda.SortOptions
---@return cuda.Buffer
function Buffer:sort(axis, opts) end
---@param axis? integer|cuda.SortOptions
---@param opts? cuda.SortOptions
---@return cuda.Buffer
function Buffer:argsort(axis, opts) end

---The positions that sort rows by several 1-D keys, of which the first decides first.
---```lua
---print(cuda.sort_order({ cuda.from({ 2, 1, 2 }), cuda.from({ 9, 8, 7 }) }))
---```
---@param keys cuda.Buffer[]
---@param opts? cuda.SortOrderOptions
---@return cuda.Buffer
function cuda.sort_order(keys, opts) end

---The `k` greatest along an axis, by default the last, as the start of that sort.
---```lua
---print(cuda.from({ 4, 9, 1 }):topk(2))
---```
---@param k integer
---@param axis? integer|cuda.TopOptions
---@param opts? cuda.TopOptions
---@return cuda.Buffer values
---@return cuda.Buffer positions
function Buffer:topk(k, axis, opts) end

---The position that each value would take in a sorted 1-D buffer. One Lua number gives one.
---```lua
---assert(cuda.from({ 10, 20, 30 }):searchsorted(25) == 3)
---```
---@param values cuda.Buffer|table|number
---@param opts? cuda.SearchOptions
---@return any
function Buffer:searchsorted(values, opts) end

---Whether each element equals one of the values, which may be in any order.
---```lua
---print(cuda.arange(1, 4):isin({ 4, 2 }))
---```
---@param values cuda.Buffer|table|number
---@return cuda.Buffer
function Buffer:isin(values) end
