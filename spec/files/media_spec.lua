-- exchange_spec has these formats' values. tone.flac, tone.ogg and deflated.tif were written by flac, oggenc and
-- tiffcp. The other odd files are named for what is odd about them.
local cuda = require("cuda")
local oracle = require("spec.native.oracle")
local support = require("spec.support")
local with_formats = require("spec.support.formats")

local fails, holds, read = support.fails, support.holds, support.read
local DATA = "spec/data/files/"

local function noise(shape, dtype)
  local buffer = cuda.empty(shape, dtype)
  return buffer:copy(oracle.noise(buffer.nbytes, 8))
end

local function refuses_every_cut(format, whole, least)
  for length = least, #whole - 1, #whole // 300 + 1 do
    fails("cut short", cuda.decode, whole:sub(1, length), { format = format })
  end
  fails("cut short", cuda.decode, whole:sub(1, -2), { format = format })
end

support.each_device("strings", function()
  it("hold what files do", function()
    holds({ { 1, 2, 3 }, { 4, 5, 6 } }, cuda.decode(read(DATA .. "f32.npy"), { format = "npy", dtype = "u8" }))
    assert.equal(read(DATA .. "f32.npy"), cuda.encode(support.counting({ 2, 3 }, "f32"), { format = "npy" }))
    local picture = noise({ 4, 5 }, "u16x3")
    assert.equal(picture:bytes(), cuda.decode(cuda.encode(picture, { format = "png" }), { format = "png" }):bytes())
    fails("give {format", cuda.decode, "")
    fails("cannot read the string: it is not a PNG", cuda.decode, "text", { format = "png" })
  end)
end)

support.each_device("pictures", function()
  local it = with_formats("jpg tif", it)

  it("get the channels that libpng gives", function()
    for _, dtype in ipairs({ "u8", "u8x2", "u8x3", "u16x4" }) do
      local picture = noise({ 5, 7 }, dtype)
      for channels = 1, 4 do
        local found = {}
        for i, format in ipairs({ "png", "tiff" }) do
          found[i] = cuda.decode(cuda.encode(picture, { format = format }), { format = format, channels = channels })
        end
        assert.equal(found[1].dtype, found[2].dtype)
        assert.is_true(cuda.allclose(found[1], found[2], { atol = channels < 3 and 1 or 0, rtol = 0 }))
      end
    end
  end)

  it("load normalized as save takes them", function()
    local bytes = cuda.encode(noise({ 16, 16 }, "u8x3"), { format = "png" })
    assert.equal(bytes, cuda.encode(cuda.decode(bytes, { format = "png", normalized = true }), { format = "png" }))
    bytes = cuda.encode(cuda.from({ { 0, 13107, 65535 } }, "u16"), { format = "tiff" })
    holds(
      { { 0, 0.2, 1 } },
      cuda.decode(bytes, { format = "tiff", normalized = true, dtype = "f64", memory = "pageable" })
    )
    fails("gives floats", cuda.decode, bytes, { format = "tiff", normalized = true, dtype = "u8" })
    fails(
      "for unsigned",
      cuda.decode,
      cuda.encode(cuda.ones({ 1, 1 }, "i8"), { format = "tiff" }),
      { format = "tiff", normalized = true }
    )
    fails("is for jpeg, png, tiff files", cuda.load, DATA .. "f32.npy", { normalized = true })
  end)

  it("are saved as JPEG with a quality", function()
    local cat, sizes, errors = cuda.load("examples/data/cat.png", { channels = 3, normalized = true }), {}, {}
    for i, quality in ipairs({ 10, 100 }) do
      local bytes = cuda.encode(cat, { format = "jpeg", quality = quality })
      sizes[i], errors[i] =
        #bytes, (cuda.decode(bytes, { format = "jpeg", normalized = true }) - cat):split_lanes():abs():mean()
    end
    assert.is_true(sizes[1] < sizes[2] / 5 and errors[2] < 0.01 and errors[1] > 2 * errors[2])
    fails("from 1 to 100", cuda.encode, cat, { format = "jpeg", quality = 0 })
    fails("no alpha", cuda.encode, noise({ 2, 2 }, "u8x4"), { format = "jpeg" })
    fails("not u16", cuda.encode, noise({ 2, 2 }, "u16"), { format = "jpeg" })
    fails("is for jpeg files", cuda.encode, cat, { format = "png", quality = 1 })
  end)

  it("are refused when cut, damaged, foreign or boastful", function()
    local jpeg, tiff =
      cuda.encode(noise({ 40, 48 }, "u8x3"), { format = "jpeg" }),
      cuda.encode(noise({ 2, 40, 48 }, "u8"), { format = "tiff" })
    refuses_every_cut("jpeg", jpeg, 2)
    refuses_every_cut("tiff", tiff, 4)
    local deflated = tiff:gsub("(\3\1\3\0\1\0\0\0)\1", "%1\8")
    fails("damaged", cuda.decode, deflated, { format = "tiff" })
    fails("damaged", cuda.decode, jpeg:sub(1, 900) .. "\xff\xd9", { format = "jpeg" })
    fails("claims 60000 by 60000", cuda.decode, jpeg:gsub("\0%(\0000", "\xea\x60\xea\x60"), { format = "jpeg" })
    fails(
      "claims 60000 by 40",
      cuda.decode,
      deflated:gsub("\0\1\3\0\1\0\0\0000\0", "\0\1\3\0\1\0\0\0\x60\xea"),
      { format = "tiff" }
    )
    fails("page 2 differs", cuda.decode, tiff:gsub("(\0\1\3\0\1\0\0\0)0", "%1/", 1), { format = "tiff" })
    fails("it is a TIFF file, and not a JPEG file", cuda.decode, tiff, { format = "jpeg" })
    fails("it is empty", cuda.decode, "", { format = "tiff" })
  end)
end)

