-- The world's methods: what they take, and what they do in a process that is alone.
local Call = require("cuda.devices.world.call")
local allreduce = require("cuda.devices.world.allreduce")
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local tables = require("cuda.devices.world.tables")
local text = require("cuda.support.text")
local uneven = require("cuda.devices.world.uneven")

local World = class.methods("world")
local NO_RANK = Call.NO_RANK

---@param world any
---@return cuda.Membership
local function member_of(world)
  return core.state_of_object(world, "world")
end

class.compute("world", { "rank", "size", "device" }, function(world, field)
  local member = member_of(world)
  if field == "device" then
    return member.gpu or member.cpu or core.device()
  end
  return member[field]
end)

class.extend("world", {
  __tostring = function(world)
    return ("world: rank %d of %d, on %s"):format(world.rank, world.size, text.label(world.device))
  end,
})

---@param buffer any
---@param what string
---@param is_written? boolean
---@return cuda.Buffer plain its numbers, without a column type
local function admit(buffer, what, is_written)
  if columns.labels_of(check.type(buffer, what, "buffer")) then
    check.fail("text cannot go between ranks, whose labels may differ; send numbers that all ranks read alike")
  elseif is_written then
    core.check_writable(buffer)
  end
  core.check_convertible(buffer)
  return columns.as(buffer)
end

---@param member cuda.Membership
---@param value any
---@param what string
---@return integer
local function check_rank(member, value, what)
  local rank = check.integer(value, what)
  if rank < 0 or rank >= member.size then
    check.expected(value, what, ("a rank from 0 to %d"):format(member.size - 1))
  end
  return rank
end

---@param value cuda.Buffer|number
---@param operation? string
---@return cuda.Buffer|number
function World:allreduce(value, operation)
  local member = member_of(self)
  operation = check.choice(operation == nil and "sum" or operation, "operation", allreduce.OPERATIONS)
  if type(check.type(value, "what is reduced", "buffer", "number")) == "number" then
    core.check_not_recording("wait for results")
    local call <close> = member.mpi and Call.new(member)
    return call and allreduce.number(call, value --[[@as number]], operation) or value
  end
  local buffer = admit(value, "what is reduced", true)
  if dtype.is_complex(buffer.dtype) and (operation == "min" or operation == "max") then
    check.fail("complex numbers have no order, so allreduce cannot take their %s", operation)
  elseif member.mpi then
    local call <close> = Call.new(member, buffer)
    call:check_agreement(("allreduce (%s)"):format(operation), buffer)
    allreduce.buffer(call, buffer, operation)
  end
  return value
end

---@param given cuda.Buffer
---@param root? integer
---@return cuda.Buffer
function World:broadcast(given, root)
  local member = member_of(self)
  root = check_rank(member, root == nil and 0 or root, "the root")
  local buffer = admit(given, "what is broadcast", member.rank ~= root)
  if member.mpi then
    local call <close> = Call.new(member, buffer)
    call:check_agreement(("broadcast from rank %d"):format(root), buffer)
    if member.rank == root then
      call:with_all("broadcast", call:packed(buffer):readonly(), root)
    else
      local room = call:room_for(buffer)
      call:with_all("broadcast", room, root)
      Call.put_back(buffer, room)
    end
  end
  return given
end

---@param a cuda.Buffer contiguous, as is `b`
---@param b cuda.Buffer
---@return boolean
local function overlap(a, b)
  return core.address(a) < core.address(b) + b.nbytes and core.address(b) < core.address(a) + a.nbytes
end

---@param member cuda.Membership
---@param outgoing? cuda.Buffer
---@param to integer
---@param incoming? cuda.Buffer
---@param from integer
local function trade(member, outgoing, to, incoming, from)
  if outgoing and incoming and outgoing.device.kind ~= incoming.device.kind then
    check.fail(
      "what is sent is on %s, and what is received on %s; move one with :to",
      text.label(outgoing.device),
      text.label(incoming.device)
    )
  end
  local call <close> = Call.new(member, outgoing or incoming)
  call:check_sides(outgoing, to, incoming, from)
  local packed, room = outgoing and call:packed(outgoing), incoming and call:room_for(incoming)
  if packed and room and overlap(packed, room) then
    room = call:temporary(room.shape, room.dtype)
  end
  call:send_receive(packed, to, room, from)
  if incoming and room then
    Call.put_back(incoming, room)
  end
end

