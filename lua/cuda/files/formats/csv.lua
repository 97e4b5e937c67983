-- CSV and TSV tables. The parts are in files/csv, and docs/architecture.md follows a file through them.
local Reader = require("cuda.files.csv.reader")
local Writer = require("cuda.files.csv.writer")
local check = require("cuda.support.check")
local core = require("cuda.core")
local find_layout = require("cuda.files.csv.layout")
local read_options = require("cuda.files.csv.options")

local csv = {}

---@param source cuda.Input
---@param encoding any
local function convert_to_utf8(source, encoding)
  source:reach(math.maxinteger)
  local original <close> = source.file
  local converted, reason = io.tmpfile()
  source.file = converted or source:fail("there is no room for it as UTF-8: %s", reason)
  local fault = core.write_as_utf8(original, source.file, check.type(encoding, "encoding", "string"))
  if fault then
    source:fail("%s", fault)
  end
  source.size = source.file:seek("end")
  local _ <close> = source.spool
  source.spool = nil
end

---@param source cuda.Input
---@param options table
function csv.inspect(source, options)
  local given = read_options(options, source.format)
  if options.encoding ~= nil then
    convert_to_utf8(source, options.encoding)
  end
  source.table = Reader.new(source, given, find_layout(source, given), options)
  source.library = source.table
end

---@param format cuda.Format
---@param options table
---@return cuda.TableWriter
function csv.table_writer(format, options)
  return Writer.new(read_options(options, format))
end

return csv
