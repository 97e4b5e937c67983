local cuda = require("cuda")
local support = require("spec.support")
local with_libraries = require("spec.support.libraries")

local fails, holds = support.fails, support.holds

local has_mpi = package.searchpath("cuda.libmpi", package.cpath) and select(2, support.shell("command -v mpirun")) == 0
local has_nccl = support.has_gpu and pcall(require("cuda.numerics.libraries").open, cuda.device("gpu"), "messages")
local python = support.python("numpy")

-- Shared memory and loopback only. MPI's own leaks are not ours to mend.
local MPIRUN = [[OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1 \
  OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo \
  OMPI_MCA_btl_vader_single_copy_mechanism=none OMPI_MCA_odls_base_sigkill_timeout=0 NCCL_SOCKET_IFNAME=lo \
  ASAN_OPTIONS=detect_leaks=0 LUA_CUDA_DEVICE=%s timeout 120 mpirun -n %d $LUA %s </dev/null]]

support.each_device("a world of one process", function(kind)
  it("needs no MPI, and passes what the ranks are asked", function()
    local folder <close> = support.folder()
    local command = "LUA_CUDA_DEVICE=%s $LUA -e 'package.preload[\"cuda.libmpi\"] = error' %s %s"
    support.prints("1 agreed\n", support.shell(command:format(kind, "spec/devices/world_ranks.lua", folder / "x.npy")))
    local world = cuda.world()
    assert.same({ "world", ("world: rank 0 of 1, on %s:0"):format(kind) }, { cuda.type(world), tostring(world) })
    assert.equal(world, cuda.world())
  end)

  it("refuses what would fail among several", function()
    local world, x = cuda.world(), cuda.ones(2)
    fails("a rank from 0 to 0, not 1", world.broadcast, world, x, 1)
    fails("unknown operation 'mean'", world.allreduce, world, x, "mean")
    fails("read-only", world.allreduce, world, x:readonly())
    fails("no order", world.allreduce, world, cuda.ones(1, "c64"), "max")
    fails("can send to itself only", world.send, world, x, 0)
    fails("sends itself f32 {2}, and receives f32 {3}", world.send_receive, world, x, 0, cuda.ones(3), 0)
    fails("a list of 1 buffers", world.exchange, world, { x, x })
    fails("text cannot", world.allgather, world, cuda.frame({ { "s", cuda.ones(1, "i32"), labels = { "a" } } }).s)
    fails("part must be a world", cuda.chunks, "x.npy", { part = 1 })
    holds({ 1, 1 }, x)
  end)
end)

describe("under a launcher, cuda.world", function()
  it("says how to get MPI", function()
    local code = "package.preload['cuda.libmpi'] = error cuda.world()"
    assert.matches("needs MPI: install it %(libopenmpi%-dev", (support.run("cpu", code, "PMI_SIZE=2")))
  end)
end)

