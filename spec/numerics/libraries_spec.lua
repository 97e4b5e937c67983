local cuda = require("cuda")
local support = require("spec.support")
local with_libraries = require("spec.support.libraries")

local fails = support.fails

-- Each calls one library.
local CALLS = {
  matmul = function(x)
    return x:matmul(x)
  end,
  fft = function(x)
    local spectrum <close> = cuda.fft.rfft(x, { 1, 2 })
    return cuda.fft.irfft(spectrum, { 1, 2 }, { size = x.shape })
  end,
  solve = function(x)
    return cuda.linalg.solve(x, x)
  end,
}

support.each_device("a library's call", function(kind)
  local it = with_libraries(kind, it)

  for name, call in pairs(CALLS) do
    it(name .. " is ordered across streams, and repeats exactly", function()
      local values, writer, caller = cuda.randn({ 211, 211 }, { seed = 1 }), cuda.stream(), cuda.stream()
      local expected, x = call(values), cuda.zeros(values.shape)
      support.delay(writer)
      x:copy(values, { stream = writer })
      local found = caller:with(call, x)
      x:fill(7)
      support.equals(expected, found)
    end)

    it(name .. " leaves nothing in use, and fails cleanly at the memory limit", function()
      local x, device = cuda.randn({ 211, 211 }, { seed = 1 }), cuda.device()
      collectgarbage()
      local used = device:memory_info().used
      call(x):free()
      assert.equal(used, device:memory_info().used)
      device:set_memory_limit(used + x.nbytes)
      finally(function()
        device:set_memory_limit(nil)
      end)
      if name ~= "matmul" or kind == "gpu" then -- BLAS takes no workspace
        fails("memory limit", call, x)
      end
    end)
  end

  it("may be a process's first, inside a graph that outlives trim and many other plans", function()
    local code = [[
      local x, out = cuda.zeros({ 211, 211 }), cuda.zeros({ 211, 211 })
      local function step()
        local spectrum = cuda.stream():with(cuda.fft.rfft, x:matmul(x), 1)
        out:copy(cuda.fft.irfft(spectrum, 1, { size = 211 }))
      end
      local graph = cuda.graph(step)
      for length = 1, 40 do cuda.fft.fft(cuda.ones(length)) end
      cuda.device():trim()
      for value = 1, 2 do
        x:fill(value)
        graph:launch()
        io.write(("%.0f %.0f "):format(out:min(), out:max()))
      end]]
    support.prints("211 211 844 844 ", support.run(kind, code))
  end)
end)

describe("a missing library", function()
  it("is named, with what to install, and the rest still works", function()
    local folder <close> = support.folder()
    support.write(folder / "libblas.so.3", "")
    support.write(folder / "liblapack.so.3", "")
    local code = [[local x = cuda.ones({ 99, 99 })
      print(select(2, pcall(x.matmul, x, x)))
      print(select(2, pcall(cuda.linalg.det, x)))
      print(cuda.fft.fft(x):get(1, 1).re)]]
    local printed = support.run("cpu", code, "LD_LIBRARY_PATH=" .. folder.path .. ":$LD_LIBRARY_PATH")
    assert.matches("needs BLAS: install OpenBLAS.*needs LAPACK: install OpenBLAS.*\n99.0\n", printed)
  end)

  support.with_stand_in("is looked for beside NVRTC, in a version that the driver can run", function()
    local folder <close> = support.folder()
    local pip = "venv/lib/python3.12/site-packages/nvidia/"
    for _, path in ipairs({
      "cuda_nvrtc/lib/libnvrtc.so.12",
      "cuda_runtime/include/cuda_fp16.h",
      "cufft/lib/libcufft.so.11",
      "cufft/lib/libcufft.so.19",
    }) do
      support.shell(("cd %s && mkdir -p $(dirname %s) && touch %s"):format(folder.path, pip .. path, pip .. path))
    end
    local code = 'print(select(2, pcall(cuda.fft.fft, cuda.empty(4, "c64"))))'
    local printed =
      support.run_on_stand_in("H100", code, "CUDA_HOME= CUDA_PATH= CONDA_PREFIX= VIRTUAL_ENV=" .. folder / "venv")
    assert.matches("needs cuFFT: install the CUDA toolkit.*nvidia%-cufft.*cufft/lib/libcufft.so.11", printed)
  end)
end)
