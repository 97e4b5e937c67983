-- Parquet tables, through DuckDB.
local Database = require("cuda.files.duckdb.database")
local Reader = require("cuda.files.duckdb.reader")
local Sink = require("cuda.files.duckdb.sink")
local check = require("cuda.support.check")

local parquet = {}

local COMPRESSIONS =
  { none = "uncompressed", snappy = "snappy", gzip = "gzip", zstd = "zstd", lz4 = "lz4_raw", brotli = "brotli" }

---@param source cuda.Input
---@param options table
function parquet.inspect(source, options)
  source.library = Database.for_reading(source.file, function(fault)
    local is_unusual = fault:find("supported") or fault:find("implemented") or fault:find("MAP")
    source:fail(is_unusual and "DuckDB cannot read it: %s" or "it is damaged or cut short: %s", fault)
  end)
  source.table = Reader.new(source, source.library, options)
end

---@param _ cuda.Format
---@param options table
---@return cuda.TableWriter
function parquet.table_writer(_, options)
  local name = check.choice(options.compression == nil and "snappy" or options.compression, "compression", COMPRESSIONS)
  return Sink.new("FORMAT parquet, COMPRESSION " .. COMPRESSIONS[name])
end

return parquet
