-- Moves a buffer to or from a file a piece at a time, through two pinned buffers that take turns.
local core = require("cuda.core")

local PIECE_BYTES, MOST_PINNED_BYTES = 32 << 20, 64 << 20

---@class cuda.Pieces
---@field private slots cuda.Buffer[]
---@field private turn integer
local Pieces = {}
Pieces.__index = Pieces

---@return cuda.Pieces
function Pieces.new()
  return setmetatable({ slots = {}, turn = 1 }, Pieces)
end

---Where to keep a whole file's elements on the host. Pinning much memory takes longer than it saves.
---@param bytes number
---@return "pinned"|"pageable"
function Pieces.host_memory_for(bytes)
  return bytes <= MOST_PINNED_BYTES and "pinned" or "pageable"
end

---Calls `use` with each piece of the view in row-major order, and the bytes that it takes in the file.
---@param view cuda.Buffer
---@param dtype string what the file holds
---@param most_bytes integer
---@param use fun(piece: cuda.Buffer, bytes: integer)
function Pieces.cut(view, dtype, most_bytes, use)
  if view.size == 0 then
    return
  end
  local row_bytes = view.size // #view * core.dtype(dtype).size
  local rows = most_bytes // row_bytes
  for first = 1, #view, math.max(rows, 1) do
    if rows == 0 then
      Pieces.cut(view[first], dtype, most_bytes, use)
    else
      local piece = view:slice({ first, math.min(first + rows - 1, #view) })
      use(piece, #piece * row_bytes)
    end
  end
end

---Calls `use` with each piece, and a pinned buffer of its shape.
---@param view cuda.Buffer
---@param dtype string what the file holds
---@param use fun(piece: cuda.Buffer, pinned: cuda.Buffer)
function Pieces:each(view, dtype, use)
  Pieces.cut(view, dtype, PIECE_BYTES, function(piece, bytes)
    use(piece, self:next_slot(bytes, view.device):view(dtype):reshape(piece.shape))
  end)
end

---The slot whose turn it is.
---@param bytes integer
---@param device cuda.Device
---@return cuda.Buffer
function Pieces:next_slot(bytes, device)
  self.turn = 3 - self.turn
  local slot = self.slots[self.turn]
  if not slot or slot.freed or #slot < bytes or slot.device ~= device then
    local _ <close> = slot
    -- Pinning takes long, so there is room for later pieces that are a little larger.
    local room = math.max(bytes, math.min(bytes + bytes // 4, PIECE_BYTES))
    self.slots[self.turn] = core.empty(room, "u8", { device = device, memory = "pinned" })
  end
  return self.slots[self.turn]:slice({ 1, bytes })
end

function Pieces:free()
  for _, slot in pairs(self.slots) do
    slot:free()
  end
end

return Pieces
