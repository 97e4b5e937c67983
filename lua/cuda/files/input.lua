-- A file that has been checked and is ready to be read into buffers.
local Pieces = require("cuda.files.pieces")
local Spool = require("cuda.files.spool")
local Workspace = require("cuda.arrays.workspace")
local check = require("cuda.support.check")
local compression = require("cuda.files.compression")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local formats = require("cuda.files.formats")
local output = require("cuda.files.output")
local text = require("cuda.support.text")

local UPLOAD_BYTES = 256 << 20 -- in one call, which Ctrl-C cannot end
local SIGNATURE_BYTES = 16

---What a codec makes of a file.
---@class cuda.Coded
---@field codec lightuserdata
---@field shape integer[]
---@field dtype string
---@field bytes number
---@field options integer[]
---@field decoded? cuda.Buffer
---@field task? any which is still writing to it
---@field check? any a task that finds whether what nvJPEG decoded can be trusted

---Takes what was decoded, on its device, nearer to the source's shape and dtype. `wanted` is the result's dtype.
---@alias cuda.DecodingStep fun(decoded: cuda.Buffer, work: cuda.Workspace, wanted: string): cuda.Buffer

---@class cuda.Input
---@field path string
---@field file file*
---@field size integer of the file so far, in bytes
---@field is_whole boolean it has no more
---@field spool? cuda.Spool
---@field format cuda.Format
---@field options table
---@field shape integer[]
---@field dtype string
---@field offset integer where the elements start
---@field swapped? boolean the bytes of each element are in reverse order
---@field column_major? boolean
---@field coded? cuda.Coded in place of plain elements
---@field steps cuda.DecodingStep[]
---@field rate? number of a sound or a video
---@field is_baseline? boolean of a JPEG
---@field entries? table<string, any> of an archive, as its format describes them
---@field entry? string the one that the shape, dtype and offset are of
---@field member? cuda.Member which is read in place of the file
---@field table? cuda.TableReader
---@field library? any what a library keeps for the file, to be closed with it
---@field fault? string the last reason for failing
---@field pieces cuda.Pieces
local Input = {}
Input.__index = Input

---@param format string
---@param ... any
---@return any never it raises
function Input:fail(format, ...)
  local entry = self.entry and (", entry '%s'"):format(self.entry:sub(1, 200)) or ""
  self.fault = text.format(format, ...)
  return check.fail("cannot read %s%s: %s", self.path, entry, self.fault)
end

---Gives what `f` does; or nothing if it finds a fault of the file, which is then in `fault`.
---@param f function
---@return any ...
function Input:attempt(f, ...)
  self.fault = nil
  local results = table.pack(check.attempt(f, ...))
  if results[1] then
    return table.unpack(results, 2, results.n)
  elseif not self.fault then
    error(results[2], 0)
  end
end

---@param count integer
---@return string
function Input:take(count)
  local bytes, message = (self.member or self.file):read(count)
  if not bytes and message then
    self:fail("%s", message)
  end
  return bytes or ""
end

---@param offset integer that the size is to reach, unless the file ends first
function Input:reach(offset)
  if not self.is_whole then
    assert(self.spool):reach(offset)
  end
end

---@return number bytes that the shape claims, as a float, which cannot wrap
function Input:stored_bytes()
  local bytes = core.dtype(self.dtype).size + 0.0
  for _, extent in ipairs(self.shape) do
    bytes = bytes * extent
  end
  return bytes
end

---Fails unless the file holds all the elements that the shape claims.
function Input:check_size()
  local wanted, held = self:stored_bytes(), self.size - self.offset
  if wanted > held then
    local shape = text.list(self.shape)
    self:fail("it is cut short: shape %s of %s takes %.0f bytes, and it holds %d", shape, self.dtype, wanted, held)
  end
end

