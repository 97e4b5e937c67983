-- Sparse matrices in the npz files of SciPy's save_npz. The entry "format" says which other entries there are.
local Workspace = require("cuda.arrays.workspace")
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local dtype = require("cuda.memory.dtype")
local npy = require("cuda.files.formats.npy")
local single = require("cuda.files.single")
local sparse = require("cuda.numerics.sparse")

---@class cuda.SparseFile
---@field source cuda.Input
---@field work cuda.Workspace
---@field shape integer[]
local File = {}
File.__index = File

---@param source cuda.Input
---@param name string
---@param inspect? fun(source: cuda.Input): any
---@return any found by `inspect`
local function enter(source, name, inspect)
  source.entry = nil
  if not source.entries[name] then
    source:fail("it has no entry '%s', and so is not a sparse matrix as SciPy's save_npz writes one", name)
  end
  source.entry = name
  return source.format.code.enter(source, name, inspect)
end

---@param name string
---@param ndim integer
---@param wanted? string a dtype
---@return cuda.Buffer
function File:read(name, ndim, wanted)
  local source = self.source
  enter(source, name)
  if #source.shape ~= ndim or name ~= "data" and not dtype.is_integer(source.dtype) then
    source:fail("a sparse matrix cannot have %s of shape %s there", source.dtype, check.shape(source.shape))
  end
  return self.work:keep(single.load(source, { device = self.work.device, dtype = wanted }))
end

---@param name string
---@return cuda.Buffer positions from 1
function File:positions(name)
  return self.work:keep(self:read(name, 1, "i64") + 1)
end

---@param extent integer of the compressed axis
---@return cuda.Buffer compressed each entry's position on that axis
---@return cuda.Buffer other its position on the other
function File:compressed_positions(extent)
  local others, starts = self:positions("indices"), self:read("indptr", 1, "i64")
  local is_sound = #starts == extent + 1 and starts[1] == 0 and starts[-1] == #others
  if not is_sound or #starts > 1 and self.work:keep(starts:diff()):min() < 0 then
    self.source:fail("it is damaged: it must rise from 0 to %d in %d steps", #others, extent)
  end
  return sparse.rows_of(self.work, starts, #others), others
end

---Each gives the entries' rows, columns and values, which broadcast.
---@type table<string, fun(file: cuda.SparseFile, wanted?: string): cuda.Buffer, cuda.Buffer, cuda.Buffer>
local FORMS = {}

function FORMS.coo(file, wanted)
  return file:positions("row"), file:positions("col"), file:read("data", 1, wanted)
end

function FORMS.csr(file, wanted)
  local rows, columns = file:compressed_positions(file.shape[1])
  return rows, columns, file:read("data", 1, wanted)
end

function FORMS.csc(file, wanted)
  local columns, rows = file:compressed_positions(file.shape[2])
  return rows, columns, file:read("data", 1, wanted)
end

function FORMS.bsr(file, wanted)
  local work, blocks = file.work, file:read("data", 3, wanted)
  local _, height, width = table.unpack(blocks.shape)
  local rows, columns = file:compressed_positions(file.shape[1] // math.max(height, 1))
  rows = work:keep(work:keep(rows * height):reshape({ #rows, 1, 1 }) + work:range(1 - height, 0):unsqueeze(2))
  columns = work:keep(work:keep(columns * width):reshape({ #columns, 1, 1 }) + work:range(1 - width, 0))
  return rows, columns, blocks
end

-- A diagonal has a value for each column, of which some lie outside the matrix.
function FORMS.dia(file, wanted)
  local work, diagonals = file.work, file:read("data", 2, wanted)
  local columns = work:range(1, diagonals.shape[2])
  local rows = work:keep(columns - file:read("offsets", 1, "i64"):unsqueeze(2))
  if rows.shape ~= diagonals.shape then
    file.source:fail("it is damaged: there are %d offsets for %d diagonals", #rows, #diagonals)
  end
  local is_kept = work:keep(diagonals:ne(0))
  for _, test in ipairs({ rows:ge(1), rows:le(file.shape[1]), columns:le(file.shape[2]) }) do
    is_kept = work:keep(is_kept & work:keep(test))
  end
  return work:keep(rows[is_kept]), work:keep(columns:broadcast(rows.shape)[is_kept]), work:keep(diagonals[is_kept])
end

local files = {}

---@param source cuda.Input
---@param options table
---@return cuda.Sparse
function files.load(source, options)
  for _, name in ipairs({ "key", "into", "shape", "memory", "pitched" }) do
    if options[name] ~= nil then
      check.fail("%s cannot be given together with sparse", name)
    end
  end
  local form = enter(source, "format", npy.read_word)
  if not FORMS[form] then
    source:fail("the sparse format '%s' is unknown", form)
  end
  local work <close> = Workspace.open():use(api.device(options.device))
  local file = setmetatable({ source = source, work = work }, File)
  local shape = file:read("shape", 1, "i64")
  if #shape ~= 2 or shape:min() < 0 then
    source:fail("a sparse matrix has two extents of 0 or more, and this one has %d, or a negative one", #shape)
  end
  file.shape = shape:totable()
  local rows, columns, values = FORMS[form](file, options.dtype)
  source.entry = nil
  local is_sound, matrix = check.attempt(function()
    rows, columns = work:packed(rows:broadcast(values.shape)), work:packed(columns:broadcast(values.shape))
    return api.sparse(rows:reshape(-1), columns:reshape(-1), values:reshape(-1), file.shape)
  end)
  if not is_sound then
    source:fail("%s", (tostring(matrix):gsub("^.-:%d+: ", "")))
  end
  return matrix
end

---@param file cuda.Output
---@param format cuda.Format
---@param matrix cuda.Sparse
---@param options table
function files.write(file, format, matrix, options)
  if format.name ~= "npz" then
    check.fail("a sparse matrix is saved as npz, not %s; for other formats, save its :dense()", format.name)
  end
  local csr = sparse.state_of(matrix)
  local shape <close> = api.from(csr.shape, "i64", { device = csr.values.device })
  format.code.write(file, {
    { name = "indices", buffer = csr.columns },
    { name = "indptr", buffer = csr.starts },
    { name = "format", word = "csr" },
    { name = "shape", buffer = shape },
    { name = "data", buffer = csr.values },
  }, options)
end

return files
