local cuda = require("cuda")
local support = require("spec.support")

local fails = support.fails

describe("OpenGL", function()
  it("says that the CPU device cannot share it", function()
    cuda.set_device("cpu")
    fails("needs a GPU", cuda.gl.register_buffer, 1)
    fails("needs a GPU", cuda.gl.devices)
  end)

  support.on_gpu("says when no context is current", function()
    assert.matches("no OpenGL context", (support.run("gpu", "cuda.gl.register_buffer(1)")))
  end)

  support.on_gpu("reads what Lua wrote to its buffer and its texture", function()
    local opengl = require("spec.native.opengl")
    local buffer_name, texture_name = opengl.open()
    assert.same({ cuda.device() }, cuda.gl.devices())
    local buffer <close> = cuda.gl.register_buffer(buffer_name)
    local texture <close> = cuda.gl.register_image(texture_name, 0x0de1, { surface = true })
    local floats, pixels, slow =
      cuda.arange(1, 16), cuda.from(("abcdefgh"):rep(3), "u8x4", { shape = { 2, 3 } }), cuda.stream()

    fails("more than the OpenGL buffer's 64 bytes", buffer.map, buffer, "f32", { shape = 17 })
    local mapped = buffer:map("f32", { shape = { 4, 4 } })
    fails("already mapped", buffer.map, buffer)
    support.delay(slow)
    mapped:reshape(16):copy(floats, { stream = slow })
    buffer:unmap()
    fails("freed", mapped.fill, mapped, 0)
    do
      local array <close> = texture:map()
      assert.equal(array, cuda.surface(array:copy(pixels)).source)
    end
    assert.same({ floats:bytes(), pixels:bytes() }, { opengl.read() })
    fails("it must exist", cuda.gl.register_buffer, 999)
  end)

  support.on_gpu("maps every layer of each kind of image", function()
    local opengl = require("spec.native.opengl")
    opengl.open()
    for name, target in pairs({ ["2d_array"] = 0x8c1a, ["3d"] = 0x806f }) do
      local image <close> = cuda.gl.register_image(opengl.make_image(target), name)
      local texels = support.counting({ 4, 2, 3, 4 }, "u8"):join_lanes()
      assert.same({ 4, 2, 3 }, image:map():copy(texels).shape)
      image:unmap()
      assert.equal(texels:bytes(), opengl.read_layers(target))
    end
    for name, target in pairs({ rectangle = 0x84f5, renderbuffer = 0x8d41 }) do
      local image <close> = cuda.gl.register_image(opengl.make_image(target), name)
      assert.same({ 2, 3 }, image:map().shape)
    end
  end)
end)
