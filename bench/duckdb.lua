-- DuckDB as a peer: on all cores, with its tables in memory.
local Database = require("cuda.files.duckdb.database")
local columns = require("cuda.tables.columns")
local cuda = require("cuda")
local measure = require("bench.measure")

local duckdb = {}

local PATH = os.getenv("BUILD") .. "/bench/handed-over.parquet"
local SLOW_MS = 1000 -- A slower query gets the better of two runs, and not a median.

---@return cuda.Database
function duckdb.open()
  local file <close> = assert(io.tmpfile())
  return Database.for_reading(file, error)
end

---@param name string
---@param frame cuda.Frame
---@param selected? string the SQL of its columns
function duckdb.set_table(name, frame, selected)
  local database <close> = duckdb.open()
  cuda.save(PATH, frame, { sync = false, compression = "none" })
  local statement = "CREATE OR REPLACE TABLE %s AS SELECT %s FROM read_parquet(%s)"
  database:execute(statement:format(name, selected or "*", database:parameter(PATH)))
  os.remove(PATH)
end

---@param statement string
function duckdb.execute(statement)
  local database <close> = duckdb.open()
  database:execute(statement)
end

---@param column cuda.Buffer
---@return cuda.Buffer numbers that depend on its values; text has digits after its first two characters
local function numbers_of(column)
  if columns.labels_of(column) then
    column = cuda.text.number(cuda.text.sub(column, 3))
  end
  return column:astype("f64")
end

---Compares the rows, and each column's count and sum, weighted by the first column so that the pairing counts too.
---@param database cuda.Database
---@param found cuda.Frame
local function check_answer(database, found)
  local ours, theirs, weights, weight_sql = { #found }, { "count(*)" }, nil, nil
  for name, column in pairs(found) do
    local numbers, sql = numbers_of(column), name .. "::DOUBLE"
    sql = columns.labels_of(column) and ("substr(%s::VARCHAR, 3)::DOUBLE"):format(name) or sql
    weights, weight_sql = weights or numbers % 7 + 1, weight_sql or ("(%s %% 7 + 1)"):format(sql)
    ours[#ours + 1], theirs[#theirs + 1] = (~numbers:isnan()):sum(), ("count(%s)"):format(name)
    ours[#ours + 1], theirs[#theirs + 1] =
      (numbers * weights):sum({ skip_nan = true }), ("sum(%s * %s)"):format(sql, weight_sql)
  end
  for i, answer in ipairs(database:ask(("SELECT %s FROM answer"):format(table.concat(theirs, ", ")))[1]) do
    local is_right = math.abs(ours[i] - tonumber(answer)) <= 1e-9 * math.abs(ours[i])
    assert(is_right, ("the result is wrong: %s is %s, and not %s"):format(theirs[i], ours[i], answer))
  end
end

---@param ours fun(): cuda.Frame
---@param query string which gives the same columns
---@return bench.Result
function duckdb.compare(ours, query)
  local database <close> = duckdb.open()
  local function sample()
    database:execute("DROP TABLE IF EXISTS answer")
    local start = measure.clock()
    database:execute("CREATE TEMP TABLE answer AS " .. query)
    return measure.clock() - start
  end
  local first = sample()
  local theirs = first > SLOW_MS and math.min(first, sample()) or measure.medians(3, sample)
  local time, found = measure.duration(ours)
  check_answer(database, found)
  return { ours = time, c = theirs }
end

return duckdb
