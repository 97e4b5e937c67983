-- The file formats, and which one a path is in.
local check = require("cuda.support.check")
local core = require("cuda.core")
local text = require("cuda.support.text")

---@class cuda.Format
---@field name string
---@field inspect fun(source: cuda.Input, options: table) fills in the source, or fails
---@field header? fun(shape: integer[], scalar: string, lanes: integer): string what precedes the elements
---@field encode? fun(buffer: cuda.Buffer): string the whole file, for a format that is not plain elements

local FORMATS = {
  npy = require("cuda.files.npy"),
  png = require("cuda.files.png"),
  raw = require("cuda.files.raw"),
}
local EXTENSIONS = { npy = "npy", png = "png", raw = "raw", bin = "raw" }

local formats = {}

---@param path any
---@param name any the `format` option
---@return cuda.Format
function formats.choose(path, name)
  check.type(path, "the path", "string")
  if name == nil then
    name = EXTENSIONS[text.extension(path)]
    if not name then
      check.fail('cannot tell the format of %s: use .npy, .png, .raw or .bin, or give {format = "npy"}', path)
    end
  end
  return FORMATS[name] or core.raise_unknown("format", name, FORMATS)
end

return formats
