-- Collects the values of a text file's pieces, and joins them into columns. Columns whose elements have one size share
-- a block, and all text shares a set of strings, so a piece costs the same few launches however wide it is.
local Labels = require("cuda.tables.labels")
local StringSet = require("cuda.tables.string_set")
local core = require("cuda.core")

---@class cuda.CsvBatch
---@field shared table<integer|"text", cuda.Buffer> the blocks that columns view, which outlive the batch
---@field private work cuda.Workspace
---@field private source cuda.Input
---@field private memory? string where the columns are to be
---@field private heights table<integer|"text", integer> how many columns each block has
---@field private parts table<integer|"text", cuda.Buffer[]> each piece's blocks
---@field private set? cuda.StringSet
---@field private labels? cuda.TextLabels[]
local Batch = {}
Batch.__index = Batch

-- More columns than this are views of their block, since a buffer for each would take longer than the parsing.
local MOST_OWNING = 1024
local STORED_AS = { "u8", "u16", [4] = "u32", [8] = "u64", text = "i64" }

---@param work cuda.Workspace
---@param source cuda.Input
---@param memory? string
---@param heights table<integer|"text", integer>
---@return cuda.CsvBatch
function Batch.new(work, source, memory, heights)
  local self = { work = work, source = source, memory = memory, heights = heights, parts = {}, shared = {} }
  self.set = heights.text and StringSet.new(work, heights.text)
  for block in pairs(heights) do
    self.parts[block] = {}
  end
  return setmetatable(self, Batch)
end

function Batch:free()
  local _ <close> = self.set
  for block, parts in pairs(self.parts) do
    for _, part in ipairs(self.shared[block] and {} or parts) do
      part:free()
    end
  end
end

---Has `fill` write the blocks for some more rows.
---@param work cuda.Workspace of the piece
---@param piece cuda.CsvPiece
---@param fill fun(blocks: table<integer|"text", cuda.Buffer>)
function Batch:add(work, piece, fill)
  local blocks, place = {}, { device = work.device }
  for block, height in pairs(self.heights) do
    blocks[block] = self.source:allocate({ height, piece.rows }, STORED_AS[block], place)
    if block == "text" or self.memory then
      work:keep(blocks[block])
    else
      table.insert(self.parts[block], blocks[block])
    end
  end
  fill(blocks)
  for block, buffer in pairs(blocks) do
    if block == "text" then
      table.insert(self.parts.text, self.set:add({ bytes = piece.bytes, spans = buffer }, #piece.bytes))
    elseif self.memory then
      table.insert(self.parts[block], buffer:to(self.memory))
    end
  end
end

---Sorts the labels, and makes each block one buffer.
function Batch:join()
  if self.set then
    self.labels = Labels.of_set(self.set)
    for _, numbers in ipairs(self.parts.text) do
      self.set:renumber(numbers)
    end
    self.set:free()
  end
  for block, parts in pairs(self.parts) do
    if #parts > 1 then
      self.parts[block] = { core.concat(parts, 2) }
      for _, part in ipairs(parts) do
        part:free()
      end
    end
  end
end

---@param type cuda.CsvType
---@param slot integer from 1
---@param rows integer
---@return cuda.Buffer values with no column type: a new buffer, or a view of a shared block
---@return cuda.TextLabels? labels
function Batch:column(type, slot, rows)
  local labels = type.block == "text" and self.labels[slot] or nil
  if rows > 0 and self.heights[type.block] > MOST_OWNING and (labels == nil or not self.memory) then
    self.shared[type.block] = self.parts[type.block][1]
    return self.shared[type.block][slot]:view(type.dtype), labels
  end
  local column = self.source:allocate(rows, type.dtype, { device = self.work.device, memory = self.memory })
  if rows > 0 then
    column:copy(self.parts[type.block][1][slot]:view(type.dtype))
  end
  return column, labels
end

return Batch
