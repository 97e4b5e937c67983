-- Gives the rows of a query in DuckDB, as text, so that it can serve as an oracle.
local Database = require("cuda.files.duckdb.database")

return function(query)
  local file <close> = assert(io.tmpfile())
  local database <close> = Database.for_reading(file, error)
  if query:find("^COPY") then
    return database:execute(query)
  end
  return database:ask(query)
end