support.each_device("a picture that is converted", function()
  local it = with_formats("jpg tif", it)

  local function converted(values, stored, format, wanted)
    return cuda.decode(cuda.encode(cuda.from(values, stored), { format = format }), { format = format, dtype = wanted })
  end

  it("keeps its brightness in narrower pixels, and its values in wider ones", function()
    for _, format in ipairs({ "png", "tiff" }) do
      holds({ { 0, 1, 128, 255 } }, converted({ { 128, 129, 32896, 65535 } }, "u16", format, "u8"))
      holds({ { 0, 7, 255 } }, converted({ { 0, 7, 255 } }, "u8", format, "u16"))
    end
    holds({ { 0, 51, 255, 255 } }, converted({ { -0.1, 0.2, 1, 1.2 } }, "f32", "tiff", "u8"))
    holds({ { 0, 255 } }, cuda.load(DATA .. "12-bit.tif", { dtype = "u8" }))
    holds(
      { { cuda.uchar2(1, 255) } },
      cuda.load(DATA .. "grey16.png", { channels = 2, into = cuda.empty({ 1, 1 }, "u8x2") })
    )
  end)

  it("is refused where that would lose it", function()
    holds({ { 5, 300 } }, converted({ { 5, 300 } }, "u16", "png", "i16"))
    fails("some do not fit i16", converted, { { 5, 40000 } }, "u16", "png", "i16")
    fails("some do not fit u8", converted, { { -5, 4 } }, "i16", "tiff", "u8")
    fails("far outside 0 to 1", converted, { { 50, 200 } }, "f32", "tiff", "u8")
    for _, format in ipairs({ "png", "jpeg" }) do
      fails("far outside", cuda.encode, cuda.linspace(0, 255, 64):reshape({ 8, 8 }), { format = format })
      fails("far outside", cuda.encode, cuda.eye(8) * 200, { format = format })
    end
    assert.equal(255, converted(cuda.zeros({ 8, 8 }):set(1, 1, 1000):totable(), "f32", "png"):sum())
  end)
end)

