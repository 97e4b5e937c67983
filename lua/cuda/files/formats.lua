-- The file formats, and which one a path is in.
--
-- A format's `inspect` checks a file and says what it holds, and reading is then the same for all. For example,
-- `cuda.load("x.npy")` finds the row of npy by the extension. Its `inspect` parses the header and gives a dtype, a
-- shape and an offset, and input.lua reads those bytes into a new buffer.
local check = require("cuda.support.check")
local core = require("cuda.core")
local text = require("cuda.support.text")

---A format's module. Which functions it has depends on what its files hold; see docs/architecture.md.
---@class cuda.FormatCode
---@field inspect fun(source: cuda.Input, options: table) fills in the source, or fails
---@field header? fun(shape: integer[], scalar: string, lanes: integer): string what precedes plain elements
---@field write? fun(file: cuda.Output, data: any, options: table) the whole file, for other formats
---@field enter? fun(source: cuda.Input, name: string) inspects an entry of an archive
---@field table_writer? fun(format: cuda.Format, options: table): cuda.TableWriter

---@class cuda.Format
---@field name? string its key in the table
---@field code cuda.FormatCode
---@field holds "buffer"|"buffers"|"frame"
---@field extensions string
---@field reads? string the options of loading that not every format takes
---@field writes? string the same, of saving
---@field title? string in errors
---@field starts? string[] patterns, one of which each file matches

---@param name string
---@return cuda.FormatCode
local function code(name)
  return (require("cuda.files.formats." .. name))
end

local PICTURE = "channels normalized"
local CSV_READS = "columns types rows separator decimal header skip missing time_format names encoding formulas"
local CSV_WRITES = "separator decimal header missing time_format formulas"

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
  npz = { code = code("npz"), holds = "buffers", extensions = "npz", reads = "key",
    title = "a zip or npz", starts = { "^PK\3\4", "^PK\5\6" } },
  safetensors = { code = code("safetensors"), holds = "buffers", extensions = "safetensors", reads = "key" },
  csv = { code = code("csv"), holds = "frame", extensions = "csv", reads = CSV_READS, writes = CSV_WRITES },
  tsv = { code = code("csv"), holds = "frame", extensions = "tsv", reads = CSV_READS, writes = CSV_WRITES },
  parquet = { code = code("parquet"), holds = "frame", extensions = "parquet", reads = "columns types rows",
    title = "a Parquet", starts = { "^PAR1" } },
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

---Also refuses the options of other formats.
---@param path any
---@param options table
---@param use "reads"|"writes"
---@return cuda.Format
function formats.choose(path, options, use)
  check.type(path, "the path", "string")
  local format = options.format == nil and BY_EXTENSION[text.extension(path)] or nil
  if options.format == nil and not format then
    local known = table.concat(text.sorted_keys(BY_EXTENSION), " .")
    check.fail('cannot tell the format of %s: give one, as in {format = "npy"}, or use one of .%s', path, known)
  end
  format = format or FORMATS[options.format] or core.raise_unknown("format", options.format, FORMATS)
  for option, owners in pairs(OWNERS[use]) do
    if options[option] ~= nil and not owners[format.name] then
      local names = table.concat(text.sorted_keys(owners), ", ")
      check.fail("the option %s is for %s files, and %s is %s", option, names, path, format.name)
    end
  end
  return format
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
