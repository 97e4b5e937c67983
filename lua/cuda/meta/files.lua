---@meta
-- Files. cuda.lua explains the form of this file.
-- luacheck: ignore 21 241

---@class cuda.Cuda
local cuda = {}

---@class cuda.FileOptions
---@field format? string by default, that of the extension. For a text table it may end in ".gz" or ".zst"
---@field separator? string of a text table's cells. Loading finds `,`, `;`, `|` and tabs by itself
---@field decimal? "."|"," the mark in a text table's numbers. Loading finds it for each column that shows it
---@field header? boolean whether a text table starts with its names; without them they are column1, column2...
---@field missing? string|table more bare cells that mean no value: one, a list, or those by column. Saving writes one
---@field time_format? string of a text table's times, as in "%d/%m/%y %H:%M"
---@field formulas? boolean neither writes nor takes off the apostrophe before text that a spreadsheet would run

---@class cuda.SaveOptions: cuda.FileOptions
---@field quality? integer of a JPEG, from 1 to 100; by default 90
---@field rate? number samples a second, which a WAV file needs; or a video's frames a second, by default 30
---@field compression? string of Parquet: "snappy", the default, "zstd", "gzip", "lz4", "brotli" or "none"
---@field partition_by? string|string[] saves a table as a folder, with a folder such as day=2026-03-01 for each value
---@field sync? boolean false lets a file replace another before it has reached the disk, which is quicker

---@class cuda.ReadOptions: cuda.FileOptions, cuda.PlaceOptions
---@field shape? cuda.Shape of a raw file
---@field offset? integer bytes to skip in a raw file
---@field key? string the one entry of an npz or safetensors file to read, or a Parquet column of lists to read as 2-D
---@field columns? string[] those of a table to read, in this order
---@field types? table<string, string> of a table's columns, by name: a dtype, "text" or "time"
---@field skip? integer lines above a text table
---@field names? string[] of a text table's columns, in place of any that it has
---@field encoding? string of a text table that is not UTF-8, as iconv names it

---@class cuda.LoadOptions: cuda.ReadOptions
---@field rows? integer reads only the first so many of a table
---@field channels? integer converts a picture to 1 to 4 channels
---@field normalized? boolean gives a picture's integers as floats from 0 to 1
---@field page? integer the one page of a TIFF to read
---@field sparse? boolean reads a matrix that SciPy's `save_npz` wrote, in any of its five formats
---@field into? cuda.Buffer takes the data, in place of a new buffer

---@class cuda.WholeOptions: cuda.LoadOptions
---@field part? cuda.World reads only this rank's share of a table's files

---@class cuda.EachOptions: cuda.LoadOptions
---@field batch? integer gives so many files at a time, along a new first axis, and a list of their paths
---@field resize? integer[] {height, width} for each picture, as `cuda.image.resize` gives it
---@field exact? boolean gives JPEGs the pixels that `load` does, by keeping them from nvJPEG
---@field progress? boolean|function true for a bar, or a function of the files done and in all

---@class cuda.ChunkOptions: cuda.ReadOptions
---@field rows? integer in a chunk
---@field part? cuda.World reads only this rank's share, in as many chunks as every rank has; some may be empty
---@field progress? boolean|function true for a bar, or a function of the rows done and in all

---@class cuda.WriterOptions: cuda.SaveOptions
---@field dtype? string to which chunks are converted. By default it is the first chunk's, and must hold the others
---@field row_shape? cuda.Shape by default, the first chunk's

-- ## Files

---Reads or describes a file, by its extension or `format`. npy, raw, png, jpeg, tiff, wav, flac, ogg, mp4, webm and gif
---give a buffer; npz and safetensors a table of buffers by name; csv, tsv, jsonl and parquet a frame. `dtype` converts,
---or is what a raw file holds. An open file may stand for the path, and for `load` a list of tables' paths, or their
---folder. `info` gives `format`, and `shape` and `dtype` (with `rate` for a sound or a video), or `entries`, or `rows`,
---`columns` and `types`.
---```lua
---cuda.save("ramp.npy", cuda.arange(1, 4))
---print(cuda.load("ramp.npy"), cuda.info("ramp.npy"))
---```
---@param path string|string[]|file*
---@param opts? cuda.WholeOptions
---@return any
function cuda.load(path, opts) end
---@param path string|file*
---@param opts? cuda.LoadOptions
---@return table
function cuda.info(path, opts) end

