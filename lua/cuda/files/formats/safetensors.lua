-- The safetensors format: a length, a JSON header that dkjson reads, and the elements of each entry.
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local optional = require("cuda.support.optional")
local text = require("cuda.support.text")

local safetensors = {}

local LENGTH_BYTES, LONGEST_HEADER, METADATA = 8, 100000000, "__metadata__"
local SCALARS, STORED_NAMES = {}, {} -- ours by the format's names, and those by ours
for name in ("bool u8 i8 u16 i16 u32 i32 u64 i64 f16 bf16 f32 f64 c64"):gmatch("%S+") do
  STORED_NAMES[name] = core.in_c_locale(string.upper, name) -- in Turkish, the capital of i is not I
  SCALARS[STORED_NAMES[name]] = name
end
for name, stored in pairs({ f8e4m3 = "F8_E4M3", f8e5m2 = "F8_E5M2" }) do
  STORED_NAMES[name], SCALARS[stored] = stored, name
end

---@param source cuda.Input
---@return string
local function read_header(source)
  local start = source:take(LENGTH_BYTES + 1)
  if #start <= LENGTH_BYTES then
    source:fail("it is cut short")
  elseif start:sub(-1) ~= "{" then
    source:fail("it is not a safetensors file")
  end
  local length = string.unpack("<i8", start)
  if length < 1 or length > LONGEST_HEADER then
    source:fail("its header claims %d bytes, and the limit is %d", length, LONGEST_HEADER)
  elseif length > source.size - LENGTH_BYTES then
    source:fail("it is cut short inside its header")
  end
  return "{" .. source:take(length - 1)
end

---@param source cuda.Input
---@param header string
---@return table<string, any>
local function parse(source, header)
  -- An object keeps its fields aside, since a repeated key would otherwise pass unseen.
  local fields_of, repeated = {}, nil
  local OBJECT = {}
  function OBJECT.__newindex(object, key, value)
    fields_of[object] = fields_of[object] or {}
    repeated = repeated or fields_of[object][key] ~= nil and key
    fields_of[object][key] = value
  end
  local parsed, root, rest = check.attempt(optional("dkjson").decode, header, 1, false, OBJECT)
  if not (parsed and root and header:find("^%s*$", rest) and utf8.len(header)) then
    source:fail("its header is damaged, and not JSON")
  elseif repeated then
    source:fail("its header has the key '%s' twice", tostring(repeated):sub(1, 200))
  end
  local entries = {}
  for name, object in pairs(fields_of[root] or {}) do
    if type(name) ~= "string" then
      source:fail("its header is damaged, and not JSON")
    elseif name ~= METADATA then
      entries[name] = fields_of[object] or {}
    end
  end
  return entries
end

---@param list any
---@return boolean
local function are_counts(list)
  if type(list) ~= "table" or getmetatable(list) then
    return false
  end
  for _, value in pairs(list) do
    if math.type(value) ~= "integer" or value < 0 then
      return false
    end
  end
  return true
end

---@param source cuda.Input
function safetensors.inspect(source)
  local header = read_header(source)
  local start, in_order = LENGTH_BYTES + #header, {}
  source.entries = parse(source, header)
  for name, entry in pairs(source.entries) do
    local span = entry.data_offsets
    if type(entry.dtype) ~= "string" or not are_counts(entry.shape) or not are_counts(span) or #span ~= 2 then
      source:fail("its header is damaged: '%s' lacks a dtype, a shape or two data_offsets", name:sub(1, 200))
    end
    in_order[#in_order + 1], entry.offset = span, start + span[1]
  end
  table.sort(in_order, function(a, b)
    return a[1] < b[1] or a[1] == b[1] and a[2] < b[2]
  end)
  local covered = 0
  for _, span in ipairs(in_order) do
    if span[1] ~= covered or span[2] < covered then
      source:fail("its header is damaged: the entries overlap, or leave a hole, at byte %d of the data", covered)
    end
    covered = span[2]
  end
  if covered ~= source.size - start then
    local fault = covered > source.size - start and "it is cut short" or "it is damaged"
    source:fail("%s: its entries take %d bytes, and it holds %d", fault, covered, source.size - start)
  end
end

---@param source cuda.Input
---@param name string
function safetensors.enter(source, name)
  local entry = source.entries[name]
  source.dtype = SCALARS[entry.dtype] or source:fail("no dtype holds its %s", entry.dtype:sub(1, 40))
  if #entry.shape > axes.LIMIT then
    source:fail("it has %d axes, and a buffer has at most %d", #entry.shape, axes.LIMIT)
  end
  source.shape, source.offset = #entry.shape == 0 and { 1 } or entry.shape, entry.offset
  local wanted, held = source:stored_bytes(), entry.data_offsets[2] - entry.data_offsets[1]
  if wanted ~= held then
    source:fail("shape %s of %s takes %.0f bytes, and it holds %d", text.list(source.shape), source.dtype, wanted, held)
  end
end

---@param entry cuda.NamedBuffer
---@param offset integer
---@return string
local function describe(entry, offset)
  local buffer = entry.buffer
  local shape, scalar, lanes = buffer.shape, dtype.split(buffer.dtype)
  if lanes > 1 then
    shape[#shape + 1] = lanes
  end
  if not STORED_NAMES[scalar] then
    check.fail("safetensors files cannot hold %s; convert '%s' with :astype, or save an npz", scalar, entry.name)
  elseif entry.name == METADATA then
    check.fail("an entry of a safetensors file cannot have the name %s", METADATA)
  elseif #shape > axes.LIMIT then
    check.fail("with its lanes '%s' would have %d axes, and could not be loaded again", entry.name, #shape)
  end
  local name, form = optional("dkjson").quotestring(entry.name), '%s:{"dtype":"%s","shape":[%s],"data_offsets":[%d,%d]}'
  return form:format(name, STORED_NAMES[scalar], table.concat(shape, ","), offset, offset + buffer.nbytes)
end

---@param file cuda.Output
---@param entries cuda.NamedBuffer[]
function safetensors.write(file, entries)
  -- The widest first, so that each is aligned for programs that map the file.
  core.in_c_locale(table.sort, entries, function(a, b)
    local a_bits, b_bits = dtype.scalar(a.buffer.dtype).bits, dtype.scalar(b.buffer.dtype).bits
    return a_bits > b_bits or a_bits == b_bits and a.name < b.name
  end)
  local parts, offset = {}, 0
  for i, entry in ipairs(entries) do
    parts[i], offset = describe(entry, offset), offset + entry.buffer.nbytes
  end
  local header = "{" .. table.concat(parts, ",") .. "}"
  header = header .. (" "):rep(-#header % 8)
  if #header > LONGEST_HEADER then
    check.fail("the header would have %d bytes, and the limit is %d", #header, LONGEST_HEADER)
  end
  file:write_text(string.pack("<s8", header))
  for _, entry in ipairs(entries) do
    file:write_buffer(entry.buffer, entry.buffer.dtype)
  end
end

return safetensors
