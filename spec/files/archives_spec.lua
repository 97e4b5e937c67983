-- The archives in spec/data/files were written by NumPy and by safetensors.
local cuda = require("cuda")
local oracle = require("spec.native.oracle")
local support = require("spec.support")
local with_formats = require("spec.support.formats")

local counting, fails, holds, read = support.counting, support.fails, support.holds, support.read
local DATA = "spec/data/files/"

for _, format in ipairs({ "npz", "safetensors" }) do
  support.each_device("an archive in " .. format, function()
    local it = with_formats(format, it)

    it("gives buffers by name, or one by its key", function()
      local folder <close> = support.folder()
      local path, large = folder / ("x." .. format), cuda.from(oracle.noise(40 << 20, 1), "u32")
      cuda.save(
        path,
        { ["../m"] = counting({ 2, 3 }):transpose(), v = counting({ 1, 3 }, "u8"):join_lanes(), large = large }
      )
      local loaded = cuda.load(path)
      holds({ { 1, 4 }, { 2, 5 }, { 3, 6 } }, loaded["../m"])
      assert.is_true(large:bytes() == loaded.large:bytes())
      assert.same({ shape = { 1, 3 }, dtype = "u8" }, cuda.info(path).entries.v)
      assert.same({ format = format, shape = { 3, 2 }, dtype = "i32" }, cuda.info(path, { key = "../m" }))
      holds({ cuda.float3(1, 2, 3) }, cuda.load(path, { key = "v", dtype = "f32x3" }))
      holds({ { 1, 2, 3 } }, cuda.load(path, { key = "v", into = cuda.zeros({ 1, 3 }) }))
      for chunk, first in cuda.chunks(path, { key = "large", rows = 3000000 }) do
        assert.equal(large[first], chunk[1])
      end
      fails("did you mean 'large'", cuda.load, path, { key = "lrage" })
      fails("need a key", cuda.load, path, { into = large })
      fails("table of buffers", cuda.save, path, large)
      fails("entry 'x' must be a buffer", cuda.save, path, { x = 1 })
      cuda.save(path, {})
      assert.same({}, cuda.load(path))
    end)

    it("is refused when cut or foreign", function()
      local whole = cuda.encode({ a = counting(3), b = counting(2) }, { format = format })
      for length = 4, #whole - 1 do
        fails("cut short", cuda.decode, whole:sub(1, length), { format = format })
      end
      fails("it is not a", cuda.decode, read(DATA .. "f32.npy"), { format = format })
    end)
  end)
end

support.each_device("an npz file", function()
  local it = with_formats("npz", it)

  it("names an entry that is no buffer, and gives the others by key", function()
    assert.matches("entry 'words': it holds Unicode strings.* key", fails("mixed.npz", cuda.load, DATA .. "mixed.npz"))
    assert.matches("Unicode", cuda.info(DATA .. "mixed.npz").entries.words.problem)
    holds({ { 0, 1, 2 }, { 3, 4, 5 } }, cuda.load(DATA .. "mixed.npz", { key = "x" }))
  end)

  it("is refused when damaged or boastful", function()
    local whole = cuda.encode({ a = cuda.from("values") }, { format = "npz" })
    fails("CRC", cuda.decode, whole:gsub("values", "valves"), { format = "npz" })
    fails("cut short", cuda.decode, whole:gsub("%(6,%)", "(9,)"), { format = "npz" })
    local sizes = string.pack("<I4I4", 134, 134):gsub("%p", "%%%0")
    fails("claims", cuda.decode, whole:gsub(sizes, string.pack("<I4I4", 134, 1 << 30)), { format = "npz" })
  end)

  it("has its checksum compared, wherever its elements end", function()
    fails("damaged", cuda.load, DATA .. "flipped-bit.npz")
    fails("damaged", function()
      for _ in cuda.chunks(DATA .. "flipped-bit.npz", { key = "x", rows = 10 }) do -- luacheck: ignore 542
      end
    end)
    local whole = cuda.encode({ a = cuda.from("values") }, { format = "npz" })
    for _, shape in ipairs({ "(4,)", "(0,)" }) do
      fails("CRC", cuda.decode, whole:gsub("%(6,%)", shape), { format = "npz" })
    end
  end)

  it("may be compressed further than deflate can", function()
    local x = cuda.load(DATA .. "bz2.npz").x
    assert.same({ 16000000, false }, { x.nbytes, x:any() })
  end)

  it("is refused at once if it expands past the memory limit", function()
    collectgarbage()
    local device = cuda.device()
    local used = device:memory_info().used
    finally(function()
      device:set_memory_limit(nil)
    end)
    device:set_memory_limit(used + (3 << 19))
    assert.matches("zeros.npz: out of memory.* 2.0 MiB wanted.*memory limit", fails("", cuda.load, DATA .. "zeros.npz"))
    assert.equal(used, device:memory_info().used)
  end)
end)

