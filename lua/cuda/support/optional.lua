-- The modules that stand on an optional library, which are loaded at first use.
local check = require("cuda.support.check")

local REBUILD = "install it (%s on Debian and Ubuntu) and build lua-cuda again"
local ADVICE = {
  ["cuda.libpng"] = "PNG files need libpng: " .. REBUILD:format("libpng-dev"),
  ["cuda.libjpeg"] = "JPEG files need libjpeg-turbo: " .. REBUILD:format("libjpeg-dev"),
  ["cuda.libtiff"] = "TIFF files need libtiff 4.5 or later: " .. REBUILD:format("libtiff-dev"),
  ["cuda.libsndfile"] = "sound files need libsndfile: " .. REBUILD:format("libsndfile1-dev"),
  ["cuda.libzip"] = "npz files need libzip: " .. REBUILD:format("libzip-dev"),
  ["cuda.libgzip"] = ".gz files need zlib: " .. REBUILD:format("zlib1g-dev"),
  ["cuda.libzstd"] = ".zst files need libzstd: " .. REBUILD:format("libzstd-dev"),
  ["cuda.libicu"] = "time zones, and the case of text beyond ASCII, need ICU: " .. REBUILD:format("libicu-dev"),
  ["cuda.libcairo"] = "saving a plot needs cairo: " .. REBUILD:format("libcairo2-dev"),
  ["cuda.libmpi"] = "a world of several processes needs MPI: " .. REBUILD:format("libopenmpi-dev and openmpi-bin"),
  dkjson = "safetensors files need dkjson: install it (lua-dkjson on Debian and Ubuntu, or the rock dkjson)",
}

---@param name string of a module
---@return table
return function(name)
  local found, module = check.attempt(require, name)
  if not found then
    check.fail("%s (%s)", ADVICE[name], tostring(module):match("[^\n]*$"):match("^%s*(.*)"))
  end
  return module
end
