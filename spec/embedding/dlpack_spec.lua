local cuda = require("cuda")
local dlpack = require("spec.native.dlpack")
local host = require("spec.native.host")
local support = require("spec.support")

local fails, holds = support.fails, support.holds

local function exported(buffer)
  local tensor = buffer:dlpack()
  local fields = dlpack.describe(tensor)
  dlpack.delete(tensor)
  return fields
end

local function used()
  collectgarbage()
  cuda.synchronize()
  return cuda.device():memory_info().used
end

support.each_device("b:dlpack", function(kind)
  it("describes any view, without a copy", function()
    local view = support.counting({ 4, 6 }, "i16"):slice({ 2, 4 }, { 1, 6, 2 }):flip(1):transpose()
    local expected = { major = 1, flags = 0, data = view.ptr, device = kind == "gpu" and 2 or 1 }
    expected.code, expected.bits, expected.lanes, expected.shape, expected.strides = 0, 16, 1, { 3, 3 }, { 2, -6 }
    assert.same(expected, exported(view))
    local pixels = exported(cuda.zeros({ 2, 5 }, "u8x3", { pitched = true }))
    assert.same({ { 2, 5, 3 }, { 512, 3, 1 }, 1 }, { pixels.shape, pixels.strides, pixels.lanes })
    assert.same({ 1, 1 }, { exported(view:readonly()).flags, exported(view[1]:broadcast({ 2, 3 })).flags })
    assert.equal(0, exported(cuda.zeros({ 0, 3 })).data)
    assert.equal(kind == "gpu" and 3 or 1, exported(cuda.zeros(1, { memory = "pinned" })).device)
    assert.equal(1, exported(cuda.zeros(1, { memory = "pageable" })).device)
  end)

  it("gives each dtype its code, and takes it back", function()
    local codes = { i = 0, u = 1, f = 2, bf = 4, c = 5, bool = 6 }
    for _, name in ipairs({ "c64", "c128", table.unpack(support.SCALARS) }) do
      local buffer = cuda.ones(3, name)
      local fields, back = exported(buffer), cuda.from_dlpack(buffer:dlpack())
      assert.same({ codes[name:match("%a+")], tonumber(name:match("%d+") or 8) }, { fields.code, fields.bits })
      assert.same({ name, buffer:bytes(), buffer.ptr }, { back.dtype, back:bytes(), back.ptr })
    end
  end)

  it("waits for the work on memory that the host can read", function()
    local pinned = cuda.zeros(2, "u8", { memory = "pinned" })
    support.delay(cuda.current_stream())
    local tensor = pinned:copy(cuda.full(2, 65, "u8")):dlpack()
    assert.equal("AA", dlpack.read(tensor, 2))
    dlpack.delete(tensor)
  end)

  it("orders the other side's stream after every stream of ours", function()
    local ours, theirs, x = cuda.stream(), cuda.stream(), cuda.zeros(1000)
    support.delay(ours)
    x:fill(7, { stream = ours })
    local tensor = x:dlpack({ stream = theirs.handle })
    holds({ 7 }, theirs:with(x.clone, cuda.wrap(dlpack.describe(tensor).data, 1, "f32")))
    dlpack.delete(tensor)
  end)

  it("keeps the memory until the deleter runs, through a free and a reset", function()
    local before, x = used(), cuda.full(1 << 20, 3, "u8")
    local tensor = x:slice({ 5, 6 }):dlpack()
    x:free()
    assert.equal(before + (1 << 20), used())
    cuda.device():reset()
    cuda.zeros(1 << 20, "u8"):synchronize()
    local back = cuda.from_dlpack(tensor)
    holds({ 3, 3 }, back)
    back:free()
    assert.equal(0, used())
  end)

  it("keeps it after the Lua state has closed", function()
    local code = "require('spec.native.dlpack').hold(require('cuda').arange(1, 3, { device = %q }):dlpack())"
    host.run_states(code:format(kind), 1)
    cuda.zeros(3):synchronize()
    local tensor = dlpack.hold()
    local data = dlpack.describe(tensor).data
    holds({ 1, 2, 3 }, cuda.wrap(data, 3, "f32"))
    dlpack.delete(tensor)
  end)

  it("shares a result of cuda.fuse, and refuses a graph and a wrong stream", function()
    local x = cuda.ones(2)
    holds(
      { 3, 3 },
      cuda.from_dlpack(cuda.fuse(function()
        return (x + 2):dlpack()
      end)())
    )
    fails("cuda.graph", cuda.graph, function()
      x:dlpack()
    end)
    fails("must be a CUstream, 1 for the legacy stream", x.dlpack, x, { stream = -2 })
    fails("the other side's stream must be", x.dlpack, x, { stream = cuda.stream() })
  end)
end)