---Writes what `load` gives, in any of its formats but flac and ogg. The file appears whole or not at all. Floats are
---saved to PNG and JPEG as 0 to 1.
---```lua
---cuda.save("ramp.png", cuda.linspace(0, 1, 6):reshape({ 2, 3 }))
---```
---@param path string|file*
---@param data any
---@param opts? cuda.SaveOptions
function cuda.save(path, data, opts) end

---As `load` and `save`, with a string in place of the file. They need the option `format`.
---```lua
---print(cuda.decode(cuda.encode(cuda.eye(2), { format = "npy" }), { format = "npy" }))
---```
---@param bytes string
---@param opts table
---@return any
function cuda.decode(bytes, opts) end
---@param data any
---@param opts table
---@return string
function cuda.encode(data, opts) end

---The paths of a folder's files, in byte order. The pattern is the shell's, such as "*.{jpg,png}" or "*/*.npy", and the
---folder's own name is plain text. To find no file is an error.
---```lua
---cuda.save("found.npy", cuda.eye(2))
---print(cuda.find_files(".", "found.*")[1])
---```
---@param folder string
---@param pattern? string
---@return string[]
function cuda.find_files(folder, pattern) end

---Loops over files in order, giving what `load` would and the path. Pictures and sounds are decoded ahead, on all cores
---or by nvJPEG. A bad file is an error in its turn, and the next step goes on after it.
---```lua
---cuda.save("a.png", cuda.eye(2))
---for picture, path in cuda.load_each({ "a.png", "a.png" }, { normalized = true }) do print(path, picture) end
---```
---@param paths string[]
---@param opts? cuda.EachOptions
---@return function
function cuda.load_each(paths, opts) end

---Loops over an npy or raw file, an entry of an archive, a table or a video along its first axis, giving each chunk and
---its first row. A chunk is freed when the loop moves on. A step that fails can be tried again, except in a table or a
---video, where it keeps failing.
---```lua
---cuda.save("ramp.npy", cuda.arange(1, 10))
---for chunk, first in cuda.chunks("ramp.npy", { rows = 4 }) do print(first, chunk) end
---```
---@param path string|string[]|file*
---@param opts? cuda.ChunkOptions
---@return function
function cuda.chunks(path, opts) end

---A file that is being written. Only `close` makes it appear.
---```lua
---local w <close> = cuda.writer("never.npy")
---```
---@class cuda.Writer
---@field freed boolean whether it has been closed or freed
local Writer = {}

---Appends chunks to an npy or raw file, frames to a table, or pictures to a video.
---```lua
---local w <close> = cuda.writer("rows.npy")
---w:write(cuda.ones({ 2, 3 })):close()
---```
---@param path string|file*
---@param opts? cuda.WriterOptions
---@return cuda.Writer
function cuda.writer(path, opts) end
---@param chunk cuda.Buffer|cuda.Frame
---@return cuda.Writer
function Writer:write(chunk) end
function Writer:close() end

---Files that are being saved on threads. `close`, `free` and the end of a `<close>` variable all wait for them, and
---raise what has failed.
---```lua
---local s <close> = cuda.saver()
---```
---@class cuda.Saver
---@field freed boolean whether it has been closed or freed
local Saver = {}

---As `cuda.save`, but a picture, a sound, an npy or a raw file is encoded and written on a thread; the data may be
---changed or freed at once. A list of paths takes a batch, with a row for each. A file that cannot be written is an
---error, with its path, in a later `save` or in `close`.
---```lua
---local s <close> = cuda.saver()
---s:save({ "a.npy", "b.npy" }, cuda.ones({ 2, 3 })):close()
---```
---@return cuda.Saver
function cuda.saver() end
---@param path string|string[]|file*
---@param data any
---@param opts? cuda.SaveOptions
---@return cuda.Saver
function Saver:save(path, data, opts) end
function Saver:close() end
