-- Many files as one table. Each is read by itself, and their columns are joined as those of frames are.
local check = require("cuda.support.check")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local formats = require("cuda.files.formats")
local frames = require("cuda.tables.frame")
local input = require("cuda.files.input")
local partition_names = require("cuda.files.partition_names")
local system = require("cuda.support.system")
local widening = require("cuda.tables.widening")

---It serves as both the source and its reader.
---@class cuda.TableList: cuda.TableReader
---@field path string for messages
---@field format cuda.Format of the first file
---@field table cuda.TableList
---@field private paths string[]
---@field private next integer the file that is to be read
---@field private last integer of this rank's share
---@field private sources table<integer, cuda.Input> that are open
---@field private options table for each file
---@field private wanted? string[] the columns, if the user chose them
---@field private keys string[] the columns that the folders stand for
---@field private key_values table<string, cuda.Buffer> with an element for each file
---@field private names string[] of the first batch
local TableList = {}
TableList.__index = TableList

local MOST_PATHS, OPENED_AHEAD, EXPANDED_AHEAD, SAMPLED_ROWS = 1 << 24, 16, 32 << 20, 1000

---@param folder string
---@param found string[] gets the paths of the tables under it. Names that start with _ or . are other programs' own
---@param options table
---@return string[] found
local function find_tables(folder, found, options)
  for _, path in ipairs(system.find(folder, "*")) do
    local kind, format = core.kind_of_path(path, true), formats.by_extension(path)
    if kind == "folder" and not path:find("/_[^/=]*$") then
      find_tables(path, found, options)
    elseif kind ~= "folder" and format and format.holds == "frame" and not path:find("/_[^/]*$") then
      found[#found + 1] = (options.format == nil or format == formats.choose(path, options, "reads")) and path or nil
    end
  end
  return found
end

---@param given string|table a folder, or a list of paths
---@param options table
---@return string[] paths
---@return string[] searched the part of each whose folders may stand for columns
local function list_paths(given, options)
  if type(given) == "table" then
    local paths = check.list(given, "paths", MOST_PATHS, function(path)
      return check.type(path, "each path", "string")
    end)
    return paths[1] and paths or check.fail("the list of paths is empty"), paths
  end
  local folder, inner = given:match("^(.-)/*$"), {}
  local paths = core.sorted_strings(find_tables(folder, {}, options))
  for i, path in ipairs(paths) do
    inner[i] = path:sub(#folder + 1)
  end
  return paths[1] and paths or check.fail("cannot read %s: it is a folder, with no table's files in it", given), inner
end

---@param options table
---@param changes table
---@return table new
local function with(options, changes)
  for key, value in next, options do
    changes[key] = changes[key] == nil and value or changes[key]
  end
  return changes
end

---@param given string|table a folder, or a list of paths
---@param options table
---@return cuda.TableList
function TableList.new(given, options)
  local paths, searched = list_paths(given, options)
  local self = { paths = paths, next = 1, last = #paths, sources = {}, options = with(options, {}), key_values = {} }
  self.path = type(given) == "string" and given or ("%s, or a file after it,"):format(paths[1])
  self.format, self.table = formats.choose(paths[1], options, "reads"), self
  for _, path in ipairs(paths) do
    if formats.choose(path, options, "reads").holds ~= "frame" or options.key ~= nil then
      check.fail("several files load as one only if they are tables, which %s is not; use cuda.load_each", path)
    end
  end
  if options.part ~= nil then
    self.next, self.last = check.type(options.part, "part", "world"):share(#paths)
  end
  local spelled
  self.keys, spelled = partition_names.find(searched)
  self.options.types = options.types ~= nil and with(check.type(options.types, "types", "table"), {}) or {}
  for _, name in ipairs(self.keys) do
    self.key_values[name] = partition_names.read_values(spelled[name], self.options.types[name], options.device)
    self.options.types[name] = nil
  end
  if options.columns ~= nil then
    local own = {}
    self.wanted = columns.read_strings(options.columns, "columns")
    for _, name in ipairs(self.wanted) do
      own[#own + 1] = not self.key_values[name] and name or nil
    end
    self.options.columns = (own[1] or not self.wanted[1]) and own or nil
  end
  setmetatable(self, TableList)
  self.width = self:source_of(self.next <= self.last and self.next or 1).table.width + #self.keys
  return self
end

function TableList:__close()
  for number in pairs(self.sources) do
    self:close_source(number)
  end
end

---@private
---@param number integer
function TableList:close_source(number)
  local _ <close> = self.sources[number]
  self.sources[number] = nil
end

---The files after it are opened too, so that those which are compressed expand side by side.
---@private
---@param number integer
---@return cuda.Input
function TableList:source_of(number)
  if not self.sources[number] then
    local spools = {}
    self.sources[number] = input.prepare(self.paths[number], self.options)
    for ahead = number, self.sources[number].spool and math.min(number + OPENED_AHEAD - 1, self.last) or 0 do
      local is_open, source = true, self.sources[ahead]
      if not source then -- A bad file is an error only in its turn.
        is_open, source = check.attempt(input.prepare, self.paths[ahead], self.options)
      end
      self.sources[ahead] = is_open and source or nil
      spools[#spools + 1] = is_open and source.spool and source.spool.native or nil
    end
    core.fill_spools(spools, EXPANDED_AHEAD)
  end
  return self.sources[number].table and self.sources[number] or self.sources[number]:inspect()
end

---@private
---@param number integer of the file
---@param batch cuda.ColumnBatch
---@return table<string, cuda.Buffer> columns with those of its folders
function TableList:by_name(number, batch)
  local by_name, names = {}, {}
  for i, name in ipairs(batch.names) do
    by_name[name], names[i] = batch.buffers[i], name
  end
  for _, name in ipairs(self.keys) do
    if not by_name[name] then
      by_name[name] =
        self.key_values[name]:slice({ number, number }):broadcast(batch.rows):clone({ memory = self.options.memory })
      names[#names + 1] = name
      table.insert(batch.buffers, by_name[name])
    end
  end
  self.names = self.names or self.wanted or names
  local expected = frames.set_of(self.names)
  for _, name in ipairs(not self.wanted and #names > #self.names and names or self.names) do
    if not by_name[name] or not expected[name] then
      local form = "cannot read %s: only one of it and the first file has the column '%s'; give columns"
      check.fail(form, self.paths[number], name)
    end
  end
  return by_name
end

---@class cuda.ListedPart
---@field number integer of the file
---@field batch cuda.ColumnBatch
---@field columns table<string, cuda.Buffer>

---@private
---@param number integer
---@param rows integer
---@param options? table in place of the list's own
---@return cuda.ListedPart
function TableList:read_file(number, rows, options)
  local source <close> = options and input.open(self.paths[number], options) or self:source_of(number)
  self.sources[number] = nil
  local batch = source.table:read(rows, false)
  return { number = number, batch = batch, columns = self:by_name(number, batch) }
end

---Where a column is of different kinds in different files, only text can hold it, so the others are read again.
---@private
---@param parts cuda.ListedPart[]
function TableList:settle_kinds(parts)
  local is_mixed = {}
  for _, name in ipairs(self.names) do
    local kinds = {}
    for _, part in ipairs(parts) do
      kinds[widening.kind_of(part.columns[name])] = true
    end
    if next(kinds, (next(kinds))) then
      kinds = {}
      for _, part in ipairs(parts) do
        local column = part.columns[name]
        kinds[widening.kind_of(column)] = widening.has_values(column) or kinds[widening.kind_of(column)] or nil
      end
      is_mixed[name] = next(kinds, (next(kinds))) and true
    end
  end
  for i, part in ipairs(parts) do
    local as_text = {}
    for name in pairs(is_mixed) do
      as_text[name] = not columns.labels_of(part.columns[name]) and "text" or nil
    end
    if next(as_text) then
      parts[i] =
        self:read_file(part.number, part.batch.rows, with(self.options, { types = with(self.options.types, as_text) }))
    end
  end
end

---@private
---@param parts cuda.ListedPart[] whose buffers are freed
---@return cuda.ColumnBatch
function TableList:join(parts)
  local batch = { names = self.names, buffers = {}, rows = 0 }
  for i, name in ipairs(self.names) do
    local pieces = {}
    for number, part in ipairs(parts) do
      pieces[number] = part.columns[name]
    end
    batch.buffers[i] = widening.concat(name, pieces, function(number)
      return self.paths[parts[number].number]
    end)
    batch.rows = #batch.buffers[i]
  end
  for _, part in ipairs(parts) do
    for _, buffer in ipairs(part.batch.buffers) do
      buffer:free()
    end
  end
  return batch
end

---A batch of no rows, with the types that the first file starts with.
---@return cuda.ColumnBatch
function TableList:read_none()
  local part = self:read_file(1, SAMPLED_ROWS, self.options)
  for name, column in pairs(part.columns) do
    part.columns[name] = column:slice({ 1, 0 })
  end
  return self:join({ part })
end

---@param rows integer
---@param is_chunk boolean it then ends with its file
---@return cuda.ColumnBatch
function TableList:read(rows, is_chunk)
  local parts = {}
  while self.next <= self.last and (rows > 0 or not parts[1]) do
    if is_chunk then
      local batch = self:source_of(self.next).table:read(rows, true)
      if batch.rows > 0 then
        return self:join({ { number = self.next, batch = batch, columns = self:by_name(self.next, batch) } })
      end
      self:close_source(self.next)
    else
      parts[#parts + 1] = self:read_file(self.next, rows)
      rows = rows - parts[#parts].batch.rows
    end
    self.next = self.next + 1
  end
  if is_chunk then
    return { names = {}, buffers = {}, rows = 0 }
  elseif not parts[1] then
    return self:read_none()
  end
  self:settle_kinds(parts)
  return self:join(parts)
end

---@return integer
function TableList:count_rows()
  local rows = 0
  for number = self.next, self.last do
    local source <close> = input.open(self.paths[number], self.options)
    rows = rows + source.table:count_rows()
  end
  return rows
end

return TableList
