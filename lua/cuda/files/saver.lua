-- Saves files on threads, while the script goes on. Each thread has its own copy of the data on the host, and makes its
-- file appear as soon as that is whole.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local formats = require("cuda.files.formats")
local output = require("cuda.files.output")
local single = require("cuda.files.single")

local Saver = class.methods("saver")
local OPTIONS = formats.options("writes", "sync")
local MOST_BYTES, FILES_FOR_EACH_CORE, MOST_FILES, MOST_SHOWN = 512 << 20, 2, 64, 5

---A file that a thread is writing.
---@class cuda.SavedFile
---@field path string
---@field name string without its folder
---@field bytes integer of its copy
---@field task any

---@class cuda.Saving
---@field running cuda.SavedFile[] oldest first
---@field bytes integer that their copies take
---@field most_files integer
---@field count integer of the files that it has been given
---@field failures string[] that have yet to be raised
local Saving = {}
Saving.__index = Saving

function Saving:finish_oldest()
  local file = table.remove(self.running, 1)
  self.bytes = self.bytes - file.bytes
  local task <close> = file.task
  -- A reset of the device may have ended the task, which then reported its own fault.
  local is_alive, fault = check.attempt(core.finish_codec, task)
  if is_alive and fault then
    table.insert(self.failures, ("cannot write %s: %s"):format(file.path, fault))
  end
end

function Saving:finish_all()
  while self.running[1] do
    self:finish_oldest()
  end
end

---@return string? message of the failures so far, which are then forgotten
function Saving:take_failures()
  local failures = self.failures
  self.failures = {}
  local message = table.concat(failures, "\n", 1, math.min(#failures, MOST_SHOWN))
  if #failures > MOST_SHOWN then
    return ("%s\nand %d more files failed"):format(message, #failures - MOST_SHOWN)
  end
  return failures[1] and message
end

function Saving:raise_failures()
  local message = self:take_failures()
  if message then
    check.fail("%s", message)
  end
end

-- Nobody can catch the errors of a saver that was never closed, but they must not go unseen. Its tasks report theirs.
function Saving:__gc()
  local message = self:take_failures()
  if message then
    io.stderr:write("lua-cuda: ", message, "\n")
  end
end

---Waits until there is room for one more file. It also waits for any that may be the same, so that the later one stays.
---@param path any
---@param bytes integer
---@return string name of the file, without its folder
function Saving:make_room(path, bytes)
  local name, last_alike = tostring(path):match("[^/]*$"), 0
  for number, file in ipairs(self.running) do
    last_alike = file.name == name and number or last_alike
  end
  for _ = 1, last_alike do
    self:finish_oldest()
  end
  while #self.running >= self.most_files or self.running[1] and self.bytes + bytes > MOST_BYTES do
    self:finish_oldest()
  end
  return name
end

---@param path any
---@param data any
---@param options table
function Saving:start(path, data, options)
  local format = formats.choose(path, options, "writes")
  local is_one_buffer = format.holds == "buffer" and core.type(data) == "buffer" and type(path) == "string"
  local bytes = is_one_buffer and data.nbytes or 0
  local name = self:make_room(path, bytes)
  if bytes == 0 or bytes > MOST_BYTES then
    return api.save(path, data, options)
  end
  local file <close> = output.create(path, options.sync, format)
  file.in_background = true
  single.write(file, format, data, options)
  table.insert(self.running, { path = path, name = name, bytes = bytes, task = file.task })
  self.bytes = self.bytes + bytes
end

---A file that cannot be written does not keep the others from being saved. A wrong argument is raised at once.
---@param ... any as `start` takes them
function Saving:try(...)
  local started, problem = check.attempt(self.start, self, ...)
  local failure = not started and tostring(problem):match("cannot write .*")
  if not started and not failure then
    error(problem, 0)
  end
  self.failures[#self.failures + 1] = failure or nil
  self.count = self.count + 1
end

---@type fun(object: any): cuda.Saving
local state_of = class.owns("saver", function(state)
  state:finish_all()
  state:raise_failures()
end)

---@return cuda.Saver
function api.saver()
  local most_files = math.min(FILES_FOR_EACH_CORE * core.count_cores(), MOST_FILES)
  local state = { running = {}, bytes = 0, most_files = most_files, count = 0, failures = {} }
  return core.new_object("saver", setmetatable(state, Saving))
end

---@param given string|string[]|file*
---@param data any
---@param options? cuda.SaveOptions
---@return cuda.Saver
function Saver:save(given, data, options)
  local state = state_of(self)
  local has_earlier_failures = state.failures[1] ~= nil
  options = check.options(options, OPTIONS)
  if type(given) == "table" or core.type(given) == "buffer" then
    local paths = columns.read_strings(given, "paths")
    if check.type(data, "a batch", "buffer").ndim < 2 or #data ~= #paths then
      check.fail("%d paths take a batch of as many rows, with two axes or more, not shape %s", #paths, data.shape)
    end
    for number, path in ipairs(paths) do
      state:try(path, data[number], options)
    end
  else
    state:try(given, data, options)
  end
  if has_earlier_failures then
    state:raise_failures()
  end
  return self
end

function Saver:close()
  state_of(self)
  self:free()
end

class.prints("saver", function(saver)
  return ("saver, %d files so far"):format(state_of(saver).count)
end)
