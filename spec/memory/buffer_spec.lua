local cuda = require("cuda")
local support = require("spec.support")

local counting, fails, holds = support.counting, support.fails, support.holds

support.each_device("a new buffer", function(kind)
  it("has its shape, dtype and place", function()
    local b = cuda.zeros({ 2, 3.0 }, "short")
    assert.same(
      { "i16", 2, 6, 12, "device", true, 2 },
      { b.dtype, b.ndim, b.size, b.nbytes, b.memory, b.contiguous, #b }
    )
    assert.is_true(b.shape == { 2, 3 } and b.strides == { 6, 2 } and b.base == b and b.device == cuda.device())
    assert.equal("{2, 3}", tostring(b.shape))
    assert.equal("u8", cuda.ones(1, { dtype = "u8" }).dtype)
    assert.equal("bool", cuda.full(1, true).dtype)
    holds({ cuda.int2(1, 2) }, cuda.full(1, cuda.int2(1, 2)))
    holds({ { 0, 0, 0 }, { 0, 0, 0 } }, cuda.zeros_like(b:fill(3)))
    assert.equal("pinned", cuda.empty_like(b:to("pinned")).memory)
    fails("1 to 8 axes", cuda.zeros, { 1, 1, 1, 1, 1, 1, 1, 1, 1 })
    fails("an integer, not 1.5", cuda.zeros, 1.5)
  end)

  it("is aligned and whole at each size where its allocation changes", function()
    for _, memory in ipairs({ "device", "pinned", "pageable" }) do
      for _, bytes in ipairs({ 1 << 20, (1 << 20) + 1, (4 << 20) - 512, 4 << 20 }) do
        local b <close> = cuda.full(bytes, 255, "u8", { memory = memory })
        assert.equal(0, b.ptr % 512)
        assert.is_true(b:bytes() == ("\255"):rep(bytes))
      end
    end
    cuda.device():trim()
  end)

  it("pads pitched rows to 512 bytes", function()
    local volume = cuda.zeros({ 3, 5, 129 }, { pitched = true })
    assert.same(
      { 1024, 5120, false, 0 },
      { volume.pitch, volume.slice_pitch, volume.contiguous, volume.texture_offset }
    )
    assert.equal(8, volume:slice({}, {}, { 3, -1 }).texture_offset)
    assert.is_true(volume:clone().contiguous)
  end)

  it("counts evenly", function()
    holds({ 1, 2, 3 }, cuda.arange(1, 3.5))
    holds({ 5, 3, 1 }, cuda.arange(5, 0, -2, "u8"))
    holds({ 0, 0.25, 0.5 }, cuda.arange(0, 0.6, { step = 0.25, memory = "pageable" }))
    holds({}, cuda.arange(1, 0))
    holds({ math.maxinteger - 1, math.maxinteger }, cuda.arange(math.maxinteger - 1, math.maxinteger, "i64"))
    holds({ 0, 0.5, 1 }, cuda.linspace(0, 1, 3))
    holds({ 0, 5, 10 }, cuda.linspace(0, 10, 3, "i32"))
    assert.equal(0.7, cuda.linspace(0.1, 0.7, 49, "f64")[49])
    fails("would be rounded", cuda.arange, 1, 1e8)
    fails("out of range for u8", cuda.arange, 250, 260, "u8")
    fails("whole numbers", cuda.linspace, 0, 1, 3, "i32")
    fails("finite", cuda.arange, 1, math.huge)
  end)

  it("comes from tables, strings and buffers", function()
    holds({ { 1, 2 }, { 3, 4 } }, cuda.from({ 1, 2, 3, 4 }, { shape = { 2, -1 }, pitched = true }))
    holds({ cuda.uchar2(1, 2), cuda.uchar2(3, 4) }, cuda.from({ { 1, 2 }, cuda.uchar2(3, 4) }, "u8x2"))
    holds({ 97, 0 }, cuda.from("a\0"))
    holds({ true, false }, cuda.from({ true, false }))
    holds({ 1, 3, 2, 4 }, cuda.from(counting({ 2, 2 }):transpose(), "f64", { shape = 4, device = "cpu:1" }))
    fails("at [2] of the table: ragged", cuda.from, { { 1, 2 }, { 3 } })
    fails("at [1][2] of the table", cuda.from, { { 1, "2" } })
    fails("not a whole number of f32", cuda.from, "abcde", "f32")
    fails("only keys", cuda.from, { x = 1 })
    local cycle, wide = {}, {}
    cycle[1] = cycle
    fails("contain themselves", cuda.from, cycle)
    for _ = 1, 7 do
      wide = setmetatable({}, { __len = load("return 100"), __index = { wide } })
    end
    fails("too large for Lua tables", cuda.from, wide)
  end)

  it("joins others", function()
    local a, b = counting({ 2, 2 }), counting({ 2, 1 })
    holds({ { 1, 2, 1 }, { 3, 4, 2 } }, cuda.concat({ a, b }, 2))
    holds({ 1, 2 }, cuda.concat({ counting(0), counting(2) }))
    holds({ { 1, 3 }, { 2, 4 } }, cuda.stack({ a[1], a[2] }, -1))
    fails("cannot join shapes {2, 2} and {2, 1}", cuda.concat, { a, b })
    fails("convert one", cuda.stack, { a, a:astype("u8") })
  end)

  it("wraps memory that is owned elsewhere, and holds its owner", function()
    local held = setmetatable({ counting(6) }, { __mode = "v" })
    local wrapped = cuda.wrap(held[1]:synchronize().ptr, { 2, 2 }, "i32", { strides = { 12, 8 }, owner = held[1] })
    collectgarbage()
    holds({ { 1, 3 }, { 4, 6 } }, wrapped)
    assert.is_false(held[1].freed)
    wrapped:free()
    collectgarbage()
    assert.is_nil(held[1])
    fails("aligned to 4", cuda.wrap, 4098, 1, "f32")
  end)

  it("may be empty", function()
    local folder <close> = support.folder()
    for shape, values in pairs({ [{ 0 }] = {}, [{ 3, 0 }] = { {}, {}, {} } }) do
      local b = cuda.zeros(shape, { pitched = true }):fill(1):copy(cuda.ones(shape, "u8")):copy("")
      holds(values, b:to("pinned"))
      assert.matches("^{}\nf32 {.*0} buffer on " .. kind, tostring(b))
      cuda.save(folder / "empty.npy", b)
      assert.same(shape, cuda.load(folder / "empty.npy").shape)
    end
  end)
end)

support.each_device("a view", function()
  it("is taken by positions and ranges", function()
    local b = counting({ 3, 4 })
    assert.same({ 7, 12, 12 }, { b[2][3], b[{ -1, -1 }], b:get(3, 4) })
    holds({ 2, 6, 10 }, b[{ {}, 2 }])
    holds({ { 4, 2 }, { 12, 10 } }, b:slice({ 1, -1, 2 }, { -1, 1, -2 }))
    assert.same({ 0, 0 }, { #b:slice({ 1, 0 }), #b:slice({ 4, 3 }) })
    assert.is_nil(b[4])
    assert.equal(b, b[2]:flip(1).base)
    fails("positions start at 1", b.slice, b, 0)
    fails("out of range", b.slice, b, { 1, 4 })
    fails("against its step", b.slice, b, { 3, 1 })
    fails("needs no braces", b.slice, b, { 2 })
    fails("too many", b.slice, b, 1, 1, 1)
    fails("or a buffer", load("local b = ... return b[print]"), b)
    fails("x:eq(value)", load("local b = ... return b[b == 1]"), b)
    fails("takes 2 positions", b.get, b, 1)
  end)

  it("is assigned values, tables and buffers", function()
    for _, pitched in ipairs({ false, true }) do
      local b = cuda.zeros({ 4, 5 }, { pitched = pitched })
      b[{ {}, 2 }] = 1
      holds({ { 0, 1, 0, 0, 0 }, { 0, 1, 0, 0, 0 }, { 0, 1, 0, 0, 0 }, { 0, 1, 0, 0, 0 } }, b)
      b[1], b[{ { 2, 3 }, { 4, 5 } }] = { 1, 2, 3, 4, 5 }, counting(2)
      holds({ { 1, 2, 3, 4, 5 }, { 0, 1, 0, 1, 2 }, { 0, 1, 0, 1, 2 }, { 0, 1, 0, 0, 9 } }, b:set(4, 5, 9))
    end
    local pixels = cuda.zeros(2, "u8x3")
    pixels[2] = { 1, 2, 3 }
    assert.equal("\0\0\0\1\2\3", pixels:bytes())
    holds({ 0x0101, 0x0101 }, cuda.empty(2, "u16"):memset(1))
  end)

  it("rearranges axes without copying", function()
    local b = counting({ 2, 3 })
    holds({ { 1, 4 }, { 2, 5 }, { 3, 6 } }, b:transpose())
    holds({ { 3, 2, 1 }, { 6, 5, 4 } }, b:flip(-1))
    holds({ { { 1, 4 } }, { { 2, 5 } }, { { 3, 6 } } }, b:reshape({ 1, 2, -1 }):permute(3, 1, 2))
    holds(
      { { { 1, 2 }, { 3, 4 } }, { { 6, 7 }, { 8, 9 } } },
      counting({ 2, 5 }):slice({}, { 1, 4 }):reshape({ 2, 2, 2 })
    )
    holds({ { 1, 2, 3 }, { 1, 2, 3 } }, b[1]:broadcast({ 2, 3 }))
    fails("without a copy", b.reshape, b:transpose(), 6)
    fails("repeated", b.permute, b, 1, 1)
    fails("read-only", b.fill, b:broadcast({ 2, 2, 3 })[1], 0)
    fails("read-only", b.copy, b:readonly(), b)
  end)

  it("reinterprets bytes and lanes", function()
    local bytes = counting({ 2, 3 }, "u8")
    local pixels = bytes:join_lanes()
    assert.same({ "u8x3", { 2 } }, { pixels.dtype, pixels.shape })
    holds({ 2, 5 }, pixels:lane(2))
    holds(bytes:totable(), pixels:split_lanes())
    holds({ 0x0201, 0x0403, 0x0605 }, bytes:reshape(6):view("u16"))
    fails("not a multiple of 2", bytes.view, bytes, "u16")
    fails("not aligned", bytes.view, bytes[1]:slice({ 2, 3 }), "u16")
    fails("lanes differ", pixels.astype, pixels, "u8x4")
  end)
end)

support.each_device("a copy", function(kind)
  it("acts as if an overlapping source were saved first", function()
    for _, memory in ipairs({ "device", "pinned", "pageable" }) do
      local b = counting(100000, "i32", { memory = memory })
      b[{ { 2, -1 } }] = b[{ { 1, -2 } }]
      assert.equal(cuda.concat({ counting(1), counting(99999) }):bytes(), b:bytes())
      local square = counting({ 2, 2 }, "i32", { memory = memory })
      holds({ { 1, 3 }, { 2, 4 } }, square:copy(square:transpose()))
    end
  end)

  it("allocates nothing between views that only interleave", function()
    local b, device = counting({ 3, 2 }), cuda.device()
    collectgarbage()
    device:set_memory_limit(device:memory_info().used)
    finally(function()
      device:set_memory_limit(nil)
    end)
    b[{ {}, 1 }] = b[{ {}, 2 }]
    holds({ { 2, 2 }, { 4, 4 }, { 6, 6 } }, b)
  end)

  it("takes exactly a box of a pitched volume", function()
    local box = counting({ 3, 5, 7 }, "i32", { pitched = true }):slice({ 2, 3 }, { 2, 3 }, { 3, 5 })
    local expected = { { { 45, 46, 47 }, { 52, 53, 54 } }, { { 80, 81, 82 }, { 87, 88, 89 } } }
    holds(expected, box:to("pageable"))
    holds(expected, cuda.zeros({ 2, 4, 200 }, "i32", { pitched = true }):slice({}, { 2, 3 }, { 5, 7 }):copy(box))
    holds(expected, cuda.texture_array(box))
  end)

  it("refuses what does not fit, and changes nothing", function()
    local b = counting({ 2, 2 })
    fails("cannot broadcast shape {3} to {2, 2}", b.copy, b, counting(3))
    fails("has 3 bytes", b.copy, b, "abc")
    fails("not a whole number", b.copy, b, { 7, 7.5 })
    fails(":fill takes a value", b.copy, b, 1)
    holds({ { 1, 2 }, { 3, 4 } }, b)
  end)

  it("moves more than the staging ring holds, both ways", function()
    local bytes = require("spec.native.oracle").noise(70 << 20, 3)
    local there = cuda.from(bytes, "u16"):reshape({ 5120, -1 })
    local turned = there:transpose():to("cpu:1"):to(kind):transpose():to("pageable")
    assert.is_true(turned:bytes() == bytes and there:bytes() == bytes)
  end)

  it("and a fill reach past 2^32 elements", function()
    local count = (1 << 32) + 5
    local b <close> = cuda.full(count, 1, "u8")
    assert.same({ 4294967301, 1, 1 }, { b.size, b[count], b[1 << 32] })
    assert.is_true(#tostring(b) < 200)
    if kind == "gpu" then
      local marked = { 1, 1 << 30, 1 << 31, (1 << 32) - 1, count - 5 }
      for i, position in ipairs(marked) do
        b[position] = i + 1
      end
      local even = b:slice({ 1, 1 << 32 })
      local shifted <close>, turned =
        even:slice({ 2, -1 }):astype("i16"), even:reshape({ 65536, -1 }):transpose():clone()
      for i, position in ipairs(marked) do
        assert.equal(i + 1, turned:get((position - 1) % 65536 + 1, (position - 1) // 65536 + 1))
        assert.equal(i == 1 and 1 or i + 1, shifted[math.max(position - 1, 1)])
      end
      turned:free()
      local moved <close>, spaced = b:slice({ 2, -1 }):clone(), cuda.zeros({ count, 2 }, "u8")
      spaced:slice({}, 2):copy(b)
      assert.same({ 6, 1, 6, 0 }, { moved[count - 6], moved[-1], spaced:get(count - 5, 2), spaced:get(-1, 1) })
      spaced:free()
    end
  end)
end)

support.each_device("printing", function(kind)
  it("gives an aligned grid and a summary", function()
    local expected = "{{ 1.5,   -2},\n {1000,  nan}}\nf32 {2, 2} pinned buffer on " .. kind .. ":0"
    assert.equal(expected, tostring(cuda.from({ { 1.5, -2 }, { 1e3, 0 / 0 } }, { memory = "pinned" })))
    assert.matches("{(1, 2)}\nu8x2", tostring(cuda.from({ { 1, 2 } }, "u8x2")), 1, true)
  end)

  it("shows only the corners of a large buffer", function()
    assert.matches("{   1,    2,    3, ...,  998,  999, 1000}", tostring(counting(1000)), 1, true)
    assert.is_true(#tostring(cuda.ones(1, "u8"):broadcast({ 32, 32, 32, 32, 32, 32, 32, 32 })) < 20000)
    local b = cuda.empty(8 << 30, "u8")
    assert.is_true(#tostring(b) < 200)
    b:free()
    assert.equal("buffer (freed)", tostring(b))
  end)
end)
