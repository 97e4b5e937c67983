-- A file's bytes on the device, a block at a time.
--
-- On a GPU three things go on at once for a large file: threads read one block into pinned memory, the block before it
-- goes up on a stream of its own, and the kernels work on the one before that.
local core = require("cuda.core")
local scope = require("cuda.devices.scope")

---@class cuda.Uploads
---@field private source cuda.Input
---@field private device cuda.Device
---@field private layout cuda.CsvLayout whose finish none goes past
---@field private blocks {offset: integer, bytes: cuda.Buffer}[] which follow one another
---@field private finish integer of the last
---@field private reading? {task: any, bytes: cuda.Buffer} what follows that
---@field private slots cuda.Buffer[] two pinned buffers, of which the first is the next to be read into
---@field private stream? cuda.Stream
local Uploads = { BLOCK_BYTES = 24 << 20, LEAST_READ_AHEAD = 4 << 20 }
Uploads.__index = Uploads

local LEAST_BLOCK = 1 << 18

---@param source cuda.Input
---@param device cuda.Device
---@param layout cuda.CsvLayout
---@return cuda.Uploads
function Uploads.new(source, device, layout)
  return setmetatable(
    { source = source, device = device, layout = layout, blocks = {}, finish = 0, slots = {} },
    Uploads
  )
end

---@private
---@param offset integer
function Uploads:drop_before(offset)
  while self.blocks[1] and self.blocks[1].offset + #self.blocks[1].bytes <= offset do
    table.remove(self.blocks, 1).bytes:free()
  end
end

function Uploads:__close()
  local _ <close> = self.stream
  local _ <close> = self.slots[1]
  local _ <close> = self.slots[2]
  local _ <close> = self.reading and self.reading.task
  for _, block in ipairs(self.blocks) do
    block.bytes:free()
  end
  self.blocks, self.slots, self.stream, self.reading = {}, {}, nil, nil
end

---@private
---@param size integer
---@param fill fun(bytes: cuda.Buffer): string? gives any fault of the file
function Uploads:add_block(size, fill)
  local bytes = self.source:allocate(size, "u8", { device = self.device })
  local fault = fill(bytes)
  if fault then
    self.source:fail("%s", fault)
  end
  self.blocks[#self.blocks + 1], self.finish = { offset = self.finish, bytes = bytes }, self.finish + size
end

---@private
---@param offset integer
---@param most integer bytes
---@return {task: any, bytes: cuda.Buffer}? reading nil at the finish
function Uploads:start_reading(offset, most)
  local room = math.min(Uploads.BLOCK_BYTES, self.layout.finish)
  if offset == self.layout.finish then
    return nil
  end
  local slot = self.slots[1] or core.empty(room, "u8", { device = self.device, memory = "pinned" })
  self.slots[1], self.slots[2] = self.slots[2], slot
  local bytes = slot:slice({ 1, math.min(most, #slot, self.layout.finish - offset) })
  return { task = core.start_codec(core.parallel_read_codec, self.source.file, bytes, offset), bytes = bytes }
end

---Sends up the block that is being read, once the reading of the next has started.
---@private
---@param size integer for that block, if its reading has not started
function Uploads:advance(size)
  local read = self.reading or assert(self:start_reading(self.finish, size))
  local task <close> = read.task
  self.reading = nil
  local following = self:start_reading(self.finish + #read.bytes, Uploads.BLOCK_BYTES)
  self.stream = self.stream or core.stream({ device = self.device })
  scope.run(self.stream, self.add_block, self, #read.bytes, function(bytes)
    local fault = core.finish_codec(task)
    bytes:copy(read.bytes)
    return fault
  end)
  self.reading = following
end

---@private
---@param finish integer
function Uploads:fetch(finish)
  while math.min(finish, self.layout.finish) > self.finish do
    local size = math.min(math.max(finish - self.finish, LEAST_BLOCK), self.layout.finish - self.finish)
    local has_more = size >= Uploads.LEAST_READ_AHEAD and self.finish + size < self.layout.finish
    if self.reading or self.device.kind == "gpu" and has_more then
      self:advance(size)
    else
      self:add_block(size, function(bytes)
        return core.upload_elements(self.source.file, self.finish, "u8", bytes)
      end)
    end
  end
end

---For a large file, fetches what will soon be wanted.
---@param offset integer before which nothing more is needed
---@param finish integer
function Uploads:fetch_ahead(offset, finish)
  self:drop_before(offset)
  if self.reading then
    self:fetch(finish)
  end
end

---@param target cuda.Buffer gets the bytes from the offset on
---@param offset integer
function Uploads:copy_to(target, offset)
  if offset < (self.blocks[1] and self.blocks[1].offset or self.finish) or offset > self.finish then
    local _ <close> = self.reading and self.reading.task
    self:drop_before(math.maxinteger)
    self.finish, self.reading = offset, nil
  end
  self:drop_before(offset)
  self:fetch(offset + #target)
  for _, block in ipairs(self.blocks) do
    local first, last = math.max(block.offset, offset) + 1, math.min(block.offset + #block.bytes, offset + #target)
    if first <= last then
      local part = block.bytes:slice({ first - block.offset, last - block.offset })
      target:slice({ first - offset, last - offset }):copy(part)
    end
  end
end

---@param offset integer
---@return integer line the number of the one that has that byte
function Uploads:line_at(offset)
  local spool, step = self.source.spool or { forgotten = 0, forgotten_lines = 0 }, 1 << 24
  local ends = spool.forgotten_lines
  for first = spool.forgotten, offset - 1, step do
    local bytes <close> = self.source:allocate(math.min(step + 1, offset + 1 - first), "u8", { device = self.device })
    self:copy_to(bytes, first)
    local own, following = bytes:slice({ 1, -2 }), bytes:slice({ 2, -1 })
    ends = ends + (own:eq(10) | own:eq(13) & following:ne(10)):sum()
  end
  return ends + 1
end

return Uploads