---The shape as a buffer of this dtype: a vector dtype takes a last axis of lanes.
---@param name string
---@return integer[]
function Input:shape_as(name)
  local shape, lanes = check.shape(self.shape), dtype.lanes(name)
  local stored = dtype.lanes(self.dtype)
  if stored == 1 and lanes > 1 and shape[#shape] == lanes and #shape > 1 then
    shape[#shape] = nil
  elseif stored ~= lanes then
    self:fail("shape %s of %s cannot become %s: the numbers of lanes differ", shape, self.dtype, name)
  end
  return shape
end

---The scalar that the caller wants, by `dtype` or by `into`.
---@return cuda.Scalar?
function Input:wanted_scalar()
  local options = self.options
  if options.into ~= nil then
    return dtype.scalar(check.type(options.into, "into", "buffer").dtype)
  end
  return options.dtype and dtype.scalar(options.dtype)
end

---@private
---@param fault? string
---@param ... any
---@return any ...
function Input:check(fault, ...)
  if fault then
    self:fail("%s", fault)
  end
  return ...
end

---@param codec lightuserdata
---@param ... integer its options
---@return integer ... what it found
function Input:measure(codec, ...)
  return self:check(core.run_codec(codec, self.file, nil, ...))
end

---Says that a codec gives the elements.
---@param codec lightuserdata
---@param shape integer[]
---@param name string a dtype
---@param ... integer its options
function Input:will_decode(codec, shape, name, ...)
  self.shape, self.dtype = shape, name
  self.coded = { codec = codec, shape = shape, dtype = name, bytes = self:stored_bytes(), options = { ... } }
end

---Starts a thread that decodes the file to host memory, unless that has been done.
---@param device cuda.Device
function Input:decode_ahead(device)
  local coded = assert(self.coded)
  if not coded.decoded then
    local place = { device = device, memory = Pieces.host_memory_for(coded.bytes) }
    coded.decoded = self:allocate(coded.shape, coded.dtype, place)
    coded.task = core.start_codec(coded.codec, self.file, coded.decoded, table.unpack(coded.options))
  end
end

---@private
function Input:drop_untrusted()
  local coded = assert(self.coded)
  if coded.check and core.finish_codec(coded.check) then
    local _ <close> = coded.decoded
    coded.decoded = nil
  end
end

---Hands over what nvJPEG has decoded, if that needs nothing more.
---@param name string the dtype that is wanted
---@return cuda.Buffer?
function Input:take_decoded(name)
  local coded = self.coded
  if
    not (coded and coded.check)
    or #self.steps > 0
    or coded.dtype ~= name
    or coded.decoded and coded.decoded.dtype ~= name
  then
    return nil
  end
  self:drop_untrusted()
  local decoded = coded.decoded
  coded.decoded = nil
  return decoded
end

---@private
---@param view cuda.Buffer
function Input:decode_into(view)
  local coded = assert(self.coded)
  self:drop_untrusted()
  self:decode_ahead(view.device)
  local decoded = assert(coded.decoded)
  self:check(coded.task and core.finish_codec(coded.task))
  if decoded.dtype ~= coded.dtype then
    decoded = decoded:lane(1) -- nvJPEG gives grey as RGB
  end
  if #self.steps == 0 then
    view:copy(decoded)
    return
  end
  local uploaded <close> = decoded.memory ~= "device" and decoded:to(view.device) or nil
  decoded = uploaded or decoded
  local work <close> = Workspace.open():use(decoded.device)
  for _, step in ipairs(self.steps) do
    decoded = step(decoded, work, view.dtype)
  end
  view:copy(decoded)
end

---Whether the elements can go to the view as pageable memory does, with no step between.
---@private
---@param view cuda.Buffer
---@return boolean
function Input:can_upload(view)
  local is_plain = not self.swapped and not self.member
  return is_plain and view.memory == "device" and dtype.is_complex(self.dtype) == dtype.is_complex(view.dtype)
end

---Reads the elements from `offset` on into a view that is in the file's order.
---@private
---@param view cuda.Buffer
---@param offset integer
function Input:stream(view, offset)
  if self:can_upload(view) then
    Pieces.cut(view, self.dtype, UPLOAD_BYTES, function(piece, bytes)
      self:check(core.upload_elements(self.file, offset, self.dtype, piece))
      offset = offset + bytes
    end)
    return
  end
  self.pieces:each(view, self.dtype, function(piece, pinned)
    if self.member then
      self:check(self.member:fill(offset, pinned))
    else
      self:check(core.read_bytes(self.file, offset, pinned))
    end
    offset = offset + pinned.nbytes
    if not self.swapped then
      piece:copy(pinned)
      return
    end
    local reals = pinned:view(dtype.scalar(self.dtype).part)
    local bytes <close> = reals:reshape({ -1, 1 }):view("u8"):flip(2):to(piece.device)
    piece:copy(bytes:reshape(-1):view(self.dtype):reshape(piece.shape))
  end)
end

---Fills the buffer with rows of the file, from row `first` on.
---@param buffer cuda.Buffer
---@param first integer
---@return cuda.Buffer buffer
function Input:read_into(buffer, first)
  local view = buffer.ndim < #self.shape and buffer:split_lanes() or buffer
  local size = core.dtype(self.dtype).size
  if self.coded then
    self:decode_into(view)
  elseif not self.column_major then
    self:stream(view, self.offset + (first - 1) * (view.size // math.max(#view, 1)) * size)
  elseif #view == self.shape[1] then
    self:stream(view:transpose(), self.offset)
  else
    self:fail("it is in Fortran order, so its rows are not stored together; load it whole, or save it in C order")
  end
  return buffer
end

---As cuda.empty, but a lack of memory names the file.
---@param shape cuda.Shape
---@param name string a dtype
---@param place table
---@return cuda.Buffer
function Input:allocate(shape, name, place)
  local fits, result = check.attempt(core.empty, shape, name, place)
  local lack = not fits
    and type(result) == "string"
    and (result:match("out of memory.*") or result:match("shape.*too large.*"))
  if lack then
    self:fail("%s", lack)
  end
  return fits and result or error(result, 0)
end

---Fails, before anything is read, if so many bytes would not fit.
---@param bytes number
---@param options table
function Input:check_room(bytes, options)
  local place = { device = options.device, memory = options.memory == "pinned" and "pageable" or options.memory }
  self:allocate(math.floor(math.min(bytes, 2 ^ 57)), "u8", place):free()
end

function Input:__close()
  local _ <close> = io.type(self.file) == "file" and self.file or nil
  local _ <close> = self.spool
  local _ <close> = self.library
  local _ <close> = self.coded and self.coded.decoded
  local _ <close> = self.coded and self.coded.task
  local _ <close> = self.coded and self.coded.check
  self.pieces:free()
  if self.table and self.table.close then
    self.table:close()
  end
end

---Checks the file, and finds what it holds.
---@return cuda.Input self
function Input:inspect()
  local format = self.format
  self:reach(format.is_streamed and SIGNATURE_BYTES or math.maxinteger)
  if format.starts or format.holds == "frame" then
    local found = formats.recognise(self:take(SIGNATURE_BYTES))
    local title = format.title or "a text"
    if found and found ~= format then
      self:fail("it is %s file, and not %s file", found.title, title)
    elseif not found and format.starts then
      self:fail(self.size == 0 and "it is empty, and not %s file" or "it is not %s file", title)
    end
    self.file:seek("set")
  end
  format.code.inspect(self, self.options)
  return self
end

---A text file is compressed if it starts so, whatever its name.
---@param source cuda.Input
---@param given any
---@param bytes? string
local function open_file(source, given, bytes)
  if bytes then
    source.file, source.size = output.in_memory(source.path):holding(bytes), #bytes
  elseif not io.type(given) then
    source.file, source.size = core.open_file(given)
  end
  local original, start, reason = source.file or given, "", nil
  if source.format.is_text or not source.file then
    start, reason = original:read(compression.SIGNATURE_BYTES)
  end
  local extension = source.format.is_text and compression.recognise(start or "") or nil
  if reason then
    source:fail("%s", reason)
  elseif extension or not source.file then
    Spool.new(source, original, start or "", extension)
  elseif start ~= "" then
    original:seek("set")
  end
end

---@param source cuda.Input
---@param f function gets it, and the arguments
---@param ... any
---@return cuda.Input source which has been closed if `f` fails
local function or_close(source, f, ...)
  local succeeded, problem = pcall(f, source, ...)
  if not succeeded then
    local _ <close> = source
    error(problem, 0)
  end
  return source
end

local input = {}

---As `open`, for a caller that will call `inspect`.
---@param given any
---@param options table
---@param bytes? string
---@return cuda.Input
function input.prepare(given, options, bytes)
  local format = formats.choose(given, options, "reads")
  -- The fields are there already, so that running out of memory cannot leave the file to the collector.
  local source =
    { format = format, offset = 0, steps = {}, pieces = Pieces.new(), file = false, size = 0, spool = false }
  source.path, source.options, source.is_whole = formats.name_of(given), options, true
  return or_close(setmetatable(source, Input), open_file, given, bytes)
end

---@param given any a path or an open file
---@param options table checked, with `dtype` by its own name
---@param bytes? string stand for the file
---@return cuda.Input
function input.open(given, options, bytes)
  return or_close(input.prepare(given, options, bytes), Input.inspect)
end

return input
