---@meta
-- Many GPUs. cuda.lua explains the form of this file.
-- luacheck: ignore 21 241

---@class cuda.Cuda
local cuda = {}

-- ## Many GPUs

---The processes of a job. All ranks must make matching calls, in the same order.
---```lua
---print(cuda.world())
---```
---@class cuda.World
---@field rank integer this process's number, from 0
---@field size integer how many there are
---@field device cuda.Device this rank's
local World = {}

---Joins the processes that `mpirun` or `srun` started, and makes a GPU of this host current. Without a launcher the
---world has one process. Later calls give the same world.
---```lua
---print(cuda.world().size)
---```
---@return cuda.World
function cuda.world() end

---Gives every rank the "sum" (the default), "prod", "min" or "max" over all ranks, or the buffer of rank `root`, by
---default 0. A buffer changes in place, in stream order. A number waits, and the total is returned.
---```lua
---local w = cuda.world()
---print(w:allreduce(cuda.ones(3)), w:allreduce(w.rank, "max"), w:broadcast(cuda.rand(2)))
---```
---@param value cuda.Buffer|number
---@param op? string
---@return any
function World:allreduce(value, op) end
---@param buffer cuda.Buffer
---@param root? integer
---@return cuda.Buffer
function World:broadcast(buffer, root) end

---Queues a message between two ranks, whose buffers have the same shape and dtype. A send may not end until it is
---received, so rings and halos use `send_receive`, where `false` skips a side.
---```lua
---local w = cuda.world()
---print(w:send_receive(cuda.ones(2), (w.rank + 1) % w.size, cuda.empty(2), (w.rank - 1) % w.size))
---```
---@param buffer cuda.Buffer
---@param rank integer
function World:send(buffer, rank) end
---@param buffer cuda.Buffer
---@param rank integer
---@return cuda.Buffer
function World:receive(buffer, rank) end
---@param buffer cuda.Buffer|false
---@param to integer|false
---@param into cuda.Buffer|false
---@param from integer|false
---@return cuda.Buffer|false
function World:send_receive(buffer, to, into, from) end

---`allgather` joins the ranks' buffers along axis 1, or their frames. `exchange` sends `list[k + 1]` to rank `k`, and
---gives what each rank sent here. Lengths may differ, so both wait for all ranks. So does `barrier`, and for their
---devices.
---```lua
---local w = cuda.world()
---print(w:allgather(cuda.full(2, w.rank)))
---w:barrier()
---```
---@param data cuda.Buffer|cuda.Frame
---@return any
function World:allgather(data) end
---@param list cuda.Buffer[]
---@return cuda.Buffer[]
function World:exchange(list) end
function World:barrier() end

---Moves each row of the ranks' frames to the rank of its key, and gives those that came here, in the ranks' order. Keys
---that a join would match meet on one rank, so a local join or group then finishes the job.
---```lua
---print(cuda.world():shuffle(cuda.frame({ { "city", cuda.from({ "Oslo", "Bern" }) } }), "city"))
---```
---@param t cuda.Frame
---@param names string|string[]
---@return cuda.Frame
function World:shuffle(t, names) end

---This rank's first and last of `count` positions. Shares follow the ranks' order, and differ by at most one.
---```lua
---print(cuda.world():share(1000))
---```
---@param count integer
---@return integer first
---@return integer last
function World:share(count) end
