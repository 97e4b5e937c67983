-- What each rank runs for groups/world.lua. Rank 0 prints the microseconds for each call that the argument names.
local cuda = require("cuda")
local measure = require("bench.measure")

local world = cuda.world()
local other, x, y = 1 - world.rank, cuda.full(256, world.rank + 1), cuda.zeros(256)

-- Each gives a buffer, and the total that it must have.
local WORK = {
  allreduce = function()
    return world:allreduce(y:copy(x)), 3 * 256
  end,
  broadcast = function()
    return world:broadcast(y:copy(x), 1), 2 * 256
  end,
  ["send and receive"] = function()
    if world.rank == 1 then
      world:send(x, 0)
      return x, 2 * 256
    end
    return world:receive(y, 1), 2 * 256
  end,
  send_receive = function()
    return world:send_receive(x, other, y, other), (other + 1) * 256
  end,
  allgather = function()
    return world:allgather(x), 3 * 256
  end,
  exchange = function()
    return world:exchange({ x, x })[other + 1], (other + 1) * 256
  end,
  barrier = function()
    world:barrier()
    return y, 0
  end,
  share = function()
    local first, last = world:share(#x)
    return x:slice({ first, last }), (world.rank + 1) * 128
  end,
}

local work = WORK[...]
local median = measure.medians(7, function()
  world:barrier()
  local start, result, total = measure.clock(), nil, nil
  for _ = 1, measure.CALLS do
    result, total = work()
  end
  cuda.synchronize()
  local microseconds = (measure.clock() - start) * 1e3 / measure.CALLS
  assert(result:sum() == total, "the result is wrong")
  return microseconds
end)
if world.rank == 0 then
  print(median)
end