support.each_device("a world of several ranks", function(kind)
  local it = has_mpi and (kind == "cpu" or has_nccl) and it or pending

  local function run(ranks, arguments)
    return support.shell(MPIRUN:format(kind, ranks, arguments))
  end

  for _, ranks in ipairs(kind == "gpu" and { 3 } or { 1, 2, 3, 4 }) do
    it(("gives Lua's values on %d ranks, with checks off and on #faults"):format(ranks), function()
      local folder <close> = support.folder()
      support.prints(ranks .. " agreed\n", run(ranks, "bin/lua-cuda spec/devices/world_ranks.lua " .. folder / "x.npy"))
    end)
  end

  local it_has_numpy = python and it or pending
  it_has_numpy("gives NumPy's values on 3 ranks, for every dtype #faults", function()
    local folder <close> = support.folder()
    support.prints("", support.shell(("%s -B spec/numpy/oracle.py %s 1 3"):format(python, folder / "trials")))
    local code = [[local world = cuda.world()
      local trials = require("spec.numpy.trials")
      for number, trial in ipairs(trials.read(%q)) do
        local problem = (number - 1) %% 3 == world.rank and trials.check(trial)
        io.write(problem and problem .. "\n" or "")
      end
      io.write("done\n")]]
    support.prints(("done\n"):rep(3), run(3, "bin/lua-cuda -e " .. support.quote(code:format(folder / "trials"))))
  end)

  with_libraries(kind, it)("finds the same centres in kmeans.lua as one process does #faults", function()
    local folder <close> = support.folder()
    local homes = { { 0, 0 }, { 20, 0 }, { 0, 20 } }
    local points = cuda.from(homes):take(cuda.arange(0, 30000, "i64") % 3 + 1, 1)
      + cuda.randn({ 30001, 2 }, { seed = 1 })
    cuda.save(folder / "in.npy", points)
    local expected, counts = { { 0, 0 }, { 0, 0 }, { 0, 0 } }, { 10001, 10000, 10000 }
    for i, point in ipairs(points:totable()) do
      local cluster = (i - 1) % 3 + 1
      for axis = 1, 2 do
        expected[cluster][axis] = expected[cluster][axis] + point[axis] / counts[cluster]
      end
    end
    for _, ranks in ipairs({ 1, 3 }) do
      local out = folder / (ranks .. ".npy")
      local printed, status = run(ranks, ("bin/lua-cuda examples/kmeans.lua %s 3 %s"):format(folder / "in.npy", out))
      assert.equal(0, status, printed)
      assert.is_true((cuda.load(out) - cuda.from(expected)):abs():max() < 1e-5)
    end
  end)

  -- Rank 1 runs the first code, and the others the second.
  local function job(program, odd_one, others)
    local code = "local w, x = cuda.world(), cuda.ones(1 << 18) if w.rank == 1 then %s else %s end"
    return run(3, ("%s -e %s"):format(program, support.quote(code:format(odd_one, others))))
  end

  local COMMAND, PLAIN, WAIT = "bin/lua-cuda", "-l cuda", "print(w:allreduce(x)[1])"
  for _, case in ipairs({
    { "fails", COMMAND, "error('no such file')", WAIT, "no such file.*rank 1 of 3 ends the job" },
    {
      "fails in plain Lua with work queued",
      PLAIN,
      "w:receive(x, 0) w:receive(x, 0) error('oops')",
      "if w.rank == 0 then w:send(x, 1) end w:barrier()",
      "oops",
    },
    { "ends early", COMMAND, "", WAIT, "rank 1 has ended without a call that all ranks must make" },
    { "ends without sending", PLAIN, "os.exit(0)", "print(w:receive(x, 1)[1])", "rank 1 has ended without sending" },
    { "ends without receiving", PLAIN, "", "w:send(x, 1)", "rank 1 has ended without receiving" },
    {
      "launches a graph less often",
      COMMAND,
      "cuda.graph(function() w:allreduce(x) end):launch()",
      "cuda.graph(function() w:allreduce(x) end):launch():launch()",
      "rank 1 has ended without a call",
    },
    {
      "has another shape, with checks on",
      COMMAND .. " --check",
      "w:allreduce(cuda.ones(3))",
      WAIT,
      ":1: the ranks disagree: rank %d calls allreduce %(sum%) of f32 {%d+}.*rank %d calls allreduce",
    },
    {
      "sends another dtype, with checks on",
      COMMAND .. " --check",
      "w:send(x:view('i32'), 0)",
      "if w.rank == 0 then w:receive(x, 1) end",
      "rank 1 sends i32 {262144} on a .*, and rank 0 receives f32 {262144}",
    },
    { "makes another call that waits", COMMAND, "w:barrier()", "w:allgather(x)", "the ranks disagree: .*barrier" },
  }) do
    it("ends the job when a rank " .. case[1] .. " #faults", function()
      local printed, status = job(case[2], case[3], case[4])
      assert.matches(case[5], printed)
      assert.equal(1, status)
    end)
  end

  local RECEIVE = "if w.rank == 0 then w:receive(x, 1) else w:barrier() end"
  local READ = "print('read', x[1]) io.stdout:flush()"
  for title, calls in pairs({
    ["reduces another dtype"] = { "w:allreduce(x:view('i32'))", "w:allreduce(x)" },
    ["reduces by another operation, in a graph"] = {
      "cuda.graph(function() w:allreduce(x, 'prod') end):launch()",
      "w:allreduce(x)",
    },
    ["broadcasts from another root"] = { "w:broadcast(x, 2)", "w:broadcast(x, 1)" },
    ["sends less"] = { "w:send(cuda.ones(3), 0) w:barrier()", RECEIVE },
    ["sends more"] = { "w:send(cuda.ones(1 << 19), 0) w:barrier()", RECEIVE },
  }) do
    it(("ends the job before a result is read when a rank %s, with checks off #faults"):format(title), function()
      local printed, status = job(COMMAND, calls[1] .. READ, calls[2] .. " " .. READ)
      assert.matches("the ranks disagree: rank %d .*; to find the line", printed)
      assert.same({ 1 }, { status, printed:match("read\t") })
    end)
  end

  it("finishes the messages of a rank that exits at once #faults", function()
    local receive = "if w.rank == 0 then os.execute('sleep 0.2') print(w:receive(x, 1):sum()) end"
    support.prints("524288.0\n", job(PLAIN, "w:send(x * 2, 0) os.exit(0)", receive))
  end)
end)
