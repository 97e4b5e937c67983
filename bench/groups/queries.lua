-- The queries of bench/queries.lua, beside DuckDB, whose figures are in the place of C's.
local cuda = require("cuda")
local duckdb = require("bench.duckdb")
local queries = require("bench.queries")

local SCALE = tonumber(os.getenv("TABLE_SCALE")) or 1

local current = { tables = {}, enums = {} }

local function forget_tables()
  for name in pairs(current.tables) do
    duckdb.execute("DROP TABLE " .. name)
  end
  for _, name in ipairs(current.enums) do
    duckdb.execute("DROP TYPE " .. name)
  end
  current = { tables = {}, enums = {} }
  collectgarbage()
end

---@param tables table<string, cuda.Frame>
---@param name string of a column of text
local function define_enum(tables, name)
  local labels = {}
  for _, frame in pairs(tables) do
    for own, column in pairs(frame) do
      labels[#labels + 1] = own == name and column:unique() or nil
    end
  end
  duckdb.set_table("labels", cuda.frame({ { "label", cuda.concat(labels):unique() } }))
  duckdb.execute(("CREATE TYPE %s_labels AS ENUM (FROM labels)"):format(name))
  duckdb.execute("DROP TABLE labels")
  table.insert(current.enums, name .. "_labels")
end

---@param workload bench.Workload
---@param rows integer
---@return table<string, cuda.Frame> tables which DuckDB has too
local function tables_for(workload, rows)
  if current.workload ~= workload then
    forget_tables()
    cuda.seed(37)
    current.workload, current.tables = workload, workload.make(math.floor(rows * SCALE))
    for name, type in pairs(workload.types) do
      if type == "ENUM" then
        define_enum(current.tables, name)
      end
    end
    for name, frame in pairs(current.tables) do
      local selected = {}
      for i, column in ipairs(frame:column_names()) do
        local type = workload.types[column]
        selected[i] = type and ("%s::%s AS %s"):format(column, type == "ENUM" and column .. "_labels" or type, column)
          or column
      end
      duckdb.set_table(name, frame, table.concat(selected, ", "))
    end
  end
  return current.tables
end

local rows = {}
for _, set in ipairs({
  { queries.groupings, 1e8, group = "db-benchmark", of_c = 8, mean_of_c = 30 },
  { queries.joins, 1e8, group = "db-benchmark", of_c = 8, mean_of_c = 30 },
  { queries.series, 1e7, group = "series", of_c = 10 },
}) do
  for number, query in ipairs(set[1]) do
    local row = { group = set.group, name = query[1], unit = "ms", of_c = set.of_c, mean_of_c = set.mean_of_c }
    function row.run()
      local names = setmetatable({ cuda = cuda }, { __index = tables_for(set[1], set[2]) })
      local result = duckdb.compare(assert(load(query[2], "=query", "t", names)), query[3])
      if number == #set[1] then
        forget_tables()
      end
      return result
    end
    rows[#rows + 1] = row
  end
end
return rows
