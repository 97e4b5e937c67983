-- The time of each call between two ranks of one host, on 256 floats of the CPU device. It shows our own overhead, and
-- says nothing of GPUs.
local measure = require("bench.measure")

local MPIRUN = "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 LUA_CUDA_DEVICE=cpu mpirun --bind-to none "
  .. "--oversubscribe --mca btl self,vader --mca oob_tcp_if_include lo -n 2 %s bench/ranks.lua %s </dev/null"

local rows = {}
for name in ("allreduce,broadcast,send and receive,send_receive,allgather,exchange,barrier,share"):gmatch("[^,]+") do
  local row = { group = "world", name = name, unit = "µs", on_cpu = true }
  function row.run()
    local pipe = assert(io.popen(MPIRUN:format(measure.quote(arg[-1]), measure.quote(name))))
    local microseconds = pipe:read("n")
    assert(pipe:close(), "the ranks failed")
    return { ours = microseconds }
  end
  rows[#rows + 1] = row
end
return rows
