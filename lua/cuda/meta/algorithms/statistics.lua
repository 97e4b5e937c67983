---@meta
-- Running totals, spreads and quantiles. cuda.lua explains the form of this file.
-- luacheck: ignore 21 241

---@class cuda.Buffer
local Buffer = {}

---@class cuda.ScanOptions
---@field dtype? string of the result
---@field initial? boolean starts with a 0 or a 1, and is one longer

---@class cuda.SpreadOptions: cuda.StatisticOptions
---@field ddof? number is taken from the count; 0 by default, and 1 for a sample

---@class cuda.NormOptions: cuda.StatisticOptions
---@field p? number the power; 2 by default, and may be 0 or infinite

-- ## Statistics

---Running totals, with the dtypes of `sum`, `prod` and `min`. Only a 1-D buffer may leave out the axis.
---```lua
---print(cuda.arange(1, 4):cumsum({ initial = true }))
---```
---@param axis? integer|cuda.ScanOptions
---@param opts? cuda.ScanOptions
---@return cuda.Buffer
function Buffer:cumsum(axis, opts) end
---@param axis? integer|cuda.ScanOptions
---@param opts? cuda.ScanOptions
---@return cuda.Buffer
function Buffer:cumprod(axis, opts) end
---@param axis? integer
---@return cuda.Buffer
function Buffer:cummin(axis) end
---@param axis? integer
---@return cuda.Buffer
function Buffer:cummax(axis) end

---Each element less the one before it, along an axis that is the last by default.
---```lua
---print(cuda.from({ 1, 4, 9 }):diff())
---```
---@param axis? integer
---@return cuda.Buffer
function Buffer:diff(axis) end

---Reductions to the variance and to the standard deviation. Integers give f64.
---```lua
---assert(cuda.from({ 1, 5 }):std() == 2)
---```
---@param axes? cuda.Axes|cuda.SpreadOptions
---@param opts? cuda.SpreadOptions
---@return any
function Buffer:var(axes, opts) end
---@param axes? cuda.Axes|cuda.SpreadOptions
---@param opts? cuda.SpreadOptions
---@return any
function Buffer:std(axes, opts) end

---A reduction to the norm of the elements. For a matrix that is the Frobenius norm, never the spectral one.
---```lua
---assert(cuda.from({ 3, 4 }):norm() == 5)
---```
---@param axes? cuda.Axes|cuda.NormOptions
---@param opts? cuda.NormOptions
---@return any
function Buffer:norm(axes, opts) end

---Reductions to the value that a share `q`, from 0 to 1, of the elements lies below, with linear interpolation. A list
---of shares adds a first axis.
---```lua
---print(cuda.arange(1, 4):median(), cuda.arange(0, 100):quantile({ 0.05, 0.95 }))
---```
---@param axes? cuda.Axes|cuda.StatisticOptions
---@param opts? cuda.StatisticOptions
---@return any
function Buffer:median(axes, opts) end
---@param q number|number[]
---@param axes? cuda.Axes|cuda.StatisticOptions
---@param opts? cuda.StatisticOptions
---@return any
function Buffer:quantile(q, axes, opts) end
