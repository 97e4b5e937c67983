-- Recovers the nanoseconds that DuckDB drops from INT96 stamps, and before version 2.0 from stamps with a zone. Those
-- columns are copied to a sparse file whose schema has no logical types, so that DuckDB gives them as they are stored.
-- A column is read from the copy only if it proves to have such digits.
local table_columns = require("cuda.files.table_columns")

local nanoseconds = {}

local MAGIC, COPIED_BYTES, UNIX_JULIAN_DAY = "PAR1", 1 << 24, 2440588
local REPETITIONS, INT64, FIXED_BYTES = { REQUIRED = 0, OPTIONAL = 1, REPEATED = 2 }, 2, 7
local IS_FROM_SPARK = "SELECT 1 FROM parquet_kv_metadata(%s) WHERE starts_with(key::VARCHAR, 'org.apache.spark.')"
local RANGES = [[SELECT least(nullif(dictionary_page_offset, 0), data_page_offset), total_compressed_size
  FROM parquet_metadata(%s) WHERE column_id IN (%s)]]

---@param n integer
---@return string bytes as Thrift's compact protocol has a length; it doubles an integer field
local function varint(n)
  if n < 128 then
    return string.char(n)
  end
  return string.char(n & 127 | 128) .. varint(n >> 7)
end

---Each field of a SchemaElement opens with a byte that has the step to its number, and its type.
---@param field cuda.Field
---@param elements string[] gets it and all below it
---@return string[] elements
local function encode_schema(field, elements)
  local name = "c" .. #elements
  local repetition_and_name = varint(2 * (REPETITIONS[field.repetition] or 0)) .. "\x18" .. varint(#name) .. name
  if field.children[1] then
    elements[#elements + 1] = "\x35" .. repetition_and_name .. "\x15" .. varint(2 * #field.children) .. "\0"
  else
    local type = varint(2 * (field.stored_as == "INT64" and INT64 or FIXED_BYTES))
    elements[#elements + 1] = "\x15" .. type .. "\x15" .. varint(2 * 12) .. "\x15" .. repetition_and_name .. "\0"
  end
  for _, child in ipairs(field.children) do
    encode_schema(child, elements)
  end
  return elements
end

---@param source cuda.Input
---@param database cuda.Database
---@param root cuda.Field
---@param leaves integer[] the numbers of the columns to copy
local function attach_copy(source, database, root, leaves)
  local file = source.file
  local function checked(result, reason)
    return result or source:fail("a temporary copy of its nanoseconds failed: %s", reason or "it is cut short")
  end
  local copy <close> = checked(io.tmpfile())
  checked(copy:write(MAGIC))
  for _, range in ipairs(database:ask(RANGES:format(database:file(), table.concat(leaves, ", ")))) do
    local first, size = math.tointeger(range[1]) or 0, math.tointeger(range[2]) or 0
    checked(file:seek("set", first))
    checked(copy:seek("set", first))
    for done = 0, size - 1, COPIED_BYTES do
      checked(copy:write((checked(file:read(math.min(size - done, COPIED_BYTES))))))
    end
  end
  local footer_end = checked(file:seek("end", -8))
  local footer_size = ("<I4"):unpack((checked(file:read(4))))
  checked(copy:seek("set", (checked(file:seek("set", footer_end - footer_size)))))
  -- Thrift takes the last of a repeated field, so the new schema, which is field 2, goes before the closing byte.
  local elements = encode_schema(root, {})
  local footer = checked(file:read(footer_size - 1)) .. "\x09\x04\xfc" .. varint(#elements) .. table.concat(elements)
  checked(copy:write(footer, "\0", ("<I4"):pack(#footer + 1), MAGIC))
  checked(copy:flush())
  database:attach(copy)
end

---@param sql string of a BLOB
---@param first integer from 1
---@param count integer
---@return string sql of the little-endian integer in those bytes
local function integer_in(sql, first, count)
  local parts = { "'0x'" }
  for i = first + count - 1, first, -1 do
    parts[#parts + 1] = ("hex(%s[%d:%d])"):format(sql, i, i)
  end
  return ("(%s)::BIGINT"):format(table.concat(parts, " || "))
end

---@param source cuda.Input
---@param database cuda.Database
---@param column cuda.QueriedColumn
---@param rows fun(): string of the copy
local function read_from_copy(source, database, column, rows)
  local field = column.field
  local ticks, part, fits = field.sql, field.sql, "true"
  if field.stored_as == "INT96" then
    local day = ("(%s - %d)"):format(integer_in(field.sql, 9, 4), UNIX_JULIAN_DAY)
    part, fits = integer_in(field.sql, 1, 6), ("abs(%s) < 106751"):format(day)
    ticks = ("%s * 86400000000000 + %s"):format(day, part)
  end
  if not database:ask(("SELECT 1 FROM %s WHERE %s %% 1000 <> 0 LIMIT 1"):format(rows(), part))[1] then
    return
  elseif not database:ask(("SELECT 1 FROM %s WHERE NOT %s LIMIT 1"):format(rows(), fits))[1] then
    field.sql, field.sql_type, column.rows = ("make_timestamp_ns(%s)"):format(ticks), "TIMESTAMP_NS", rows
  elseif column.asked ~= "time" then
    local form = "column %s has both nanoseconds and years past their range, 1678 to 2261; give %s to round it"
    source:fail(form, table_columns.quote(column.name), table_columns.advice("types", column.name, "time"))
  end
end

---@param field cuda.Field
---@param sql_type string of the column that it is, or is in
---@return boolean
local function may_be_cut(field, sql_type)
  for _, child in ipairs(field.children) do
    if may_be_cut(child, sql_type) then
      return true
    end
  end
  return field.stored_as == "INT96" or field.unit == "NanoSeconds" and sql_type:find("WITH TIME ZONE") ~= nil
end

---Changes the fields of the columns that need it.
---@param source cuda.Input
---@param database cuda.Database
---@param schema cuda.Schema
---@param wanted cuda.QueriedColumn[]
function nanoseconds.recover(source, database, schema, wanted)
  local stamps, leaves, is_from_spark = {}, {}, nil
  for _, column in ipairs(wanted) do
    local field = column.field
    if may_be_cut(field, field.sql_type) then
      if is_from_spark == nil then
        is_from_spark = database:ask(IS_FROM_SPARK:format(database:file()))[1] ~= nil
      end
      if is_from_spark then -- Spark writes most INT96, and has only microseconds.
        return
      elseif field.sql_type:find("^TIMESTAMP[%u ]*$") then
        stamps[#stamps + 1], leaves[#leaves + 1] = column, field.leaf
      elseif column.asked ~= "text" then
        local form = "DuckDB would cut the nanoseconds in column %s to microseconds; give %s to accept that, or columns"
        source:fail(form, table_columns.quote(column.name), table_columns.advice("types", column.name, "text"))
      end
    end
  end
  if not stamps[1] then
    return
  end
  attach_copy(source, database, schema.root, leaves)
  local function rows()
    return schema.rows(database:attached_file())
  end
  for _, column in ipairs(stamps) do
    read_from_copy(source, database, column, rows)
  end
end

return nanoseconds