support.each_device("a TIFF", function()
  local it = with_formats("tif", it)

  it("is shown as its tags say", function()
    holds({ { 255, 0 } }, cuda.load(DATA .. "white-is-zero.tif"))
    holds({ { 4, 1 }, { 5, 2 }, { 6, 3 } }, cuda.load(DATA .. "orientation-6.tif"))
    assert.same({ 3, 2 }, cuda.info(DATA .. "orientation-6.tif").shape)
    holds({ { cuda.uchar3(255) } }, cuda.load(DATA .. "lab-white.tif"))
    holds({ { cuda.uchar3(255), cuda.uchar3(255) } }, cuda.load(DATA .. "cmyk-16.tif"))
  end)

  it("loads with odd samples, missing tiles, little data or an empty tag", function()
    holds({ { 1, 4095 } }, cuda.load(DATA .. "12-bit.tif"))
    assert.equal(1, cuda.load(DATA .. "12-bit.tif", { normalized = true }):max())
    holds({ { 7, 9 } }, cuda.load(DATA .. "empty-private-tag.tif"))
    local sparse = cuda.load(DATA .. "sparse.tif")
    assert.same({ 15, false }, { sparse:get(1, 16), sparse:slice({ 1, 64 }, { 65, 128 }):any() })
    local constant = cuda.load(DATA .. "constant-lerc.tif")
    assert.same({ { 2048, 2048 }, constant:min() }, { constant.shape, constant:max() })
  end)

  it("gives all its pages, or the one that is asked for", function()
    local stack = DATA .. "one-header-stack.tif"
    assert.same({ 5, 100, 130 }, cuda.load(stack).shape)
    assert.equal(read(stack):sub(-13000), cuda.load(stack, { page = 5 }):bytes())
    fails("cut short", cuda.decode, read(stack):sub(1, -2), { format = "tiff" })
    fails("the option page picks one", cuda.load, DATA .. "two-sizes.tif")
    holds({ { 1, 2, 3 }, { 4, 5, 6 } }, cuda.load(DATA .. "two-sizes.tif", { page = 1 }))
    assert.same({ 1, 3 }, cuda.load(DATA .. "two-sizes.tif", { page = -1 }).shape)
    for _, page in ipairs({ 0, 3, -3 }) do
      fails("its pages are 1 to 2", cuda.load, DATA .. "two-sizes.tif", { page = page })
    end
  end)
end)