support.each_device("a safetensors file", function(kind)
  local it = with_formats("safetensors", it)

  local function decode(header, bytes)
    return cuda.decode(string.pack("<s8", header) .. ("x"):rep(bytes), { format = "safetensors" })
  end

  local function entry(name, count, first, last)
    return ('"%s":{"dtype":"U8","shape":[%s],"data_offsets":[%s,%s]}'):format(name, count, first, last)
  end

  it("holds bf16 and 8-bit floats", function()
    local w = cuda.load(DATA .. "small.safetensors", { key = "w" })
    assert.same({ "bf16", { { 1.5, -2 }, { 3, 4 } } }, { w.dtype, w:totable() })
    assert.equal(
      w:bytes(),
      cuda.decode(cuda.encode({ w = w }, { format = "safetensors" }), { format = "safetensors" }).w:bytes()
    )
    local eight = cuda.load(DATA .. "small.safetensors").eight
    assert.same({ "f8e4m3", { 1 } }, { eight.dtype, eight:totable() })
    local scales = support.read(DATA .. "small.safetensors"):gsub("F8_E4M3", "F8_E8M0")
    fails("entry 'eight': no dtype holds its F8_E8M0", cuda.decode, scales, { format = "safetensors" })
  end)

  local it_with_locales = support.has_locales and it or pending

  it_with_locales("names its integers in a locale where the capital of i is not I", function()
    local folder <close> = support.folder()
    local code = [[
      local bytes = cuda.encode({ n = cuda.from({ 7 }, "i32") }, { format = "safetensors" })
      print(bytes:match('"dtype":"(.-)"'), cuda.decode(bytes, { format = "safetensors" }).n[1])]]
    local before_loading = [[ LUA_INIT='assert(os.setlocale("tr_TR"))']]
    support.prints("I32\t7\n", support.run(kind, code, support.make_turkish(folder) .. before_loading))
  end)

  it("is refused with holes, overlaps, repeated keys or false sizes", function()
    for message, entries in pairs({
      ["leave a hole"] = { entry("a", 1, 0, 1), entry("b", 2, 2, 4) },
      overlap = { entry("a", 3, 0, 3), entry("b", 2, 2, 4) },
      ["'a' twice"] = { entry("a", 4, 0, 4), entry("a", 4, 0, 4) },
      ["takes 5 bytes"] = { entry("a", 5, 0, 4) },
      ["and it holds 4"] = { entry("a", "4294967296,4294967296", 0, 4) },
      ["cut short"] = { entry("a", 1 << 40, 0, 1 << 40) },
      lacks = { entry("a", "4.0", 0, 4) },
      ["not JSON"] = { '"a":' .. ("["):rep(300000) },
    }) do
      fails(message, decode, "{" .. table.concat(entries, ",") .. "}", 4)
    end
    fails("the limit is 100000000", cuda.decode, string.pack("<i8", 1 << 40) .. "{}", { format = "safetensors" })
  end)

  it("gives buffers or a clear error for generated headers", function()
    local good = ('{"__metadata__":{"a":"b"},%s,%s}'):format(entry("a", "2,3", 0, 6), entry("b", "", 6, 7))
    local words = { "\0", " ", "\xff", "", ("9"):rep(20), "9223372036854775807" }
    for word in ([[" , : { } [ ] -1 0 1e9 0.5 null true \u \ud800 /* // "a" [] {} %s]]):gmatch("%S+") do
      words[#words + 1] = word
    end
    local loaded = 0
    math.randomseed(9)
    for _ = 1, 4000 do
      local header = good
      for _ = 1, math.random(3) do
        local at = math.random(#header)
        header = header:sub(1, at - 1) .. words[math.random(#words)] .. header:sub(at + math.random(0, 4))
      end
      local succeeded, result = pcall(decode, header, 7)
      assert(succeeded or result:find("cannot read the string"), tostring(result))
      local bytes = 0
      for _, buffer in pairs(succeeded and result or {}) do
        bytes = bytes + buffer.nbytes
      end
      assert.equal(succeeded and 7 or 0, bytes)
      loaded = loaded + (succeeded and 1 or 0)
    end
    assert.is_true(loaded > 10)
  end)
end)
