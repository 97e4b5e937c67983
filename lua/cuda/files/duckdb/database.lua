-- DuckDB, opened for one file. What users wrote reaches it only as parameters: columns are c1, c2 and so on.
local check = require("cuda.support.check")
local core = require("cuda.core")

---@class cuda.Database
---@field native any
---@field private path string
---@field private attached? any a connection that keeps a second file open
---@field private attached_path? string
---@field private instance? any of a writer
---@field private fail fun(fault: string)
---@field private parameters string[] of the query that is being written
---@field private numbers table<string, integer> of each of those
local Database = {}
Database.__index = Database

local LIBRARY = "libduckdb.so"
local ADVICE = "Parquet and JSON Lines files need DuckDB's C library, 1.5 or later: install conda-forge's "
  .. "libduckdb, or put the libduckdb.so of duckdb.org in a folder of LD_LIBRARY_PATH"
local OLD_CXX_ADVICE = "this DuckDB needs a newer libstdc++ than another library has loaded: start Lua with "
  .. "LD_PRELOAD=$CONDA_PREFIX/lib/libstdc++.so.6, or use the libduckdb.so of duckdb.org"

function Database.open_library()
  local problem, conda = core.open_duckdb(LIBRARY), os.getenv("CONDA_PREFIX")
  if problem and conda then
    problem = core.open_duckdb(conda .. "/lib/" .. LIBRARY)
  end
  if problem then
    check.fail("%s (%s)", problem:find("libstdc++", 1, true) and OLD_CXX_ADVICE or ADVICE, problem)
  end
end

---@return any
local function new_instance()
  Database.open_library()
  return core.new_database({
    autoinstall_known_extensions = "false",
    autoload_known_extensions = "false",
    enable_external_file_cache = "false", -- which would grow with the file
    temp_directory = "",
    threads = tostring(core.count_cores()),
  })
end

---@param fail fun(fault: string) raises DuckDB's message in the user's terms
---@return cuda.Database
local function unconnected(fail)
  return setmetatable({ fail = fail, parameters = {}, numbers = {}, native = false, path = "" }, Database)
end

-- Starting an instance takes as long as reading 50 MB, so all that read share one. A writer's threads wait for its
-- rows, so it has its own, which it leaves to the next.
local shared, idle ---@type any, any

---@param file file*
---@param fail fun(fault: string)
---@return cuda.Database
function Database.for_reading(file, fail)
  local database = unconnected(fail)
  if shared then
    database.native, database.path = core.connect_database(shared, file)
  end
  if not database.native then
    shared = new_instance()
    database.native, database.path = core.connect_database(shared, file)
  end
  return database
end

---@param file file*
---@param fail fun(fault: string)
---@return cuda.Database
function Database.for_writing(file, fail)
  local database = unconnected(fail)
  database.instance, idle = idle, nil
  if database.instance then
    database.native, database.path = core.connect_database(database.instance, file)
  end
  if not database.native then
    database.instance = new_instance()
    database.native, database.path = core.connect_database(database.instance, file)
  end
  return database
end

---For a writer, whose statement may be running.
---@param bytes number
function Database:set_memory_limit(bytes)
  self:check(core.run_statement(self.instance, ("SET memory_limit = '%.0f B'"):format(bytes), {}))
end

---Leaves the instance of a writer that has ended well to the next.
function Database:pass_on()
  local _ <close> = idle
  idle, self.instance = self.instance, nil
end

function Database:__close()
  local _ <close> = self.instance
  local _ <close> = self.native
  local _ <close> = self.attached
end

---SQL that stands for a string in the next query.
---@param value string
---@return string
function Database:parameter(value)
  if not self.numbers[value] then
    table.insert(self.parameters, value)
    self.numbers[value] = #self.parameters
  end
  return "$" .. self.numbers[value]
end

---@return string parameter of the file's path
function Database:file()
  return self:parameter(self.path)
end

---Lets queries read a second file, even once that is closed.
---@param file file*
function Database:attach(file)
  self.attached, self.attached_path = core.connect_database(self.native, file)
end

---@return string parameter of the attached file's path
function Database:attached_file()
  return self:parameter(assert(self.attached_path))
end

---@param fault? string
---@param ... any
---@return any ...
function Database:check(fault, ...)
  if fault then
    if fault:find("^INTERNAL") or fault:find("^FATAL") then
      local _ <close> = shared -- it would refuse all later queries
    end
    fault = fault:match("[^\n]*"):gsub("^[%a ]*Error: ", "", 1)
    self.fail((fault:gsub("[\"']?/proc/self/fd/%d+[\"']?", "it")))
  end
  return ...
end

---@param f function of the core
---@param query string
---@param ... any
---@return any ...
function Database:run(f, query, ...)
  local parameters = self.parameters
  self.parameters, self.numbers = {}, {}
  return self:check(f(self.native, query, parameters, ...))
end

---@param statement string
function Database:execute(statement)
  self:run(core.run_statement, statement)
end

---@param query string
---@return (string?)[][] rows as text
function Database:ask(query)
  return self:run(core.ask_database, ("SELECT COLUMNS(*)::VARCHAR FROM (%s)"):format(query))
end

---Such as "c1, c2, c3".
---@param count integer
---@param template string in which # is a column's number
---@return string
function Database.for_each_column(count, template)
  local parts = {}
  for number = 1, count do
    parts[number] = template:gsub("#", number)
  end
  return table.concat(parts, ", ")
end

return Database
