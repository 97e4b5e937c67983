-- The file formats, and which one a path is in.
--
-- A format's `inspect` checks a file and says what it holds, and reading is then the same for all. For example,
-- `cuda.load("x.npy")` finds the row of npy by the extension. Its `inspect` parses the header and gives a dtype, a
-- shape and an offset, and input.lua reads those bytes into a new buffer.
local check = require("cuda.support.check")
local compression = require("cuda.files.compression")
local core = require("cuda.core")
local text = require("cuda.support.text")

---A format's module. Which functions it has depends on what its files hold; see docs/architecture.md.
---@class cuda.FormatCode
---@field inspect fun(source: cuda.Input, options: table) fills in the source, or fails
---@field header? fun(shape: integer[], scalar: string, lanes: integer): string what precedes plain elements
---@field write? fun(file: cuda.Output, data: any, options: table) the whole file, for other formats
---@field enter? fun(source: cuda.Input, name: string, inspect?: function): any inspects an entry of an archive
---@field table_writer? fun(format: cuda.Format, options: table): cuda.TableWriter

---@class cuda.Format
---@field name? string its key in the table
---@field code cuda.FormatCode
---@field holds "buffer"|"buffers"|"frame"|"video"
---@field extensions string
---@field reads? string the options of loading that not every format takes
---@field writes? string the same, of saving
---@field is_text? boolean so it may be compressed
---@field is_streamed? boolean it is read and written in order, and needs no whole file
---@field title? string in errors
---@field starts? string[] patterns, one of which each file matches

---@param name string
---@return cuda.FormatCode
local function code(name)
  return (require("cuda.files.formats." .. name))
end

local PICTURE = "channels normalized"
local CSV_READS = "columns types rows separator decimal header skip missing time_format names encoding formulas"
local CSV_WRITES = "separator decimal header missing time_format formulas partition_by"

-- stylua: ignore
---@type table<string, cuda.Format>
local FORMATS = {
  npy = { code = code("npy"), holds = "buffer", extensions = "npy" },
  raw = { code = code("raw"), holds = "buffer", extensions = "raw bin", reads = "offset" },
  png = { code = code("png"), holds = "buffer", extensions = "png", reads = PICTURE .. " page",
    title = "a PNG", starts = { "^\x89PNG\r\n\x1a\n" } },
  jpeg = { code = code("jpeg"), holds = "buffer", extensions = "jpg jpeg", reads = PICTURE, writes = "quality",
    title = "a JPEG", starts = { "^\xff\xd8" } },
  tiff = { code = code("tiff"), holds = "buffer", extensions = "tif tiff", reads = PICTURE .. " page",
    title = "a TIFF", starts = { "^II[*+]\0", "^MM\0[*+]" } },
  wav = { code = code("sound"), holds = "buffer", extensions = "wav", writes = "rate",
    title = "a WAV", starts = { "^RIF[FX]....WAVE", "^RF64" } },
  flac = { code = { inspect = code("sound").inspect }, holds = "buffer", extensions = "flac",
    title = "a FLAC", starts = { "^fLaC", "^ID3[\2-\4]" } },
  ogg = { code = { inspect = code("sound").inspect }, holds = "buffer", extensions = "ogg oga opus",
    title = "an Ogg", starts = { "^OggS\0" } },
  mp4 = { code = code("video"), holds = "video", extensions = "mp4 m4v mov", writes = "rate" },
  webm = { code = code("video"), holds = "video", extensions = "webm mkv", writes = "rate",
    title = "a WebM or Matroska", starts = { "^\x1aE\xdf\xa3" } },
  gif = { code = code("video"), holds = "video", extensions = "gif", writes = "rate",
    title = "a GIF", starts = { "^GIF8[79]a" } },
  npz = { code = code("npz"), holds = "buffers", extensions = "npz", reads = "key sparse",
    title = "a zip or npz", starts = { "^PK\3\4", "^PK\5\6" } },
  safetensors = { code = code("safetensors"), holds = "buffers", extensions = "safetensors", reads = "key" },
  csv = { code = code("csv"), holds = "frame", extensions = "csv", reads = CSV_READS, writes = CSV_WRITES,
    is_text = true, is_streamed = true },
  tsv = { code = code("csv"), holds = "frame", extensions = "tsv", reads = CSV_READS, writes = CSV_WRITES,
    is_text = true, is_streamed = true },
  jsonl = { code = code("jsonl"), holds = "frame", extensions = "jsonl ndjson", reads = "columns types rows",
    writes = "partition_by", is_text = true },
  parquet = { code = code("parquet"), holds = "frame", extensions = "parquet", reads = "columns types rows key",
    writes = "compression partition_by", title = "a Parquet", starts = { "^PAR1" } },
}

local formats = {}

local BY_EXTENSION = {}
local OWNERS = { reads = {}, writes = {} } -- for each option, the set of formats that take it
for name, format in pairs(FORMATS) do
  format.name = name
  for extension in format.extensions:gmatch("%S+") do
    BY_EXTENSION[extension] = format
  end
  for owners, options in pairs({ [OWNERS.reads] = format.reads, [OWNERS.writes] = format.writes }) do
    for option in options:gmatch("%S+") do
      owners[option] = owners[option] or {}
      owners[option][name] = true
    end
  end
end

---The names of a function's options: its own, and those of all formats.
---@param use "reads"|"writes"
---@param own string
---@return table<string, true>
function formats.options(use, own)
  return check.names(own .. " format " .. table.concat(text.sorted_keys(OWNERS[use]), " "))
end

---@param path string
---@return cuda.Format?
function formats.by_extension(path)
  local rest, ending = compression.split(path)
  local format = BY_EXTENSION[text.extension(rest)]
  return (not ending or format and format.is_text) and format or nil
end

---@param given any a path or an open file
---@return string name for messages
function formats.name_of(given)
  if io.type(given) == "closed file" then
    check.fail("the file is closed")
  end
  return io.type(given) and "the open file" or check.type(given, "the path", "string")
end

---Also refuses the options of other formats.
---@param given any a path or an open file
---@param options table
---@param use "reads"|"writes"
---@return cuda.Format
---@return string? compression the extension of any that is asked for
function formats.choose(given, options, use)
  local path = formats.name_of(given)
  local format, _, ending = options.format == nil and formats.by_extension(path), compression.split(path)
  if options.format == nil and not format then
    local known = table.concat(text.sorted_keys(BY_EXTENSION), " .")
    check.fail('cannot tell the format of %s: give one, as in {format = "npy"}, or use one of .%s', path, known)
  elseif not format then
    local name, asked = compression.split(type(options.format) == "string" and options.format or "")
    format, ending = FORMATS[name], asked or ending
    if not format or asked and not format.is_text then
      core.raise_unknown("format", options.format, FORMATS)
    end
  end
  ---@cast format cuda.Format
  for option in pairs(options) do
    local owners = OWNERS[use][option]
    if owners and not owners[format.name] then
      local names = table.concat(text.sorted_keys(owners), ", ")
      check.fail("the option %s is for %s files, and %s is %s", option, names, path, format.name)
    end
  end
  return format, format.is_text and ending or nil
end

---The format that a file's first bytes show, for saying what a foreign file is.
---@param start string
---@return cuda.Format?
function formats.recognise(start)
  for _, format in pairs(FORMATS) do
    for _, pattern in ipairs(format.starts or {}) do
      if start:find(pattern) then
        return format
      end
    end
  end
end

return formats