support.each_device("cuda.from_dlpack", function(kind)
  local function imported(fields)
    local buffer <close> = cuda.from_dlpack(dlpack.make(fields))
    return buffer:totable()
  end

  it("takes strides, offsets, lanes and a lone number", function()
    assert.same({ { 1, 2, 3 }, { 4, 5, 6 } }, imported({ shape = { 2, 3 } }))
    assert.same({ { 7, 9 }, { 4, 6 } }, imported({ shape = { 2, 2 }, strides = { -3, 2 }, offset = 24 }))
    assert.same({ { 1, 2, 3 }, { 7, 8, 9 } }, imported({ shape = { 2 }, strides = { 2 }, lanes = 3 }))
    assert.same({ 2 }, imported({ offset = 4 }))
    assert.same({}, imported({ shape = { 0 }, data = 0 }))
  end)

  it("puts host memory on the CPU device, and keeps read-only so", function()
    for _, fields in ipairs({ { shape = { 2 }, flags = 1 }, { shape = { 2 }, strides = { 0 } } }) do
      local buffer <close> = cuda.from_dlpack(dlpack.make(fields))
      assert.equal("cpu", buffer.device.kind)
      fails("read-only", buffer.fill, buffer, 0)
    end
    local pinned <close> = cuda.from_dlpack(cuda.ones(2, { memory = "pinned" }):dlpack())
    assert.same({ kind, kind == "gpu" and "pinned" or "device" }, { pinned.device.kind, pinned.memory })
  end)

  it("calls the deleter once, after the last use", function()
    dlpack.deletions()
    local tensor = dlpack.make({ shape = { 2 } })
    local buffer = cuda.from_dlpack(tensor)
    local again = buffer:fill(0.5):dlpack({ stream = -1 })
    buffer:fill(2):free()
    assert.equal(0, dlpack.deletions())
    dlpack.delete(again)
    cuda.device("cpu"):synchronize()
    assert.same({ 1, string.pack("ff", 2, 2) }, { dlpack.deletions(), dlpack.read(tensor, 8) })
  end)

  it("takes the address as an integer", function()
    local address = tonumber(("%p"):format(dlpack.make({ shape = { 2 } })))
    local buffer <close> = cuda.from_dlpack(address)
    holds({ 1, 2 }, buffer)
  end)

  it("leaves a tensor that it refuses to the caller", function()
    dlpack.deletions()
    for message, fields in pairs({
      ["its version reads 2"] = { major = 2 },
      ["code 2, 8 bits"] = { bits = 8 },
      ["device type 13"] = { device = 13 },
      ["there is no gpu:99"] = { device = 2, id = 99 },
      ["9 axes, and the limit is 8"] = { shape = { 1, 1, 1, 1, 1, 1, 1, 1, 1 } },
      ["negative extent"] = { shape = { -1 } },
      ["null pointer"] = { data = 0 },
      ["aligned to 4 bytes"] = { offset = 1 },
      ["too large"] = { shape = { 2 }, strides = { math.maxinteger } },
    }) do
      fails(message, cuda.from_dlpack, dlpack.make(fields))
    end
    fails("the address of a DLManagedTensorVersioned, not 0", cuda.from_dlpack, 0)
    collectgarbage()
    assert.equal(0, dlpack.deletions())
  end)
end)

describe("on the stand-in driver, DLPack", function()
  support.with_stand_in("orders both ways, and reuses no memory that the other side may be writing", function()
    local code = [[
      local dlpack = require("spec.native.dlpack")
      local theirs, x = cuda.stream(), cuda.zeros(4, "u8")
      local function their_view(address) return cuda.wrap(address, 4, "u8") end
      local alias = their_view(x.ptr)
      local tensor = x:fill(1):dlpack({ stream = theirs.handle })
      local seen = theirs:with(alias.clone, alias)
      io.write(seen[1], " ")
      alias:fill(2, { stream = theirs })
      local y = cuda.from_dlpack(tensor, { stream = theirs.handle })
      io.write(y[1], " ")
      alias:fill(3, { stream = theirs })
      y:free() x:free()
      local reused = cuda.zeros(4, "u8"):synchronize()
      theirs:synchronize()
      io.write(reused[1])]]
    support.prints("1 2 0", support.run_on_stand_in("H100", code))
  end)
end)

describe("in one process with Python, DLPack", function()
  local can_host = _VERSION == "Lua 5.4" and not os.getenv("ASAN_OPTIONS")
  local numpy = can_host and support.python("numpy; numpy.from_dlpack(numpy.ones(1), copy=False)")
  local peers = can_host
    and support.has_gpu
    and support.python("importlib.util as u; assert u.find_spec('cupy') and u.find_spec('torch')")
  local with_numpy, with_peers = numpy and it or pending, peers and it or pending

  with_numpy("shares arrays with NumPy, as the example does", function()
    assert.matches("correct\n$", (support.shell(numpy .. " -B examples/python_host.py")))
  end)

  for _, peer in ipairs({ "torch", "cupy" }) do
    with_peers("shares memory with " .. peer .. ", in stream order #gpu", function()
      local command = "LUA_CUDA_DEVICE=gpu PYTHONPATH=examples %s -B spec/embedding/peers.py %s"
      support.prints("agreed\n", support.shell(command:format(peers, peer)))
    end)
  end
end)
