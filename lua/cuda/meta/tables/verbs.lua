---@meta
-- The functions of frames. cuda.lua explains the form of this file.
-- luacheck: ignore 21 241

---@class cuda.Cuda
local cuda = { table = {} }

---@class cuda.TableSortOptions
---@field descending? boolean|boolean[] for all the names, or for each

---@class cuda.DistinctOptions
---@field keep? "first"|"last" which of the equal rows stays

---@class cuda.JoinOptions
---@field how? "inner"|"left"|"full"|"semi"|"anti" by default "inner"
---@field right_on? string|string[] the keys' names in the other table, if they differ
---@field suffix? string for the other table's names that clash; by default "_right"

---@class cuda.AsOfOptions
---@field by? string|string[] keys that must be equal too
---@field direction? "backward"|"forward"|"nearest" by default "backward". Of two that are as near, the earlier wins
---@field tolerance? number the greatest distance that matches

---@class cuda.PivotOptions
---@field combine? string sum, mean, min, max, var, std, median, count, distinct_count, first or last

-- ## Functions of frames

---The first or the last `n` rows, by default 10, as views. Each function of `cuda.table` is also a method, unless a
---column has its name.
---```lua
---local t = cuda.frame({ { "city", cuda.from({ "Oslo", "Bern", "Oslo" }) }, { "mm", cuda.from({ 4.5, 0 / 0, 1 }) } })
---print(t:head(2), cuda.table.tail(t, 1))
---```
---@param t cuda.Frame
---@param n? integer
---@return cuda.Frame
function cuda.table.head(t, n) end
---@param t cuda.Frame
---@param n? integer
---@return cuda.Frame
function cuda.table.tail(t, n) end

---The names in order; and frames of the same buffers, with other names or without some.
---```lua
---local t = cuda.frame({ { "city", cuda.from({ "Oslo", "Bern", "Oslo" }) }, { "mm", cuda.from({ 4.5, 0 / 0, 1 }) } })
---print(t:rename({ mm = "rain" }):drop("city"):column_names())
---```
---@param t cuda.Frame
---@return string[]
function cuda.table.column_names(t) end
---@param t cuda.Frame
---@param names table<string, string>
---@return cuda.Frame
function cuda.table.rename(t, names) end
---@param t cuda.Frame
---@param names string|string[]
---@return cuda.Frame
function cuda.table.drop(t, names) end

---Sorts the rows by the first name, then by the next. Ties stay in order. NaN and missing times come last, and
---other missing values are the least.
---```lua
---local t = cuda.frame({ { "city", cuda.from({ "Oslo", "Bern", "Oslo" }) }, { "mm", cuda.from({ 4.5, 0 / 0, 1 }) } })
---print(t:sort({ "city", "mm" }, { descending = { false, true } }))
---```
---@param t cuda.Frame
---@param names string|string[]
---@param opts? cuda.TableSortOptions
---@return cuda.Frame
function cuda.table.sort(t, names, opts) end

---Leaves out the rows that miss a value, or that repeat another, in these columns or by default in any. The rest stay
---in order.
---```lua
---local t = cuda.frame({ { "city", cuda.from({ "Oslo", "Bern", "Oslo" }) }, { "mm", cuda.from({ 4.5, 0 / 0, 1 }) } })
---print(t:drop_missing(), t:distinct("city", { keep = "last" }))
---```
---@param t cuda.Frame
---@param names? string|string[]
---@return cuda.Frame
function cuda.table.drop_missing(t, names) end
---@param t cuda.Frame
---@param names? string|string[]
---@param opts? cuda.DistinctOptions
---@return cuda.Frame
function cuda.table.distinct(t, names, opts) end

---`group_by` gives a frame of the sorted keys, and their groups. `count_by` gives the keys with their `count`, the
---greatest first. Missing keys are a group too.
---```lua
---local t = cuda.frame({ { "city", cuda.from({ "Oslo", "Bern", "Oslo" }) }, { "mm", cuda.from({ 4.5, 0 / 0, 1 }) } })
---local cities, g = t:group_by("city")
---cities.mm = g:sum(t.mm, { skip_nan = true })
---print(cities, t:count_by("city"))
---```
---@param t cuda.Frame
---@param names string|string[]
---@return cuda.Frame keys
---@return cuda.Groups groups
function cuda.table.group_by(t, names) end
---@param t cuda.Frame
---@param names string|string[]
---@return cuda.Frame
function cuda.table.count_by(t, names) end

---A row for each column: its `name` and `type`, how many values are `missing` and `distinct`, and their `mean`, `std`
---(with ddof 1), `min`, `q1`, `median`, `q3` and `max`. Times count as seconds.
---```lua
---local t = cuda.frame({ { "city", cuda.from({ "Oslo", "Bern", "Oslo" }) }, { "mm", cuda.from({ 4.5, 0 / 0, 1 }) } })
---print(t:describe())
---```
---@param t cuda.Frame
---@return cuda.Frame
function cuda.table.describe(t) end

---Pairs the rows whose keys are equal, in `t`'s order and then `u`'s. Keys match by value, whatever their dtypes or
---labels, and a missing one matches nothing. The result has each key once. "left" also keeps the rows of `t` that have
---no partner, and "full" then those of `u`. "semi" and "anti" give only the rows of `t` that have a partner, or have
---none.
---```lua
---local t = cuda.frame({ { "city", cuda.from({ "Oslo", "Bern", "Oslo" }) }, { "mm", cuda.from({ 4.5, 0 / 0, 1 }) } })
---local u = cuda.frame({ { "city", cuda.from({ "Oslo" }) }, { "height", cuda.from({ 23 }, "i64") } })
---print(t:join(u, "city", { how = "left" }))
---```
---@param t cuda.Frame
---@param u cuda.Frame
---@param names string|string[]
---@param opts? cuda.JoinOptions
---@return cuda.Frame
function cuda.table.join(t, u, names, opts) end

---Gives each row of `t` the last row of `u` whose `name` is at or before its own, or missing values. Neither need be
---sorted.
---```lua
---local t = cuda.frame({ { "at", cuda.from({ 7, 1, 4 }) } })
---print(t:join_asof(cuda.frame({ { "at", cuda.from({ 2, 5 }) }, { "gain", cuda.from({ 0.5, 2 }) } }), "at"))
---```
---@param t cuda.Frame
---@param u cuda.Frame
---@param name string
---@param opts? cuda.AsOfOptions
---@return cuda.Frame
function cuda.table.join_asof(t, u, name, opts) end

---`pivot` gives a row for each key of `rows`, and a column for each value of `columns`, both sorted. A cell with no row
---is missing, and one with several is an error unless they are combined. `unpivot` stacks the columns that are not
---kept, as `name` and `value`.
---```lua
---local t = cuda.frame({ { "city", cuda.from({ "Oslo", "Bern", "Oslo" }) }, { "mm", cuda.from({ 4.5, 0 / 0, 1 }) } })
---t.day = cuda.from({ "mon", "mon", "tue" })
---print(t:pivot("city", "day", "mm"):unpivot("city"))
---```
---@param t cuda.Frame
---@param rows string|string[]
---@param columns string
---@param values string
---@param opts? cuda.PivotOptions
---@return cuda.Frame
function cuda.table.pivot(t, rows, columns, values, opts) end
---@param t cuda.Frame
---@param kept? string|string[]
---@return cuda.Frame
function cuda.table.unpivot(t, kept) end
