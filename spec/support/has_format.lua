-- Whether the library for files of this extension is there.
local cuda = require("cuda")

local MODULES =
  { jpg = "cuda.libjpeg", tif = "cuda.libtiff", wav = "cuda.libsndfile", npz = "cuda.libzip", safetensors = "dkjson" }
local has_duckdb

return function(extension)
  if extension ~= "csv" and extension ~= "parquet" then
    return not MODULES[extension] or (pcall(require, MODULES[extension]))
  elseif has_duckdb == nil then
    local loaded, problem = pcall(cuda.decode, "a\n1\n", { format = "csv", device = "cpu:7" })
    has_duckdb = loaded or not problem:find("cannot open DuckDB")
  end
  return has_duckdb
end
