-- The columns of a Parquet file. Each field of a struct is one.
local Database = require("cuda.files.duckdb.database")
local frames = require("cuda.tables.frame")
local text = require("cuda.support.text")

---@class cuda.Field
---@field name string
---@field sql string gives its values
---@field sql_type? string
---@field children cuda.Field[]
---@field bytes? integer of a value, if that is fixed
---@field precision? integer of a decimal
---@field stored_as? string Parquet's physical type
---@field repetition? string
---@field unit? "MilliSeconds"|"MicroSeconds"|"NanoSeconds"
---@field leaf? integer its number among the file's columns, from 0

---@class cuda.Schema
---@field root cuda.Field
---@field fields cuda.Field[]
---@field rows fun(file?: string): string gives SQL for them all, with the top level as c1, c2 and so on
---@field count integer of the rows

local schema = {}

local DEEPEST = 64
local TREE = [[SELECT name, num_children, type_length, precision, logical_type, converted_type, type, repetition_type,
  (SELECT count(*) FROM read_parquet($file)) FROM parquet_schema($file)]]

---@param source cuda.Input
---@param database cuda.Database
---@return cuda.Field root
---@return integer count of the rows
local function read_tree(source, database)
  local rows, next_row, leaves = database:ask(text.fill(TREE, { file = database:file() })), 1, 0
  local function read_field(depth)
    local row = rows[next_row] or source:fail("it is damaged: its schema lacks some fields")
    local field = { name = row[1], children = {}, bytes = math.tointeger(row[3]), precision = math.tointeger(row[4]) }
    field.unit = (row[5] or ""):match("%a+Seconds") or row[6] == "TIMESTAMP_MILLIS" and "MilliSeconds" or nil
    field.stored_as, field.repetition = row[7], row[8]
    next_row = next_row + 1
    if depth > DEEPEST then
      source:fail("its fields are nested past the limit of %d", DEEPEST)
    end
    for i = 1, math.tointeger(row[2]) or 0 do
      field.children[i] = read_field(depth + 1)
    end
    if not field.children[1] then
      field.leaf, leaves = leaves, leaves + 1
    end
    return field
  end
  return read_field(0), math.tointeger(rows[1][9]) or 0
end

---@param source cuda.Input
---@param database cuda.Database
---@return cuda.Schema
function schema.read(source, database)
  local root, count = read_tree(source, database)
  local fields, aliases = root.children, Database.for_each_column(#root.children, "c#")
  local function rows(file)
    return ("read_parquet(%s, hive_partitioning = false) AS file(%s)"):format(file or database:file(), aliases)
  end
  for i, field in ipairs(fields) do
    field.sql = "c" .. i
  end
  local selected = "*"
  while selected ~= "" do
    if #fields > frames.MOST_COLUMNS then
      source:fail("it has %d columns, and the limit is %d", #fields, frames.MOST_COLUMNS)
    end
    local described = database:ask(("SELECT column_type FROM (DESCRIBE SELECT %s FROM %s)"):format(selected, rows()))
    local flattened, new, number = {}, {}, 0
    for _, field in ipairs(fields) do
      if not field.sql_type then
        number = number + 1
        field.sql_type = described[number][1]
      end
      local is_struct = field.sql_type:find("^STRUCT%(.*%)$")
      flattened[#flattened + 1] = not is_struct and field or nil
      for i, child in ipairs(is_struct and field.children or {}) do
        child.name, child.sql = field.name .. "." .. child.name, ("struct_extract_at(%s, %d)"):format(field.sql, i)
        flattened[#flattened + 1], new[#new + 1] = child, child.sql
      end
    end
    fields, selected = flattened, table.concat(new, ", ")
  end
  return { root = root, fields = fields, rows = rows, count = count }
end

return schema
