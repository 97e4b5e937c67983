-- The interpreter turns Ctrl-C into a hook that raises an error at the next instruction, call or return.
local cuda = require("cuda")
local support = require("spec.support")

-- Interrupts `f` at each of those points in turn, and calls `check` after each. Gives how many there were.
local function interrupt_everywhere(f, check)
  for point = 1, math.maxinteger do
    local left, armed = point, false
    local finished, problem = pcall(function()
      debug.sethook(function()
        left = left - (armed and 1 or 0)
        if left == 0 then
          debug.sethook()
          error("interrupted!", 0)
        end
      end, "cr", 1)
      armed = true
      f()
      armed = false
    end)
    debug.sethook()
    if left > 0 then
      assert(finished, problem)
      return point
    end
    assert(problem == "interrupted!", ("the interrupt at point %d became %s"):format(point, problem))
    check()
  end
end

support.each_device("an interrupt", function()
  it("arrives, and leaves the stream and the device as they were", function()
    local stream, other, usual, device = cuda.stream(), cuda.device("cpu:1"), cuda.current_stream(), cuda.device()
    local x, points = cuda.ones(2), cuda.from({ 0.5 })
    local texture = cuda.texture(cuda.texture_array(x))
    local function work()
      stream:with(os.time)
      other:with(stream.with, stream, os.time)
      texture:sample(points, { stream = stream })
      cuda.graph(os.time)
      return tostring(x), tostring(texture)
    end
    local count = interrupt_everywhere(work, function()
      assert(cuda.current_stream() == usual and cuda.device() == device, "the scope was not left")
      assert(x[1] == 1)
    end)
    assert.is_true(count > 500)
  end)

  it("leaves a saved file whole, or as it was", function()
    local folder <close> = support.folder()
    local path, x = folder / "x.npy", cuda.ones(2)
    cuda.save(path, x)
    local whole = support.read(path)
    interrupt_everywhere(function()
      cuda.save(path, x)
    end, function()
      assert(support.read(path) == whole, "the file changed")
    end)
    collectgarbage()
    assert.equal("x.npy\n", folder())
  end)
end)