support.each_device("sounds", function()
  local it = with_formats("wav", it)

  it("are scaled to the width of an integer dtype", function()
    local function converted(samples, stored, wanted)
      local bytes = cuda.encode(cuda.from(samples, stored), { format = "wav", rate = 8000 })
      return cuda.decode(bytes, { format = "wav", dtype = wanted })
    end
    holds({ -32768, -1, 32767 }, converted({ -32768, -1, 32767 }, "i16", "i16"))
    holds({ -1 << 31, 123456789 }, converted({ -1 << 31, 123456789 }, "i32", "i32"))
    holds({ 123456789 / 2 ^ 31 }, converted({ 123456789 }, "i32", "f64"))
    holds({ 1 << 16 }, converted({ 1 }, "i16", "i32"))
    holds({ 0, 128, 192, 255 }, converted({ -2, 0, 0.5, 1 }, "f32", "u8"))
    holds({ math.mininteger, math.maxinteger }, converted({ -1, 1 }, "f32", "i64"))
    holds({ 16384, -16384, 8192 }, cuda.load(DATA .. "size-zero.wav", { into = cuda.empty(3, "i16") }))
  end)

  it("give all their samples, whatever the header counts, or an error", function()
    assert.same({ 0 }, cuda.info(DATA .. "empty.ogg").shape)
    holds({}, cuda.load(DATA .. "empty.ogg"))
    assert.same({ 68000, 48000 }, { #cuda.load(DATA .. "chained.ogg"), #cuda.load(DATA .. "piped.flac") })
    fails("cut short", cuda.decode, read(DATA .. "piped.flac"):sub(1, 20000), { format = "flac" })
    for _, format in ipairs({ "ogg", "flac" }) do
      local tone = read(DATA .. "tone." .. format)
      local once = cuda.decode(tone, { format = format })
      support.equals(once:tile({ 2 }), cuda.decode(tone .. tone, { format = format }))
    end
    fails(
      "sounds that differ",
      cuda.decode,
      read(DATA .. "tone.ogg") .. read(DATA .. "chained.ogg"),
      { format = "ogg" }
    )
    for _, name in ipairs({ "size-zero.wav", "rf64-wrong-count.wav" }) do
      holds({ 0.5, -0.5, 0.25 }, cuda.load(DATA .. name))
    end
    fails("cut short", cuda.decode, read(DATA .. "rf64-wrong-count.wav"):sub(1, -3), { format = "wav" })
    local wav = cuda.encode(cuda.from({ 0.5, 1 }), { format = "wav", rate = 8000 })
    for _, trailer in ipairs({ "LIST\4\0\0\0INFO", "TAG" .. (" "):rep(125), ("\0"):rep(100) }) do
      holds({ 0.5, 1 }, cuda.decode(wav .. trailer, { format = "wav" }))
    end
    fails("12 more follow", cuda.decode, wav .. ("fff"):pack(0.1, 0.2, 0.3), { format = "wav" })
    fails("several WAV files", cuda.decode, wav .. wav, { format = "wav" })
  end)

  it("load from FLAC and Ogg", function()
    local tone = (cuda.arange(0, 1999, "f64") * (math.pi / 20)):sin() / 2
    for format, tolerance in pairs({ flac = 2 ^ -16, ogg = 0.05 }) do
      local path = DATA .. "tone." .. format
      assert.same({ format = format, shape = { 2000 }, dtype = "f32", rate = 8000 }, cuda.info(path))
      assert.is_true((cuda.load(path) - tone):abs():max() <= tolerance)
      refuses_every_cut(format, read(path), 5)
      fails("can only be loaded", cuda.encode, tone, { format = format })
    end
  end)

  it("are saved with a rate, as floats or as integers", function()
    local options = { format = "wav", rate = 8000 }
    local bytes = cuda.encode(cuda.from({ { 16384, -32768 }, { 0, 8192 } }, "i16x2"), options)
    assert.equal(44 + 8, #bytes)
    holds({ { 0.5, -1 }, { 0, 0.25 } }, cuda.decode(bytes, { format = "wav" }))
    refuses_every_cut("wav", bytes, 12)
    local piped = bytes:gsub("data....", "data\xff\xff\xff\xff")
    holds({ { 0.5, -1 }, { 0, 0.25 } }, cuda.decode(piped, { format = "wav" }))
    fails("rate = 44100", cuda.encode, cuda.ones(3), { format = "wav" })
    fails("{samples, channels}", cuda.encode, cuda.ones({ 2, 9999 }), options)
  end)
end)

describe("a file with checksums", function()
  with_formats("tif wav", it)("gives its values or an error, whichever bit is flipped", function()
    math.randomseed(4)
    -- The pixels of deflated.tif, which has a predictor, lie between its header and its tags.
    for name, format in pairs({ ["tone.ogg"] = "ogg", ["palette.png"] = "png", ["deflated.tif"] = "tiff" }) do
      local whole, options = read(DATA .. name), { format = format, device = "cpu" }
      local right, last = cuda.decode(whole, options):bytes(), format == "tiff" and ("<I4"):unpack(whole, 5) or #whole
      for _ = 1, 300 do
        local at = math.random(9, last)
        local flipped = whole:sub(1, at - 1)
          .. string.char(whole:byte(at) ~ 1 << math.random(0, 7))
          .. whole:sub(at + 1)
        local loaded, result = pcall(cuda.decode, flipped, options)
        assert(loaded and result:bytes() == right or not loaded and result:find("cannot read"), name .. " at " .. at)
      end
    end
  end)
end)

describe("a format without its library", function()
  it("says what to install", function()
    for file, package in pairs({
      ["x.jpg"] = "libjpeg-dev",
      ["x.tif"] = "libtiff-dev",
      ["x.wav"] = "libsndfile1-dev",
      ["x.npz"] = "libzip-dev",
      ["x.safetensors"] = "lua-dkjson",
    }) do
      local folder <close> = support.folder()
      local data = file:find("[zs]$") and "{ x = cuda.ones(1) }" or "cuda.ones({ 1, 1 })"
      local code = "package.cpath, package.path = '', '' cuda.save(%q, %s, { rate = %s })"
      assert.matches(
        package,
        support.run("cpu", code:format(folder / file, data, file == "x.wav" and 1 or nil)),
        1,
        true
      )
      assert.equal("", folder())
    end
  end)
end)

describe("a full disk", function()
  with_formats("jpg tif wav npz", it)("is named, and leaves no file", function()
    local folder <close> = support.folder()
    for _, extension in ipairs({ "png", "jpg", "tif", "wav", "npz" }) do
      local code = [[local x = cuda.from(require("spec.native.oracle").noise(1 << 20, 1)):reshape({ 1024, -1 })
        local path, e = %q, %q
        cuda.save(path, ({ npz = { x = x }, wav = x:view("i16") })[e] or x, { rate = e == "wav" and 1 or nil })]]
      code = support.quote(code:format(folder / ("x." .. extension), extension))
      assert.matches(
        "cannot write .*File too large",
        (support.shell("trap '' XFSZ; ulimit -f 64; LUA_CUDA_DEVICE=cpu $LUA -l cuda -e " .. code))
      )
    end
    assert.equal("", folder())
  end)
end)
