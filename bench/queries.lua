-- Queries on tables, each as a user would write it and in SQL, with the data that they run on. The groupings and joins
-- are those of db-benchmark, by H2O.ai and DuckDB Labs.
local cuda = require("cuda")

---@class bench.Workload
---@field make fun(rows: integer): table<string, cuda.Frame>
---@field types table<string, string> DuckDB's best for some columns; ENUM stands for one of their labels
---@field [integer] string[] a name, Lua that sees the tables, and SQL

local queries = {} ---@type table<string, bench.Workload>

---@param rows integer
---@param count integer
---@return cuda.Buffer
local function among(rows, count)
  return cuda.randint(rows, 1, math.max(count, 1), { dtype = "i64" })
end

---@param numbers cuda.Buffer
---@param digits? integer that they are padded to
---@return cuda.Buffer
local function ids(numbers, digits)
  local padded = digits and cuda.text.sub(cuda.text.from(numbers + math.tointeger(10 ^ digits)), 2)
  return cuda.text.concat("id", padded or cuda.text.from(numbers))
end

---@param rows integer
---@return cuda.Buffer
local function measurements(rows)
  return (cuda.rand(rows, "f64") * 1e8):round() / 1e6
end

-- stylua: ignore
queries.groupings = {
  make = function(n)
    return { x = cuda.frame({
      { "id1", ids(among(n, 100), 3) }, { "id2", ids(among(n, 100), 3) }, { "id3", ids(among(n, n // 100), 10) },
      { "id4", among(n, 100) }, { "id5", among(n, 100) }, { "id6", among(n, n // 100) },
      { "v1", among(n, 5) }, { "v2", among(n, 15) }, { "v3", measurements(n) },
    }) }
  end,
  types = { id1 = "ENUM", id2 = "ENUM", id4 = "INT", id5 = "INT", id6 = "INT", v1 = "INT", v2 = "INT" },
  { "sum v1 by id1", [[local r, g = x:group_by("id1") r.v1 = g:sum(x.v1) return r]],
    "SELECT id1, sum(v1) AS v1 FROM x GROUP BY id1" },
  { "sum v1 by id1, id2", [[local r, g = x:group_by({ "id1", "id2" }) r.v1 = g:sum(x.v1) return r]],
    "SELECT id1, id2, sum(v1) AS v1 FROM x GROUP BY id1, id2" },
  { "sum v1, mean v3 by id3", [[local r, g = x:group_by("id3") r.v1, r.v3 = g:sum(x.v1), g:mean(x.v3) return r]],
    "SELECT id3, sum(v1) AS v1, avg(v3) AS v3 FROM x GROUP BY id3" },
  { "mean v1, v2, v3 by id4",
    [[local r, g = x:group_by("id4") r.v1, r.v2, r.v3 = g:mean(x.v1), g:mean(x.v2), g:mean(x.v3) return r]],
    "SELECT id4, avg(v1) AS v1, avg(v2) AS v2, avg(v3) AS v3 FROM x GROUP BY id4" },
  { "sum v1, v2, v3 by id6",
    [[local r, g = x:group_by("id6") r.v1, r.v2, r.v3 = g:sum(x.v1), g:sum(x.v2), g:sum(x.v3) return r]],
    "SELECT id6, sum(v1) AS v1, sum(v2) AS v2, sum(v3) AS v3 FROM x GROUP BY id6" },
  { "median, sd of v3 by id4, id5",
    [[local r, g = x:group_by({ "id4", "id5" }) r.median, r.sd = g:median(x.v3), g:std(x.v3, { ddof = 1 }) return r]],
    "SELECT id4, id5, median(v3) AS median, stddev(v3) AS sd FROM x GROUP BY id4, id5" },
  { "max v1 - min v2 by id3", [[local r, g = x:group_by("id3") r.spread = g:max(x.v1) - g:min(x.v2) return r]],
    "SELECT id3, max(v1) - min(v2) AS spread FROM x GROUP BY id3" },
  { "largest two v3 by id6",
    [[return x[{ "id6", "v3" }][cuda.group(x.id6):rank(x.v3, { descending = true, ties = "first" }):le(2)] ]],
    "SELECT id6, unnest(max(v3, 2)) AS v3 FROM x GROUP BY id6" },
  { "correlation by id2, id4",
    [[local r, g = x:group_by({ "id2", "id4" }) r.r2 = g:correlation(x.v1, x.v2) ^ 2 return r]],
    "SELECT id2, id4, pow(corr(v1, v2), 2) AS r2 FROM x GROUP BY id2, id4" },
  { "sum v3, count by id1 to id6",
    [[local r, g = x:group_by({ "id1", "id2", "id3", "id4", "id5", "id6" })
      r.v3, r.n = g:sum(x.v3), g.counts return r]],
    "SELECT id1, id2, id3, id4, id5, id6, sum(v3) AS v3, count(*) AS n FROM x GROUP BY ALL" },
}

---Nine tenths of each side's keys are on the other.
---@param rows integer
---@param count integer of distinct keys
---@param is_right? boolean
---@return cuda.Buffer
local function join_keys(rows, count, is_right)
  count = math.max(count, 10)
  local keys = rows <= count and cuda.randperm(rows) or among(rows, count)
  return is_right and keys + count // 10 or keys
end

---@param rows integer
---@param counts integer[] of each key's values
---@param value string
---@return cuda.Frame
local function join_table(rows, counts, value)
  local frame = cuda.frame({})
  for i, count in ipairs(counts) do
    frame["id" .. i] = join_keys(rows, count, value == "v2")
  end
  for i = 1, #counts do
    frame["id" .. i + 3] = ids(frame["id" .. i])
  end
  frame[value] = measurements(rows)
  return frame
end

local MEDIUM = "medium.id1 AS id1_right, medium.id4 AS id4_right, v2"

-- stylua: ignore
queries.joins = {
  make = function(n)
    local few, some = math.max(n // 1000000, 10), n // 1000
    return {
      x = join_table(n, { few, some, n }, "v1"), small = join_table(few, { few }, "v2"),
      medium = join_table(some, { few, some }, "v2"), big = join_table(n, { few, some, n }, "v2"),
    }
  end,
  types = { id1 = "INT", id2 = "INT", id3 = "INT", id4 = "ENUM", id5 = "ENUM" },
  { "small inner on int", [[return x:join(small, "id1")]],
    "SELECT x.*, small.id4 AS id4_right, v2 FROM x JOIN small USING (id1)" },
  { "medium inner on int", [[return x:join(medium, "id2")]],
    "SELECT x.*, medium.id5 AS id5_right, " .. MEDIUM .. " FROM x JOIN medium USING (id2)" },
  { "medium outer on int", [[return x:join(medium, "id2", { how = "left" })]],
    "SELECT x.*, medium.id5 AS id5_right, " .. MEDIUM .. " FROM x LEFT JOIN medium USING (id2)" },
  { "medium inner on text", [[return x:join(medium, "id5")]],
    "SELECT x.*, medium.id2 AS id2_right, " .. MEDIUM .. " FROM x JOIN medium USING (id5)" },
  { "big inner on int", [[return x:join(big, "id3")]],
    "SELECT x.*, big.id1 AS id1_right, big.id2 AS id2_right, big.id4 AS id4_right, big.id5 AS id5_right, "
      .. "big.id6 AS id6_right, v2 FROM x JOIN big USING (id3)" },
}

---@param name string
---@param ours string a column
---@param theirs string
---@return string[]
local function for_each_row(name, ours, theirs)
  local code = ([[return cuda.frame({ { "n", x.n }, { "r", %s } })]]):format(ours)
  return { name, code, ("SELECT n, %s AS r FROM x"):format(theirs) }
end

local BY_SENSOR = "OVER (PARTITION BY sensor ORDER BY n"

-- stylua: ignore
queries.series = {
  make = function(n)
    local x = cuda.frame({
      { "n", cuda.arange(1, n, "i64") }, { "sensor", among(n, 1000) }, { "v", measurements(n) },
      { "s", cuda.text.concat(ids(cuda.randperm(n) * 7), ".", cuda.text.from(among(n, 1000))) },
    })
    local u = cuda.frame({ { "n", cuda.randperm(n):slice({ 1, n // 10 }) }, { "sensor", among(n // 10, 1000) } })
    u.gain = measurements(#u)
    return { x = x, u = u }
  end,
  types = { sensor = "INT" },
  for_each_row("rank by sensor", "cuda.group(x.sensor):rank(x.v)", "rank() OVER (PARTITION BY sensor ORDER BY v)"),
  for_each_row("shift by sensor", "cuda.group(x.sensor):shift(x.v, 1)", "lag(v) " .. BY_SENSOR .. ")"),
  for_each_row("cumsum by sensor", "cuda.group(x.sensor):cumsum(x.v)",
    "sum(v) " .. BY_SENSOR .. " ROWS UNBOUNDED PRECEDING)"),
  for_each_row("rolling max of 10", [[x.v:rolling(10, "max")]], "max(v) OVER (ORDER BY n ROWS 9 PRECEDING)"),
  for_each_row("rolling max of 10^5", [[x.v:rolling(100000, "max")]], "max(v) OVER (ORDER BY n ROWS 99999 PRECEDING)"),
  for_each_row("rolling std of a span, by sensor", [[cuda.group(x.sensor):rolling(x.v, 86400, "std", { by = x.n })]],
    "stddev(v) " .. BY_SENSOR .. " RANGE 86399 PRECEDING)"),
  { "as-of join by sensor", [[return x[{ "n", "sensor" }]:join_asof(u, "n", { by = "sensor" })]],
    "SELECT x.n, x.sensor, gain FROM x ASOF LEFT JOIN u ON x.sensor = u.sensor AND x.n >= u.n" },
  for_each_row("contains", [[cuda.text.contains(x.s, "77")]], "contains(s, '77')"),
  for_each_row("like", [[cuda.text.like(x.s, "id1%2_.%")]], "s LIKE 'id1%2_.%'"),
  for_each_row("length", "cuda.text.length(x.s)", "length(s)"),
  for_each_row("upper", "cuda.text.upper(x.s)", "upper(s)"),
  for_each_row("sub", "cuda.text.sub(x.s, 1, 6)", "substr(s, 1, 6)"),
  for_each_row("part", [[cuda.text.part(x.s, ".", 1)]], "split_part(s, '.', 1)"),
  for_each_row("replace", [[cuda.text.replace(x.s, "1", "90")]], "replace(s, '1', '90')"),
}

return queries
