---@meta
-- More of groups, and windows. cuda.lua explains the form of this file.
-- luacheck: ignore 21 241

---@class cuda.Groups
local Groups = {}

---@class cuda.Buffer
local Buffer = {}

---@class cuda.RankOptions
---@field descending? boolean gives the greatest the rank 1
---@field ties? "min"|"dense"|"first"|"average" by default "min"

---@class cuda.RollingOptions
---@field by? cuda.Buffer numbers or times, in any order, of which `size` is then a span that is open at its start
---@field ddof? number for "std"; by default 1

-- ## A result for each group

---How many of each group's values are not missing, and how many of those are distinct. Here and below, the values are
---1-D.
---```lua
---local g, v = cuda.group(cuda.from({ 5, 3, 5, 5 })), cuda.from({ 4, 2, 0 / 0, 1 })
---print(g:count(v), g:distinct_count(v))
---```
---@param values cuda.Buffer
---@return cuda.Buffer
function Groups:count(values) end
---@param values cuda.Buffer
---@return cuda.Buffer
function Groups:distinct_count(values) end

---Each group's median or quantile, and Pearson's correlation of two columns. A NaN makes the result NaN, unless it is
---skipped.
---```lua
---local g, v = cuda.group(cuda.from({ 5, 3, 5, 5 })), cuda.from({ 4, 2, 0 / 0, 1 })
---print(g:median(v, { skip_nan = true }), g:quantile(v, 0.9), g:correlation(v, v ^ 2, { skip_nan = true }))
---```
---@param values cuda.Buffer
---@param opts? cuda.GroupedOptions
---@return cuda.Buffer
function Groups:median(values, opts) end
---@param values cuda.Buffer
---@param q number
---@param opts? cuda.GroupedOptions
---@return cuda.Buffer
function Groups:quantile(values, q, opts) end
---@param a cuda.Buffer
---@param b cuda.Buffer
---@param opts? cuda.GroupedOptions
---@return cuda.Buffer
function Groups:correlation(a, b, opts) end

---The first row that has each group's least or greatest value, or 0 for an empty group.
---```lua
---local g, v = cuda.group(cuda.from({ 5, 3, 5, 5 })), cuda.from({ 4, 2, 0 / 0, 1 })
---print(g:argmin(v, { skip_nan = true }), g:argmax(v))
---```
---@param values cuda.Buffer
---@param opts? cuda.GroupedOptions
---@return cuda.Buffer
function Groups:argmin(values, opts) end
---@param values cuda.Buffer
---@param opts? cuda.GroupedOptions
---@return cuda.Buffer
function Groups:argmax(values, opts) end

-- ## A result for each row

---Each value's rank from 1, in its group or its whole buffer. A missing value has none.
---```lua
---local g, v = cuda.group(cuda.from({ 5, 3, 5, 5 })), cuda.from({ 4, 2, 0 / 0, 1 })
---print(g:rank(v), v:rank({ descending = true }))
---```
---@param values cuda.Buffer
---@param opts? cuda.RankOptions
---@return cuda.Buffer
function Groups:rank(values, opts) end
---@param opts? cuda.RankOptions
---@return cuda.Buffer
function Buffer:rank(opts) end

---`shift` gives the value `n` rows earlier in the group, by default 1, or later for a negative `n`; the gaps are
---missing. `fill_forward` replaces a missing value by the last one before it.
---```lua
---local g, v = cuda.group(cuda.from({ 5, 3, 5, 5 })), cuda.from({ 4, 2, 0 / 0, 1 })
---print(g:shift(v, 1), v:fill_forward())
---```
---@param values cuda.Buffer
---@param n? integer
---@return cuda.Buffer
function Groups:shift(values, n) end
---@param n? integer
---@return cuda.Buffer
function Buffer:shift(n) end
---@param values cuda.Buffer
---@return cuda.Buffer
function Groups:fill_forward(values) end
---@return cuda.Buffer
function Buffer:fill_forward() end

---The running total of each row's group. With `skip_nan`, a NaN stays in its own row alone.
---```lua
---local g, v = cuda.group(cuda.from({ 5, 3, 5, 5 })), cuda.from({ 4, 2, 0 / 0, 1 })
---print(g:cumsum(v, { skip_nan = true }))
---```
---@param values cuda.Buffer
---@param opts? cuda.GroupedOptions
---@return cuda.Buffer
function Groups:cumsum(values, opts) end

---Reduces the window of up to `size` rows that ends at each row, by "sum", "mean", "min", "max", "std" or "count".
---Missing values are skipped, and a window with no others is missing, or counts 0. A long window costs about what a
---short one does.
---```lua
---local g, v = cuda.group(cuda.from({ 5, 3, 5, 5 })), cuda.from({ 4, 2, 0 / 0, 1 })
---print(g:rolling(v, 2, "mean"), v:rolling(60, "max", { by = cuda.from({ 0, 30, 60, 90 }) }))
---```
---@param values cuda.Buffer
---@param size number
---@param op string
---@param opts? cuda.RollingOptions
---@return cuda.Buffer
function Groups:rolling(values, size, op, opts) end
---@param size number
---@param op string
---@param opts? cuda.RollingOptions
---@return cuda.Buffer
function Buffer:rolling(size, op, opts) end