---@param member cuda.Membership
---@param outgoing? cuda.Buffer
---@param to integer
---@param incoming? cuda.Buffer
---@param from integer
local function send_receive(member, outgoing, to, incoming, from)
  if (to == member.rank) ~= (from == member.rank) then
    check.fail("rank %d can send to itself only in a send_receive that also receives from itself", member.rank)
  elseif to ~= member.rank then
    trade(member, outgoing, to, incoming, from)
  elseif outgoing and incoming then
    if outgoing.shape ~= incoming.shape or outgoing.dtype ~= incoming.dtype then
      check.fail(
        "rank %d sends itself %s %s, and receives %s %s",
        to,
        outgoing.dtype,
        outgoing.shape,
        incoming.dtype,
        incoming.shape
      )
    end
    incoming:copy(outgoing)
  end
end

---@param buffer cuda.Buffer
---@param rank integer
function World:send(buffer, rank)
  local member = member_of(self)
  send_receive(member, admit(buffer, "what is sent"), check_rank(member, rank, "the receiver's rank"), nil, NO_RANK)
end

---@param buffer cuda.Buffer
---@param rank integer
---@return cuda.Buffer
function World:receive(buffer, rank)
  local member = member_of(self)
  send_receive(
    member,
    nil,
    NO_RANK,
    admit(buffer, "what is received", true),
    check_rank(member, rank, "the sender's rank")
  )
  return buffer
end

---@param buffer cuda.Buffer|false
---@param to integer|false
---@param into cuda.Buffer|false
---@param from integer|false
---@return cuda.Buffer|false into
function World:send_receive(buffer, to, into, from)
  local member = member_of(self)
  local outgoing, receiver, incoming, sender = nil, NO_RANK, nil, NO_RANK
  if buffer ~= false and to ~= false then
    outgoing, receiver = admit(buffer, "what is sent"), check_rank(member, to, "the receiver's rank")
  end
  if into ~= false and from ~= false then
    incoming, sender = admit(into, "what is received", true), check_rank(member, from, "the sender's rank")
  end
  if outgoing or incoming then
    send_receive(member, outgoing, receiver, incoming, sender)
  end
  return into
end

---@param result cuda.Buffer
---@param given cuda.Buffer
---@return cuda.Buffer
local function with_type_of(result, given)
  return given.time and given.dtype == result.dtype and core.make_column(result, columns.TIME) or result
end

---@param frame cuda.Frame
---@param names string|string[]
---@return cuda.Frame
function World:shuffle(frame, names)
  member_of(self)
  return tables.shuffle(self, frame, names)
end

---@param given any
---@return any
function World:allgather(given)
  local member = member_of(self)
  if core.type(given) == "frame" then
    return tables.allgather(self, given)
  end
  local buffer = admit(given, "what is gathered")
  core.check_not_recording("wait for results")
  if not member.mpi then
    return given:clone({ memory = "device" })
  end
  local call <close> = Call.new(member, buffer)
  return with_type_of(uneven.allgather(call, buffer), given)
end

---@param given cuda.Buffer[]
---@return cuda.Buffer[]
function World:exchange(given)
  local member, plain = member_of(self), {}
  if #check.type(given, "what is exchanged", "table") ~= member.size then
    check.fail("exchange needs a list of %d buffers, one for each rank, not %s", member.size, #given)
  end
  local list = check.list(given, "buffers", member.size, function(buffer, number)
    plain[number] = admit(buffer, "each entry")
    return buffer
  end)
  core.check_not_recording("wait for results")
  if not member.mpi then
    return { list[1]:clone({ memory = "device" }) }
  end
  local call <close> = Call.new(member, plain[1])
  local received = uneven.exchange(call, plain)
  for number, buffer in ipairs(received) do
    received[number] = with_type_of(buffer, list[number])
  end
  return received
end

function World:barrier()
  local member = member_of(self)
  core.check_not_recording("wait for results")
  local call <close> = member.mpi and Call.new(member)
  if call then
    call:start_messages()
  end
  self.device:synchronize()
  if call then
    call:agree("barrier")
  end
end

---@param count integer
---@return integer first
---@return integer last
function World:share(count)
  local member = member_of(self)
  count = check.at_least(count, "what is shared", 0)
  local least, longer = count // member.size, count % member.size
  local before = least * member.rank + math.min(member.rank, longer)
  return before + 1, before + least + (member.rank < longer and 1 or 0)
end
