-- A file's bytes on the device, a range at a time. Ranges that are fetched ahead go up on a stream of their own, while
-- the kernels work on earlier ones.
local core = require("cuda.core")
local scope = require("cuda.devices.scope")

---@class cuda.Uploads
---@field private source cuda.Input
---@field private device cuda.Device
---@field private limit integer the offset that none goes past
---@field private blocks {offset: integer, bytes: cuda.Buffer}[] which follow one another
---@field private finish integer of the last
---@field private stream? cuda.Stream
local Uploads = {}
Uploads.__index = Uploads

local LEAST_BLOCK = 1 << 18

---@param source cuda.Input
---@param device cuda.Device
---@param limit integer
---@return cuda.Uploads
function Uploads.new(source, device, limit)
  return setmetatable({ source = source, device = device, limit = limit, blocks = {}, finish = 0 }, Uploads)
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
  for _, block in ipairs(self.blocks) do
    block.bytes:free()
  end
  self.blocks, self.stream = {}, nil
end

---@private
---@param finish integer
function Uploads:fetch(finish)
  if math.min(finish, self.limit) > self.finish then
    local size = math.min(math.max(finish - self.finish, LEAST_BLOCK), self.limit - self.finish)
    local bytes = self.source:allocate(size, "u8", { device = self.device })
    local fault = core.upload_elements(self.source.file, self.finish, "u8", bytes)
    if fault then
      self.source:fail("%s", fault)
    end
    self.blocks[#self.blocks + 1], self.finish = { offset = self.finish, bytes = bytes }, self.finish + size
  end
end

---@param offset integer before which nothing more is needed
---@param finish integer
function Uploads:fetch_ahead(offset, finish)
  self:drop_before(offset)
  if self.device.kind == "gpu" and math.min(finish, self.limit) > self.finish then
    self.stream = self.stream or core.stream({ device = self.device })
    scope.run(self.stream, self.fetch, self, finish)
  end
end

---@param target cuda.Buffer gets the bytes from the offset on
---@param offset integer
function Uploads:copy_to(target, offset)
  if not self.blocks[1] or offset < self.blocks[1].offset or offset > self.finish then
    self:drop_before(math.maxinteger)
    self.finish = offset
  end
  self:drop_before(offset)
  self:fetch(offset + #target)
  for _, block in ipairs(self.blocks) do
    local first, last = math.max(block.offset, offset) + 1, math.min(block.offset + #block.bytes, offset + #target)
    if first <= last then
      target
        :slice({ first - offset, last - offset })
        :copy(block.bytes:slice({ first - block.offset, last - block.offset }))
    end
  end
end

---@param offset integer
---@return integer line the number of the one that has that byte
function Uploads:line_at(offset)
  local ends, step = 0, 1 << 24
  for first = 0, offset - 1, step do
    local bytes <close> = self.source:allocate(math.min(step + 1, offset + 1 - first), "u8", { device = self.device })
    self:copy_to(bytes, first)
    local own, following = bytes:slice({ 1, -2 }), bytes:slice({ 2, -1 })
    ends = ends + (own:eq(10) | own:eq(13) & following:ne(10)):sum()
  end
  return ends + 1
end

return Uploads
