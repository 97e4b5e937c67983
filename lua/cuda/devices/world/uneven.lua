-- The calls whose buffers differ in length between ranks. They first tell each other the shapes.
local uneven = {}

---In round k each rank sends k places up the ring and receives from k places down, so no rank waits in a chain.
---@param call cuda.WorldCall
---@param outgoing fun(rank: integer): cuda.Buffer
---@param incoming fun(rank: integer): cuda.Buffer
local function trade_in_rounds(call, outgoing, incoming)
  local rank, size = call.member.rank, call.member.size
  incoming(rank):copy(outgoing(rank))
  for round = 1, size - 1 do
    local to, from = (rank + round) % size, (rank - round) % size
    call:send_receive(outgoing(to), to, incoming(from), from)
  end
end

---@param call cuda.WorldCall
---@param result cuda.Buffer on the call's device
---@param device cuda.Device
---@return cuda.Buffer
local function deliver(call, result, device)
  if result.device == device then
    return result
  end
  return call:keep(result):clone({ device = device })
end

---@param call cuda.WorldCall
---@param buffer cuda.Buffer which is not a column
---@return cuda.Buffer
function uneven.allgather(call, buffer)
  local shape, starts, is_even = buffer.shape, { 0 }, true
  local doing = "allgather of " .. call:describe(buffer):gsub("{%d+", "{n")
  for number, packed in ipairs(call:agree(doing, string.pack("j", #buffer))) do
    local length = string.unpack("j", packed)
    starts[number + 1], is_even = starts[number] + length, is_even and length == #buffer
  end
  shape[1] = starts[#starts]
  local own, all = call:packed(buffer), call:result(shape, buffer.dtype)
  if is_even then
    call:with_all("allgather", all, own:readonly())
  else
    trade_in_rounds(call, function()
      return own
    end, function(rank)
      return starts[rank + 2] > starts[rank + 1] and all:slice({ starts[rank + 1] + 1, starts[rank + 2] })
        or call:temporary({ 0, table.unpack(shape, 2) }, all.dtype)
    end)
  end
  return deliver(call, all, buffer.device)
end

---@param call cuda.WorldCall
---@param list cuda.Buffer[] which are not columns
---@return cuda.Buffer[]
function uneven.exchange(call, list)
  local lines, received = {}, {}
  for number, buffer in ipairs(list) do
    lines[number] = ("%d %s %s"):format(number - 1, buffer.dtype, table.concat(buffer.shape, " "))
  end
  local doing = "exchange " .. call:where()
  for number, offers in ipairs(call:agree(doing, "\n" .. table.concat(lines, "\n"))) do
    local name, extents = offers:match("\n" .. call.member.rank .. " (%S+) ([^\n]*)")
    local shape = {}
    for extent in extents:gmatch("%d+") do
      shape[#shape + 1] = tonumber(extent)
    end
    received[number] = call:result(shape, name)
  end
  trade_in_rounds(call, function(rank)
    return call:packed(list[rank + 1])
  end, function(rank)
    return received[rank + 1]
  end)
  for number, buffer in ipairs(received) do
    received[number] = deliver(call, buffer, list[1].device)
  end
  return received
end

return uneven
