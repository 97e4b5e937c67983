-- One call between ranks: the device whose queue carries it, its temporaries, and what the ranks must agree on.
--
-- For example, an allreduce of a strided view packs it into a temporary that the library can take. The ranks compare
-- its shape and dtype before any data moves, the routine is queued, and the result is copied back.
local Workspace = require("cuda.arrays.workspace")
local check = require("cuda.support.check")
local core = require("cuda.core")

---@class cuda.WorldCall: cuda.Workspace
---@field member cuda.Membership
---@field private mpi table
---@field private offered? string describes what is sent
---@field private expected? string what the other ranks must say of the call
local Call = setmetatable({ NO_RANK = -1, __close = Workspace.__close }, { __index = Workspace })
Call.__index = Call

---@param member cuda.Membership of more than one rank
---@param buffer? cuda.Buffer MPI carries those of CPU devices, and NCCL those of GPUs
---@return cuda.WorldCall
function Call.new(member, buffer)
  if member.has_left then
    check.fail("this rank has left the world, because the script has ended")
  end
  local device = buffer and buffer.device.kind == "gpu" and member.gpu or member.cpu
  local call = setmetatable(Workspace.open():use(device --[[@as cuda.Device]]), Call) --[[@as cuda.WorldCall]]
  call.member, call.mpi = member, member.mpi
  return call
end

---The buffer itself if a routine can take it, or else a temporary like it.
---@param buffer cuda.Buffer
---@param name? string the dtype that is wanted
---@return cuda.Buffer
function Call:room_for(buffer, name)
  name = name or buffer.dtype
  if buffer.contiguous and buffer.dtype == name and buffer.device == self.device and buffer.memory == "device" then
    return buffer
  end
  return self:temporary(buffer.shape, name)
end

---The same, with the buffer's values.
---@param buffer cuda.Buffer
---@param name? string
---@return cuda.Buffer
function Call:packed(buffer, name)
  local room = self:room_for(buffer, name)
  return rawequal(room, buffer) and buffer or room:copy(buffer)
end

---@param buffer cuda.Buffer
---@param room cuda.Buffer what room_for or packed gave for it
function Call.put_back(buffer, room)
  if not rawequal(room, buffer) then
    buffer:copy(room)
  end
end

---@return string
function Call:where()
  return self.device.kind == "gpu" and "on a GPU" or "on a CPU device"
end

---@param buffer cuda.Buffer
---@return string
function Call:describe(buffer)
  return ("%s %s %s"):format(buffer.dtype, buffer.shape, self:where())
end

---Runs `action` now, or before each launch of the graph that is recording.
---@param action fun()
local function before_the_work(action)
  local actions = core.launch_actions()
  if actions then
    actions[#actions + 1] = action
  else
    action()
  end
end

---The CPU device runs nothing until it is asked, and other ranks may be waiting for its messages.
function Call:start_messages()
  local turn = self.member.turns[self.member.cpu]
  if turn and not turn.freed then
    turn:ready()
  end
end

---Waits for all ranks, and gives each one's `detail`.
---@param doing string which must be the same for all
---@param detail? string
---@return string[]
function Call:agree(doing, detail)
  self:start_messages()
  local details = {}
  for number, message in ipairs(self.mpi.gather(string.pack("z", doing) .. (detail or ""))) do
    local theirs, after = string.unpack("z", message)
    if theirs ~= doing then
      check.fail(
        "the ranks disagree: rank %d calls %s, and rank %d calls %s",
        self.member.rank,
        doing,
        number - 1,
        theirs
      )
    end
    details[number] = message:sub(after)
  end
  return details
end

---With checks on, the script compares a call that would otherwise only be queued, so that an error has a line. The
---device compares it in any case, before it moves any data.
---@param doing string
---@param buffer cuda.Buffer
function Call:check_agreement(doing, buffer)
  doing = doing .. " of " .. self:describe(buffer)
  self.expected = doing
  before_the_work(function()
    if core.checks_are_on() then
      self:agree(doing)
    end
  end)
end

---The same for a message between two ranks.
---@param outgoing? cuda.Buffer
---@param to integer
---@param incoming? cuda.Buffer
---@param from integer
function Call:check_sides(outgoing, to, incoming, from)
  self.offered, self.expected = outgoing and self:describe(outgoing), incoming and self:describe(incoming)
  local offered, wanted = self.offered or "", self.expected or ""
  local DISAGREEMENT = "the ranks disagree: rank %d sends %s, and rank %d receives %s"
  before_the_work(function()
    if core.checks_are_on() then
      self:start_messages()
      local they_want, they_offer = self.mpi.compare_sides(offered, to, wanted, from)
      if they_want ~= offered then
        check.fail(DISAGREEMENT, self.member.rank, offered, to, they_want)
      elseif they_offer ~= wanted then
        check.fail(DISAGREEMENT, from, they_offer, self.member.rank, wanted)
      end
    end
  end)
end

---@private
---@param name string of a routine in src/backend/messages.h
---@param to integer
---@param from integer
---@param ... cuda.Buffer|integer
function Call:submit(name, to, from, ...)
  local device, turns, mpi = self.device, self.member.turns, self.mpi
  if not turns[device] or turns[device].freed then
    turns[device] = self:result(1, "u8")
  end
  local is_gpu, offered, expected = device.kind == "gpu", self.offered, self.expected
  self.offered, self.expected = nil, nil -- a call of several routines is compared once
  before_the_work(function()
    mpi.count(to, from)
    mpi.announce(is_gpu, offered, to, expected, from)
  end)
  if expected then
    core.run_routine(device, is_gpu and "agree" or mpi.routines.agree, turns[device], mpi.await_on_gpu)
  end
  core.run_routine(device, is_gpu and name or mpi.routines[name], turns[device], ...)
  if not is_gpu and not core.is_recording() then
    self:start_messages()
  end
end

---Queues a routine that all ranks take part in.
---@param name string
---@param ... cuda.Buffer|integer
function Call:with_all(name, ...)
  self:submit(name, Call.NO_RANK, Call.NO_RANK, ...)
end

---@param outgoing? cuda.Buffer packed, as is `incoming`
---@param to integer
---@param incoming? cuda.Buffer
---@param from integer
function Call:send_receive(outgoing, to, incoming, from)
  self:submit("send_receive", to, from, outgoing and outgoing:readonly() or 0, to, incoming or 0, from)
end

return Call
