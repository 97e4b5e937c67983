---@meta
-- Histograms, distinct values and groups. cuda.lua explains the form of this file.
-- luacheck: ignore 21 241

---@class cuda.Cuda
local cuda = {}

---@class cuda.Buffer
local Buffer = {}

---@class cuda.HistogramOptions
---@field min? number the first edge; by default the least finite element
---@field max? number the last edge; by default the greatest finite element
---@field weights? cuda.Buffer|table are added in place of 1
---@field axis? integer|integer[] the axes to count along; the others stay, before an axis of bins. By default, all

---@class cuda.Histogram2dOptions
---@field min? number|number[] the first edge of both coordinates, or of each
---@field max? number|number[] likewise, the last
---@field weights? cuda.Buffer|table are added in place of 1

---@class cuda.CountOptions
---@field weights? cuda.Buffer|table are added in place of 1, as f64
---@field origin? integer the value that the first element counts; 0 by default
---@field outside? string for a value out of range: "error" (the default), "clamp", "wrap", or "fill" to skip it
---@field axis? integer|integer[] as for `histogram`

---@class cuda.UniqueOptions
---@field counts? boolean also gives how often each occurs

---@class cuda.GroupOptions
---@field count? integer the groups are the keys 1 to `count`, empty ones too; other rows are left out

---@class cuda.GroupedOptions
---@field skip_nan? boolean leaves NaN out

---@class cuda.GroupedSpreadOptions: cuda.GroupedOptions
---@field ddof? number is taken from each count; 0 by default

-- ## Counting and groups

---Counts all elements into a number of equal bins, or between given edges. Only the last bin includes its end. NaN and
---what is outside are left out.
---```lua
---print(cuda.from({ 0, 1, 1, 4 }):histogram(2))
---```
---@param bins integer|number[]|cuda.Buffer
---@param opts? cuda.HistogramOptions
---@return cuda.Buffer counts
---@return cuda.Buffer edges
function Buffer:histogram(bins, opts) end

---Counts pairs into a grid, with a row for each bin of x. `bins` is as for `histogram` and serves both coordinates, or
---is a list of two such.
---```lua
---print(cuda.histogram2d(cuda.from({ 0, 0, 1 }), cuda.from({ 0, 5, 9 }), { 2, 3 }))
---```
---@param x cuda.Buffer
---@param y cuda.Buffer
---@param bins integer|table|cuda.Buffer
---@param opts? cuda.Histogram2dOptions
---@return cuda.Buffer counts
---@return cuda.Buffer x_edges
---@return cuda.Buffer y_edges
function cuda.histogram2d(x, y, bins, opts) end

---How often each integer occurs: `count` of them, or up to the greatest.
---```lua
---print(cuda.from({ 0, 2, 2 }, "u8"):bincount())
---```
---@param count? integer|cuda.CountOptions
---@param opts? cuda.CountOptions
---@return cuda.Buffer
function Buffer:bincount(count, opts) end

---The distinct values, sorted. All NaNs count as one, and so do the two zeros.
---```lua
---print(cuda.from({ 5, 3, 5 }):unique({ counts = true }))
---```
---@param opts? cuda.UniqueOptions
---@return cuda.Buffer values
---@return cuda.Buffer? counts
function Buffer:unique(opts) end

---Rows with equal keys, in the order of the keys. `#g` is the number of groups. The fields are read-only.
---```lua
---local g = cuda.group(cuda.from({ 5, 3, 5 }))
---print(#g, g.keys, g.inverse)
---```
---@class cuda.Groups
---@field keys cuda.Buffer|cuda.Buffer[] of each group; a list for a list
---@field counts cuda.Buffer the rows in each group
---@field first cuda.Buffer each group's first row, or 0 if it is empty
---@field last cuda.Buffer likewise, its last row
---@field inverse cuda.Buffer each row's group, or 0 if it is left out
---@field freed boolean whether it has been freed
local Groups = {}

---Groups rows by a 1-D buffer of keys, or by a list of them.
---```lua
---print(cuda.group(cuda.from({ 3, 1, 3 }, "i32"), { count = 3 }).counts)
---```
---@param keys cuda.Buffer|cuda.Buffer[]
---@param opts? cuda.GroupOptions
---@return cuda.Groups
function cuda.group(keys, opts) end

---Reduces each group's rows of the values, along their first axis. An empty group gives 0 for a sum, the dtype's far
---limit for an extreme of integers, and otherwise NaN.
---```lua
---print(cuda.group(cuda.from({ 5, 3, 5 })):mean(cuda.from({ 1, 2, 4 })))
---```
---@param values cuda.Buffer
---@param opts? cuda.GroupedOptions
---@return cuda.Buffer
function Groups:sum(values, opts) end
---@param values cuda.Buffer
---@param opts? cuda.GroupedOptions
---@return cuda.Buffer
function Groups:mean(values, opts) end
---@param values cuda.Buffer
---@param opts? cuda.GroupedOptions
---@return cuda.Buffer
function Groups:min(values, opts) end
---@param values cuda.Buffer
---@param opts? cuda.GroupedOptions
---@return cuda.Buffer
function Groups:max(values, opts) end

---Each group's variance, or its standard deviation.
---```lua
---print(cuda.group(cuda.from({ 5, 3, 5 })):std(cuda.from({ 1, 2, 4 })))
---```
---@param values cuda.Buffer
---@param opts? cuda.GroupedSpreadOptions
---@return cuda.Buffer
function Groups:var(values, opts) end
---@param values cuda.Buffer
---@param opts? cuda.GroupedSpreadOptions
---@return cuda.Buffer
function Groups:std(values, opts) end
