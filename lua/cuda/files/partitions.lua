-- Saves a table as a folder, with a file for each value of some columns. The files are written in a hidden folder,
-- which gets its name when all are whole.
local TableSink = require("cuda.files.table_sink")
local Workspace = require("cuda.arrays.workspace")
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local frames = require("cuda.tables.frame")
local groups = require("cuda.arrays.groups")
local output = require("cuda.files.output")
local partition_names = require("cuda.files.partition_names")
local system = require("cuda.support.system")

---It serves as both the sink and the file of a table.
---@class cuda.Partitions
---@field path string
---@field private target string that path in full, so that the working folder may change
---@field private draft string|false
---@field private process? string that made it, since a forked child must leave it alone
---@field private format cuda.Format
---@field private compression? string
---@field private options table
---@field private names string[] of the keys
---@field private shape cuda.TableSink holds later frames to the first one's columns
---@field private empty? cuda.Frame with those columns
---@field private files integer so far
---@field private counts table<string, integer> of those, by their folder
local Partitions = {}
Partitions.__index = Partitions

local LONGEST_NAME = 255

---@param folder string
local function remove_folder(folder)
  for _, path in ipairs(system.list(folder)) do
    if core.kind_of_path(path, true) == "folder" then
      remove_folder(path)
    else
      os.remove(path)
    end
  end
  os.remove(folder)
end

---@param folder string
---@return string? path of something in it that a partitioned save would not have made
local function find_foreign(folder)
  for _, path in ipairs(system.list(folder)) do
    local kind = core.kind_of_path(path, true)
    if kind ~= "folder" and not (kind == "file" and path:find("/part%-%d+%.[%a.]+$")) then
      return path
    end
    local foreign = kind == "folder" and (not path:find("/[^/=]+=[^/]*$") and path or find_foreign(path))
    if foreign then
      return foreign
    end
  end
end

---@private
---@return boolean whether there is an earlier save to replace
function Partitions:check_target()
  local kind = core.kind_of_path(self.target, true)
  local foreign = kind == "folder" and find_foreign(self.target) or kind ~= "folder" and kind and self.target
  if foreign then
    check.fail("cannot write %s: that would remove %s, which is no part of a partitioned table", self.path, foreign)
  end
  return kind ~= nil
end

---@param path any
---@param format cuda.Format
---@param compression? string
---@param options table
---@return cuda.Partitions
function Partitions.new(path, format, compression, options)
  local given = check.type(options.partition_by, "partition_by", "string", "table")
  local self = { path = check.type(path, "the path of a folder", "string"), files = 0, counts = {}, draft = false }
  self.names = columns.read_strings(type(given) == "string" and { given } or given, "partition_by")
  self.format, self.compression, self.options, self.shape = format, compression, options, TableSink.new(format, options)
  local parent, name = path:match("^(.-)([^/]*)/*$")
  parent = core.real_path(parent == "" and "." or parent)
    or check.fail("cannot write %s: there is no folder %s", path, parent)
  self.target = core.real_path(path) or parent .. "/" .. name
  setmetatable(self, Partitions):check_target()
  self.process = core.real_path("/proc/self")
  local draft, reason = core.make_hidden_folder(self.target:match(".*/"))
  self.draft = draft or check.fail("cannot write %s: %s", path, reason)
  return self
end

function Partitions:__close()
  local draft = self.draft
  self.draft = false
  if draft and self.process == core.real_path("/proc/self") then
    remove_folder(draft)
  end
end
Partitions.__gc = Partitions.__close

---@param frame any
function Partitions:check(frame)
  self.shape:check(frame)
  local state = frames.state_of(frame)
  if #frames.choose(state, self.names) == #state.names then
    check.fail("partition_by names every column, and the files need one")
  end
end

---@private
---@param folder string within the draft, with its last slash
---@param frame cuda.Frame
function Partitions:write_file(folder, frame)
  local count, ending = self.counts[folder] or 0, self.compression and "." .. self.compression or ""
  local name = ("%spart-%06d.%s%s"):format(folder, count, self.format.name, ending)
  core.make_folders(self.draft .. "/" .. folder)
  local file <close> = output.create(self.draft .. "/" .. name, false, self.format, self.compression)
  local sink <close> = TableSink.new(self.format, self.options)
  file.path = self.path .. "/" .. name
  sink:write(file, frame)
  sink:finish(file)
  file:commit()
  self.counts[folder], self.files = count + 1, self.files + 1
end

---@param _ any
---@param frame cuda.Frame that has passed `check`
function Partitions:write(_, frame)
  local state = frames.state_of(frame)
  local work <close> = Workspace.open()
  local names, keys = frames.choose(state, self.names)
  local grouped, folders = work:keep(api.group(keys)), {}
  self.shape:fix_columns(frame)
  self.empty = self.empty or frames.take(frames.state_of(frame:head(0)))
  for i, key in ipairs(grouped.keys) do
    for number, folder in ipairs(partition_names.spell(names[i], key, work:keep(api.text.from(key)):totable())) do
      if #folder > LONGEST_NAME then
        check.fail(
          "cannot write %s: a folder's name has a limit of 255 bytes, and one would be %s...",
          self.path,
          folder:sub(1, 60)
        )
      end
      folders[number] = (folders[number] or "") .. folder .. "/"
    end
  end
  local rest, order, done =
    frames.state_of(api.table.drop(frame, names)), groups.derive(groups.state_of(grouped), "order"), 0
  for number, count in ipairs(grouped.counts:totable()) do
    local part = frames.take(rest, order:slice({ done + 1, done + count }))
    self:write_file(folders[number], part)
    for _, column in pairs(part) do
      column:free()
    end
    done = done + count
  end
end

function Partitions:finish()
  if self.files == 0 then
    self:write_file("", self.empty or check.fail("cannot write %s: no frame gave it columns", self.path))
  end
end

function Partitions:commit()
  local succeeded, reason
  if self:check_target() then
    succeeded, reason = core.swap_paths(self.draft, self.target, self.options.sync ~= false)
  else
    succeeded, reason = os.rename(self.draft --[[@as string]], self.target)
  end
  self:__close()
  if not succeeded then
    check.fail("cannot write %s: %s", self.path, reason)
  end
end

return Partitions
