-- JSON Lines, through DuckDB. It copies a file to Parquet, and that is then read as any other.
local Database = require("cuda.files.duckdb.database")
local Reader = require("cuda.files.duckdb.reader")
local Sink = require("cuda.files.duckdb.sink")
local Spool = require("cuda.files.spool")
local text = require("cuda.support.text")

local jsonl = {}

local BYTE_ORDER_MARK = "\u{FEFF}" -- DuckDB refuses it, and so gets a copy of the rest.
local OBJECTS = "read_ndjson_objects(%s, compression = 'uncompressed', maximum_object_size = 268435456)"
-- DuckDB's own reader guesses types from a sample, and takes strings for dates. This merges the structures of all the
-- rows, from one of each kind. The first row's fields come first, and the order does not depend on the threads.
local STRUCTURE = [[SELECT json_structure(to_json(list(json ORDER BY place, json)))->0 FROM (
  (SELECT json, 1 AS place FROM $objects LIMIT 1)
  UNION ALL SELECT min(json::VARCHAR)::JSON, 2 FROM $objects GROUP BY json_structure(json))]]

-- Parquet would round the first, and has nothing like the second.
local STORED_AS = { ['"HUGEINT"'] = '"DECIMAL(38,0)"', ['"NULL"'] = '"DOUBLE"' }

---Keeps each list as its JSON, and refuses the names that DuckDB would change or confuse.
---@param source cuda.Input
---@param structure string JSON with a type's name for each value
---@return string structure
local function choose_types(source, structure)
  local strings, known = {}, { {} }
  local bare = structure:gsub('\\[\\"]', { ["\\\\"] = "\\u005c", ['\\"'] = "\\u0022" }):gsub('"[^"]*"', function(quoted)
    strings[#strings + 1] = quoted
    return #strings
  end)
  return (
    bare:gsub("%b[]", '"JSON"'):gsub("([{}]?)(%d*)(:?)", function(brace, number, colon)
      local quoted = strings[math.tointeger(number)] or ""
      if brace == "{" then
        table.insert(known, {})
      elseif brace == "}" then
        table.remove(known)
      end
      if colon == "" then
        return brace .. (STORED_AS[quoted] or quoted)
      elseif quoted == '""' or known[#known][text.lower(quoted)] then
        source:fail(
          "DuckDB cannot read the field %s, whose name is empty or differs from another's only in case",
          quoted
        )
      end
      known[#known][text.lower(quoted)] = true
      return brace .. quoted .. colon
    end)
  )
end

---@param source cuda.Input
---@param options table
function jsonl.inspect(source, options)
  source:reach(math.maxinteger)
  if source:take(#BYTE_ORDER_MARK) == BYTE_ORDER_MARK then
    local _ <close> = source.spool
    Spool.new(source, source.file, ""):reach(math.maxinteger)
  end
  local original <close> = source.file
  local copy, reason = io.tmpfile()
  source.file = copy or source:fail("there is no room for its copy: %s", reason)
  local database = Database.for_reading(source.file, function(fault)
    -- DuckDB's count of lines can be one too many.
    local line, problem = fault:match("^Malformed JSON.- in line (%d+): (.-)[. ]*$")
    source:fail("%s", line and ("line %s or the one before it is not JSON: %s"):format(line, problem) or fault)
  end)
  source.library = database
  database:attach(original)
  local structure = database:ask(text.fill(STRUCTURE, { objects = OBJECTS:format(database:attached_file()) }))[1][1]
    or ""
  if not structure:find('^{"') then
    source:fail(structure ~= "" and "each line must be an object, with some fields" or "it is empty")
  end
  structure = choose_types(source, structure)
  local query = "COPY (SELECT unnest(json_transform(json, %s)) FROM "
    .. OBJECTS
    .. ") TO (%s) (FORMAT parquet, USE_TMP_FILE false)"
  database:execute(query:format(database:parameter(structure), database:attached_file(), database:file()))
  source.table = Reader.new(source, database, options, true)
end

---@return cuda.TableWriter
function jsonl.table_writer()
  return Sink.new("FORMAT json", true)
end

return jsonl
