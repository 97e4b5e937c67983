-- The npy files in spec/data/files were written by NumPy.
local cuda = require("cuda")
local oracle = require("spec.native.oracle")
local support = require("spec.support")

local counting, fails, holds, read, write = support.counting, support.fails, support.holds, support.read, support.write
local DATA = "spec/data/files/"

support.each_device("npy files", function()
  it("load with NumPy's values", function()
    for _, name in ipairs({ "f32", "half", "big-endian", "fortran", "version2", "version3" }) do
      holds({ { 1, 2, 3 }, { 4, 5, 6 } }, cuda.load(DATA .. name .. ".npy"))
    end
    holds({ 7 }, cuda.load(DATA .. "scalar.npy"))
    holds({ false, true, true }, cuda.load(DATA .. "bool.npy"))
    assert.same({ format = "npy", shape = { 2, 3 }, dtype = "i16" }, cuda.info(DATA .. "big-endian.npy"))
  end)

  it("load converted, pitched, on the host, or into a view", function()
    local loaded = cuda.load(DATA .. "fortran.npy", { dtype = "u8", pitched = true, memory = "pageable" })
    assert.same({ "\1\2\3\4\5\6", 512, "pageable" }, { loaded:bytes(), loaded.pitch, loaded.memory })
    local target = cuda.zeros({ 3, 2 }, "i32")
    cuda.load(DATA .. "f32.npy", { into = target:transpose() })
    holds({ { 1, 4 }, { 2, 5 }, { 3, 6 } }, target)
    fails("into has shape {3, 2}", cuda.load, DATA .. "f32.npy", { into = target })
    fails("read-only", cuda.load, DATA .. "f32.npy", { into = target:transpose():readonly() })
    holds({ { 1, 2, 3 }, { 4, 5, 6 } }, cuda.load(DATA .. "f32.npy", { dtype = "c64" }):real())
  end)

  it("are saved as NumPy saves them, with lanes as a last axis", function()
    local folder <close> = support.folder()
    local vectors = counting({ 2, 3 }, "f32", { pitched = true }):join_lanes()
    cuda.save(folder / "a b.NPY", vectors)
    assert.equal(read(DATA .. "f32.npy"), read(folder / "a b.NPY"))
    holds(vectors:totable(), cuda.load(folder / "a b.NPY", { dtype = "f32x3" }))
    fails("cannot hold bf16", cuda.save, folder / "b.npy", cuda.ones(1, "bf16"))
  end)

  it("may be larger than one piece", function()
    local folder <close> = support.folder()
    local data = cuda.from(oracle.noise(72 << 20, 4), "u32", { shape = { 2, -1 } })
    cuda.save(folder / "large.npy", data:flip(2))
    assert.is_true(cuda.load(folder / "large.npy"):flip(2):bytes() == data:bytes())
    local widened = cuda.zeros({ data.shape[2], 2 }, "u64"):transpose():flip(2)
    assert.is_true(cuda.load(folder / "large.npy", { into = widened }):flip(2):astype("u32"):bytes() == data:bytes())
  end)

  it("are refused when cut, foreign, boastful or of another kind", function()
    local folder <close> = support.folder()
    local whole = read(DATA .. "f32.npy")
    for length = 1, #whole - 1 do
      fails("cut short", cuda.load, write(folder / "cut.npy", whole:sub(1, length)))
    end
    fails(
      "cut short",
      cuda.load,
      write(folder / "x.npy", (whole:gsub("%(2, 3%), }           ", "(2, 300000000000), }")))
    )
    fails("damaged", cuda.load, write(folder / "x.npy", (whole:gsub("False", "f(os)"))))
    fails("not an npy file", cuda.load, write(folder / "x.npy", "1,2,3\n"))
    for name, kind in pairs({ records = "structured", strings = "strings" }) do
      fails(kind, cuda.load, DATA .. name .. ".npy")
    end
    fails("No such file", cuda.load, folder / "missing.npy")
    fails("a folder", cuda.load, folder.path, { format = "npy" })
    fails("cannot tell the format", cuda.load, "data.xlsx")
  end)
end)

