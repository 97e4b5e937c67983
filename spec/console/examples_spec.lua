local cuda = require("cuda")
local support = require("spec.support")
local with_libraries = require("spec.support.libraries")

support.each_device("the example", function(kind)
  local function run(command)
    local printed, status = support.shell(("LUA_CUDA_DEVICE=%s $LUA examples/%s"):format(kind, command))
    assert.equal(0, status, printed)
    return printed
  end

  it("tour.lua shows each part", function()
    assert.matches("{ 0,  5, 10, 25, 40}.*{1, 1, 1, 1}.*fill [%d.]+ ms", run("tour.lua"))
  end)

  for name in ("saxpy matmul warp_sum nbody heat black_scholes blur pi mandelbrot particles"):gmatch("%S+") do
    it(name .. ".lua checks its own result", function()
      local folder <close> = support.folder()
      assert.matches("correct\n$", run(("%s.lua %s"):format(name, folder / "out.png")))
    end)
  end

  for name in ("network spectrogram edges"):gmatch("%S+") do
    with_libraries(kind, it)(name .. ".lua checks its own result, and draws it", function()
      local folder <close> = support.folder()
      assert.matches("correct\n$", run(("%s.lua %s"):format(name, folder / "out.png")))
      assert.is_true(cuda.load(folder / "out.png", { channels = 1 }):std() > 10)
    end)
  end

  it("rotate.lua turns a picture", function()
    local folder <close> = support.folder()
    local picture = cuda.from(require("spec.native.oracle").noise(5 * 13 * 4, 6), "u8x4", { shape = { 5, 13 } })
    cuda.save(folder / "in.png", picture)
    run(("rotate.lua %s %s 90"):format(folder / "in.png", folder / "out.png"))
    support.holds(picture:transpose():flip(1):totable(), cuda.load(folder / "out.png"))
  end)
end)
