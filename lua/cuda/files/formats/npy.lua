-- NumPy's npy format. The header is a Python literal, which is matched and never evaluated.
local check = require("cuda.support.check")
local dtype = require("cuda.memory.dtype")

local npy = {}

local MAGIC = "\x93NUMPY"
local LONGEST_HEADER, MAX_AXES, ALIGNMENT = 1 << 16, 8, 64
local SCALARS_BY_CODE = {}
for name, scalar in pairs(dtype.SCALARS) do
  if scalar.npy_code then
    SCALARS_BY_CODE[scalar.npy_code] = name
  end
end
local OTHER_KINDS = {
  c = "complex long doubles",
  f = "long doubles",
  O = "Python objects",
  S = "byte strings",
  U = "Unicode strings",
  M = "datetimes",
  m = "timedeltas",
  V = "void elements",
}

---@param source cuda.Input
---@return string
local function read_header(source)
  local start = source:take(#MAGIC + 2)
  if start:sub(1, 2) == "PK" then
    source:fail("it is a zip archive, such as an npz, and not an npy file")
  elseif #start == 0 or start:sub(1, #MAGIC) ~= MAGIC:sub(1, #start) then
    source:fail(#start == 0 and "it is empty, and not an npy file" or "it is not an npy file")
  end
  local version = start:byte(#MAGIC + 1) or 1
  if version < 1 or version > 3 then
    source:fail("npy version %d is unknown", version)
  end
  local width = version == 1 and 2 or 4
  local field = source:take(width)
  local length = #field == width and string.unpack("<I" .. width, field) or source.size
  source.offset = #start + width + length
  if source.offset > source.size then
    source:fail("it is cut short inside its header")
  elseif length > LONGEST_HEADER then
    source:fail("its header has %d bytes, and the limit is %d", length, LONGEST_HEADER)
  end
  return source:take(length)
end

---@param source cuda.Input
---@param header string
---@return table<string, string>
local function parse_fields(source, header)
  local fields, at = {}, header:match("^%s*{%s*()")
  while at and not header:find("^}%s*$", at) do
    local name, start = header:match("^['\"]([%w_]+)['\"]%s*:%s*()", at)
    if name == "descr" and header:find("^%[", start) then
      source:fail("it holds structured records, and only plain numbers and bools can be loaded")
    end
    at = nil
    if name then
      for _, pattern in ipairs({ "'[^']*'", '"[^"]*"', "%([^()]*%)", "%a+" }) do
        if not at then
          fields[name], at = header:match("^(" .. pattern .. ")%s*,?%s*()", start)
        end
      end
    end
  end
  local order = fields.fortran_order
  if not (at and fields.descr and fields.shape and (order == "True" or order == "False")) then
    source:fail("its npy header is damaged")
  end
  return fields
end

---@param source cuda.Input
---@param tuple string
---@return integer[]
local function parse_shape(source, tuple)
  local shape, at = {}, tuple:match("^%(%s*()")
  while at and at < #tuple do
    local digits, separator
    digits, separator, at = tuple:match("^(%d+)L?%s*(,?)%s*()", at)
    shape[#shape + 1] = digits and #digits < 19 and math.tointeger(tonumber(digits))
    at = shape[#shape] and (separator == "," or at == #tuple) and at
  end
  if not at then
    source:fail("its npy header has a damaged shape, %s", (tuple:sub(1, 80):gsub("%c", "?")))
  elseif #shape > MAX_AXES then
    source:fail("it has %d axes, and a buffer has at most %d", #shape, MAX_AXES)
  end
  return #shape == 0 and { 1 } or shape
end

---@param source cuda.Input
function npy.inspect(source)
  local fields = parse_fields(source, read_header(source))
  local order, code = fields.descr:match("^['\"]([<>|=]?)(.*).$")
  source.dtype = SCALARS_BY_CODE[code]
  if not source.dtype then
    local kind = OTHER_KINDS[(code or ""):sub(1, 1)] or "an unknown type"
    source:fail("it holds %s (%s), and only plain numbers and bools can be loaded", kind, fields.descr:sub(1, 40))
  end
  source.shape = parse_shape(source, fields.shape)
  source.swapped = order == ">" and dtype.SCALARS[source.dtype].bits > 8
  source.column_major = fields.fortran_order == "True" and #source.shape > 1
  source:check_size()
end

---Reads a file that holds one short string of ASCII, as bytes or as Unicode.
---@param source cuda.Input
---@return string
function npy.read_word(source)
  local fields = parse_fields(source, read_header(source))
  if not fields.descr:find("^.[<>|][SU]%d%d?.$") or #parse_shape(source, fields.shape) > 1 then
    source:fail("it holds %s, and not one word", fields.descr:sub(1, 40))
  end
  return (source:take(math.min(source.size - source.offset, LONGEST_HEADER)):gsub("%W", ""))
end

---@param descr string
---@param tuple string what stands between the brackets of the shape
---@param spare integer how many spaces to leave, at least
---@return string
local function header_of(descr, tuple, spare)
  local header = ("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }"):format(descr, tuple) .. (" "):rep(spare)
  header = header .. (" "):rep(-(#MAGIC + 5 + #header) % ALIGNMENT) .. "\n"
  return MAGIC .. "\1\0" .. string.pack("<s2", header)
end

---@param word string
---@return string
function npy.word_header(word)
  return header_of("|S" .. #word, "", 0)
end

---The header's length does not depend on the first extent, so a file can grow under it.
---@param shape integer[]
---@param scalar string
---@param lanes integer
---@return string
function npy.header(shape, scalar, lanes)
  local code, extents = dtype.SCALARS[scalar].npy_code, { table.unpack(shape) }
  if lanes > 1 then
    extents[#extents + 1] = lanes
  end
  if not code then
    check.fail('npy files cannot hold %s; convert it with :astype("f32"), or save it raw', scalar)
  elseif #extents > MAX_AXES then
    check.fail("with its lanes the file would have %d axes, and could not be loaded again", #extents)
  end
  local tuple = table.concat(extents, ", ") .. (#extents == 1 and "," or "")
  local order = dtype.SCALARS[scalar].bits == 8 and "|" or "<"
  return header_of(order .. code, tuple, 21 - #tostring(extents[1]))
end

return npy