support.each_device("raw files", function()
  it("hold bare elements", function()
    local folder <close> = support.folder()
    local path = folder / "x.bin"
    cuda.save(path, counting({ 2, 3 }, "u8"):transpose())
    assert.equal("\1\4\2\5\3\6", read(path))
    holds({ 1, 4, 2, 5, 3, 6 }, cuda.load(path))
    holds({ { 0x0502 }, { 0x0603 } }, cuda.load(path, { dtype = "u16", offset = 2, shape = { -1, 1 } }))
    fails("not a whole number", cuda.load, path, { dtype = "f32" })
    fails("cut short", cuda.load, path, { shape = 7 })
  end)

  it("are replaced whole or not at all", function()
    local folder <close> = support.folder()
    local path = write(folder / "x.raw", "old")
    local code = ("cuda.save(%q, cuda.ones(1 << 20))"):format(path)
    local printed =
      support.shell("trap '' XFSZ; ulimit -f 64; LUA_CUDA_DEVICE=cpu $LUA -l cuda -e " .. support.quote(code))
    assert.matches("cannot write .*x.raw: File too large", printed)
    assert.same({ "old", "x.raw\n" }, { read(path), folder() })
    support.shell(("cd %s && chmod 640 x.raw && ln -s x.raw link.raw"):format(folder.path))
    cuda.save(folder / "link.raw", cuda.from("new"))
    assert.same({ "new", "640\n" }, { read(path), (support.shell("stat -c %a " .. path)) })
  end)
end)

support.each_device("PNG files", function()
  it("keep every depth and number of channels", function()
    local folder <close> = support.folder()
    for _, dtype in ipairs({ "u8", "u8x2", "u8x3", "u8x4", "u16", "u16x2", "u16x3", "u16x4" }) do
      local picture = cuda.from(oracle.noise(35 * cuda.dtype(dtype).size, 5), dtype, { shape = { 5, 7 } })
      cuda.save(folder / "x.png", picture)
      assert.same({ format = "png", shape = { 5, 7 }, dtype = dtype }, cuda.info(folder / "x.png"))
      assert.equal(picture:bytes(), cuda.load(folder / "x.png", { pitched = true }):bytes())
    end
    cuda.save(folder / "x.png", cuda.from({ { -1, 0.5, 2, 0 / 0 } }))
    holds({ { 0, 128, 255, 0 } }, cuda.load(folder / "x.png"))
    fails("{height, width}", cuda.save, folder / "x.png", cuda.ones(3))
  end)

  it("load palettes, interlacing and grey, with the channels asked for", function()
    assert.equal("\10\20\30\128\40\50\60\255", cuda.load(DATA .. "palette.png"):bytes())
    holds({ { 1, 2 }, { 3, 4 } }, cuda.load(DATA .. "interlaced.png", { dtype = "f32" }))
    holds({ { cuda.ushort4(258, 258, 258, 65535) } }, cuda.load(DATA .. "grey16.png", { channels = 4 }))
    assert.equal("u8", cuda.info(DATA .. "palette.png", { channels = 1 }).dtype)
  end)

  it("give the same pixels whatever their colour metadata", function()
    local folder <close> = support.folder()
    cuda.save(folder / "red.png", cuda.full({ 1, 1 }, { 255, 0, 0 }, "u8x3"))
    holds({ { 54 } }, cuda.load(folder / "red.png", { channels = 1 }))
    holds({ { 54 } }, cuda.load(DATA .. "red-srgb.png", { channels = 1 })) -- it has sRGB, gAMA and cHRM chunks
  end)

  it("are refused when cut, damaged, foreign or boastful", function()
    local folder <close> = support.folder()
    local whole = read(DATA .. "palette.png")
    for length = 8, #whole - 1 do
      fails("cut short", cuda.load, write(folder / "x.png", whole:sub(1, length)))
    end
    fails("damaged", cuda.load, write(folder / "x.png", (whole:gsub("IDAT..", "IDATxx"))))
    fails("JPEG", cuda.load, write(folder / "x.png", "\xff\xd8\xff\xe0 and so on"))
    fails("claims 60000 by 60000", cuda.load, DATA .. "boastful.png")
  end)

  it("name the package that they need", function()
    local code = "package.cpath = '' cuda.load('" .. DATA .. "palette.png')"
    assert.matches("libpng%-dev", (support.run("cpu", code)))
  end)
end)
