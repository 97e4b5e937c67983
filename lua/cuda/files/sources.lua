-- Opens what `load` and `chunks` are given: a path, an open file, a folder or a list of paths.
local TableList = require("cuda.files.table_list")
local check = require("cuda.support.check")
local core = require("cuda.core")
local formats = require("cuda.files.formats")
local input = require("cuda.files.input")

---@param given any
---@param options table
---@return cuda.Input source or a list that stands for one
return function(given, options)
  local is_folder = type(given) == "string" and core.kind_of_path(given) == "folder"
  local named = is_folder and formats.by_extension(given)
  if type(given) == "table" or is_folder and not (named and named.holds ~= "frame") then
    return TableList.new(given, options) --[[@as cuda.Input]]
  elseif type(given) == "string" and not is_folder and given:find("/$") then
    check.fail("cannot read %s: there is no such folder", given)
  elseif options.part ~= nil and formats.choose(given, options, "reads").holds == "frame" then
    check.fail("ranks share a table by its files, so part needs a list of paths or a folder")
  end
  return input.open(given, options)
end
