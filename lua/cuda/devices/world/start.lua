-- Joins the job that a launcher started, and leaves it when the script ends.
local check = require("cuda.support.check")
local core = require("cuda.core")
local libraries = require("cuda.numerics.libraries")
local optional = require("cuda.support.optional")

---@class cuda.Membership
---@field rank integer
---@field size integer
---@field mpi? table none for a process that is alone
---@field cpu? cuda.Device whose queue carries MPI's messages
---@field gpu? cuda.Device whose queue carries NCCL's
---@field has_left? boolean
---@field turns table<cuda.Device, cuda.Buffer>

-- Open MPI's, MPICH's and Slurm's. To start MPI without a launcher is slow, and would need MPI.
local SIZE_VARIABLES = { "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS" }

---@return integer
local function launched_size()
  for _, name in ipairs(SIZE_VARIABLES) do
    local size = math.tointeger(tonumber(os.getenv(name) or ""))
    if size then
      return size
    end
  end
  return 1
end

---@param member cuda.Membership
local function leave(member)
  local mpi = member.mpi --[[@as table]]
  if member.has_left or not mpi.leave() then
    return
  end
  member.has_left = true
  for _, device in ipairs({ member.cpu, member.gpu }) do
    local finished, problem = pcall(device.synchronize, device)
    if not finished then
      mpi.end_job(tostring(problem))
    end
  end
end

---A rank that ends well first finishes its messages. One that has failed must not wait for them.
---@param member cuda.Membership
local function leave_at_exit(member)
  setmetatable(member, { __gc = leave })
  local exit = os.exit
  rawset(os, "exit", function(status, ...)
    if status ~= nil and status ~= true and status ~= 0 then
      exit(status)
    end
    leave(member)
    exit(status, ...)
  end)
end

---NCCL refuses two ranks on one GPU, unless it takes them for two hosts.
---@param mpi table
---@param rank integer
---@param uuids string[] of each rank's GPU
---@param is_one_host boolean
local function allow_shared_gpus(mpi, rank, uuids, is_one_host)
  local users = {}
  for _, uuid in ipairs(uuids) do
    users[uuid] = (users[uuid] or 0) + 1
    if users[uuid] > 1 and is_one_host then
      mpi.set_default("NCCL_NET", "Socket")
      mpi.set_default("NCCL_SOCKET_IFNAME", "lo")
    end
  end
  if users[uuids[rank + 1]] > 1 then
    mpi.set_default("NCCL_HOSTID", "lua-cuda-rank-" .. rank)
  end
end

---@param member cuda.Membership
---@param host_rank integer
---@param host_size integer
local function join_devices(member, host_rank, host_size)
  local mpi = member.mpi --[[@as table]]
  local current = core.device()
  local gpu = current.kind == "gpu" and core.device(host_rank % core.device_count()) or nil
  member.cpu = gpu and core.device("cpu") or current
  local uuids = mpi.gather(gpu and (gpu.uuid or "unknown") or "")
  for number, uuid in ipairs(uuids) do
    if (uuid == "") ~= (uuids[1] == "") then
      check.fail("only one of ranks 0 and %d has a GPU; give each one, or set LUA_CUDA_DEVICE=cpu for all", number - 1)
    end
  end
  if gpu then
    allow_shared_gpus(mpi, member.rank, uuids, host_size == member.size)
    libraries.open(gpu, "messages")
    local id = mpi.gather(member.rank == 0 and core.make_network_id(gpu) or "")[1]
    mpi.watch(core.join_network(gpu, id, member.rank, member.size))
    member.gpu = gpu
    core.set_device(gpu)
  end
end

local member ---@type cuda.Membership? kept here, so that it is finalized only when the state closes

---@return cuda.Membership
return function()
  local size = launched_size()
  if size <= 1 then
    return { rank = 0, size = 1, turns = {} }
  end
  if member then
    check.fail("cuda.world has failed before, and cannot be started again")
  end
  local mpi = optional("cuda.libmpi")
  local rank, found, host_rank, host_size = mpi.start()
  member = { rank = rank, size = found, mpi = mpi, turns = {} }
  leave_at_exit(member)
  if found ~= size then
    check.fail(
      "the launcher started %d processes, and MPI sees %d: use the mpirun of the MPI that lua-cuda was built with, "
        .. "or srun --mpi=pmix",
      size,
      found
    )
  end
  join_devices(member, host_rank, host_size)
  return member
end
