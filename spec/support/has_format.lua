-- Whether the library for files of this extension is there.
local MODULES = {
  jpg = "cuda.libjpeg",
  tif = "cuda.libtiff",
  wav = "cuda.libsndfile",
  npz = "cuda.libzip",
  safetensors = "dkjson",
  gz = "cuda.libgzip",
  svg = "cuda.libcairo",
  zst = "cuda.libzstd",
}
local has_duckdb

return function(extension)
  if extension == "mp4" then
    return (pcall(require("cuda.files.ffmpeg").find))
  elseif extension ~= "parquet" and extension ~= "jsonl" then
    return not MODULES[extension] or (pcall(require, MODULES[extension]))
  elseif has_duckdb == nil then
    has_duckdb = pcall(require("cuda.files.duckdb.database").open_library)
  end
  return has_duckdb
end
