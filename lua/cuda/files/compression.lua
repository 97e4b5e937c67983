-- The formats of compressed text files.
local optional = require("cuda.support.optional")
local text = require("cuda.support.text")

local MODULES = { gz = "cuda.libgzip", zst = "cuda.libzstd" }

local compression = { SIGNATURE_BYTES = 4 }

---@param name string a path, or a format
---@return string rest without any ending such as ".gz"
---@return string? extension
function compression.split(name)
  local rest, extension = name:match("^(.*)%.(%a+)$")
  extension = extension and text.lower(extension)
  if MODULES[extension] then
    return rest, extension
  end
  return name
end

---@param start string a file's first bytes
---@return string? extension
function compression.recognise(start)
  local is_zstd = start == "\x28\xb5\x2f\xfd" or start:find("^[P-_]%*M\x18") -- The second is a frame to skip.
  return start:find("^\x1f\x8b") and "gz" or is_zstd and "zst" or nil
end

---@param extension? string
---@return lightuserdata? compression as the core takes it
function compression.open(extension)
  return extension and optional(MODULES[extension]).compression
end

return compression
