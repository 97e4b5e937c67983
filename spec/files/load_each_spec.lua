local core = require("cuda.core")
local cuda = require("cuda")
local libraries = require("cuda.numerics.libraries")
local support = require("spec.support")
local with_formats = require("spec.support.formats")

local fails = support.fails

-- cjpeg wrote these from a piece of the example's photograph. Each is named for its kind, and for what is to decode it.
local KINDS = "spec/data/files/jpeg"

local function has_engines(kind)
  return kind == "gpu" and cuda.device().name:find("H%d00") and pcall(libraries.open, cuda.device(), "jpegs")
end

-- Gives a table whose `count` is of the files that the engines have decoded since.
local function watch_engines(finally)
  local run_routine, decoded = core.run_routine, { count = 0 }
  finally(function()
    core.run_routine = run_routine
  end)
  function core.run_routine(device, name, ...)
    run_routine(device, name, ...)
    decoded.count = decoded.count + (name == "decode_jpegs" and select("#", ...) // 2 or 0)
  end
  return decoded
end

local function with_flipped_bit(whole)
  local at = math.random(whole:find("\xff\xda", 1, true) + 14, #whole - 2)
  return whole:sub(1, at - 1) .. string.char(whole:byte(at) ~ 1 << math.random(0, 7)) .. whole:sub(at + 1)
end

-- Pieces of a photograph, of many sizes, some of them grey.
local function save_pictures(folder, count, extension)
  local cat, paths = cuda.load("examples/data/cat.png", { channels = 3 }), {}
  for i = 1, count do
    local piece = cat:slice({ i, 40 + 3 * i }, { 2 * i, 150 + 3 * i })
    paths[i] = folder / ("%d.%s"):format(i, extension or ({ "jpg", "png", "tif", "npy", "jpg" })[i % 5 + 1])
    cuda.save(paths[i], i % 7 == 0 and piece:lane(2) or piece)
  end
  return paths
end

local function distance(a, b)
  assert.same({ a.shape, a.dtype }, { b.shape, b.dtype })
  return (a:split_lanes():astype("f32") - b:split_lanes()):abs():mean()
end

support.each_device("cuda.load_each", function(kind)
  local it = with_formats("jpg tif", it)

  it("gives what load gives, in order", function()
    local folder <close> = support.folder()
    local paths, loaded, reports = save_pictures(folder, 70), {}, {}
    local function progress(done, total)
      reports[done] = total
    end
    for picture, path in cuda.load_each(paths, { exact = true, progress = progress }) do
      loaded[#loaded + 1] = picture
      assert.equal(paths[#loaded], path)
    end
    assert.same({ 70, 70, 70 }, { #loaded, #reports, reports[1] })
    for i, path in ipairs(paths) do
      assert.equal(0, distance(cuda.load(path), loaded[i]))
    end
    assert.is_nil(cuda.load_each({})())
  end)

  it("gives batches of resized pictures, with their paths", function()
    local folder <close> = support.folder()
    local paths, sizes = save_pictures(folder, 23, "png"), {}
    for batch, names in cuda.load_each(paths, { batch = 10, resize = { 20, 30 }, channels = 3, memory = "pinned" }) do
      assert.same({ { #names, 20, 30 }, "u8x3", "pinned" }, { batch.shape, batch.dtype, batch.memory })
      for i, name in ipairs(names) do
        assert.equal(paths[10 * #sizes + i], name)
        local expected = cuda.image.resize(cuda.load(name, { channels = 3 }), { 20, 30 })
        assert.equal(expected:bytes(), batch[i]:bytes())
      end
      sizes[#sizes + 1] = #names
    end
    assert.same({ 10, 10, 3 }, sizes)
    local picture, path = cuda.load_each(paths, { resize = { 4, 5 } })()
    assert.same({ { 4, 5 }, paths[1] }, { picture.shape, path })
  end)

  it("names a file that does not fit its batch, and goes on without it", function()
    local folder <close> = support.folder()
    local paths = save_pictures(folder, 8, "png")
    table.insert(paths, folder / "absent.png")
    local step = cuda.load_each(paths, { batch = 4, resize = { 4, 5 } })
    assert.equal(4, #step())
    assert.matches("channels", fails(paths[7] .. " is {4, 5} of u8, and cannot share a batch with " .. paths[5], step))
    fails("absent.png", step)
    local batch, names = step()
    assert.same({ { 3, 4, 5 }, { paths[5], paths[6], paths[8] } }, { batch.shape, names })
    assert.is_nil(step())
    fails("resize gives pictures one size", cuda.load_each(paths, { batch = 2 }))
    fails("into cannot be given", cuda.load_each, paths, { batch = 2, into = batch })
  end)

  it("comes near that without exact, and takes load's options", function()
    local folder <close> = support.folder()
    local paths = save_pictures(folder, 70, "jpg")
    local turned = "\xff\xd8\xff\xe1\0\34Exif\0\0MM\0*\0\0\0\8\0\1\1\18\0\3\0\0\0\1\0\6\0\0\0\0\0\0"
    support.write(paths[30], turned .. support.read(paths[30]):sub(3))
    local by_engines = watch_engines(finally)
    for _, options in ipairs({ {}, { channels = 4, normalized = true }, { channels = 1, memory = "pinned" } }) do
      local worst = 0
      for picture, path in cuda.load_each(paths, options) do
        worst = math.max(worst, distance(cuda.load(path, options):to(kind), picture:to(kind)))
      end
      assert.is_true(worst < (options.normalized and 1.5 / 255 or 1.5), tostring(worst))
    end
    assert.is_true(by_engines.count > 150 or not has_engines(kind), "the engines decoded " .. by_engines.count)
  end)

  it("gives the engines only the kinds of JPEG that they decode as libjpeg does", function()
    local by_engines = watch_engines(finally)
    for _, path in ipairs(cuda.find_files(KINDS)) do
      local before, is_theirs = by_engines.count, path:find("engines") and has_engines(kind)
      for picture in cuda.load_each({ path }) do
        local gap = (picture * 1.0 - cuda.load(path)):abs():split_lanes():max()
        assert.is_true(gap <= (is_theirs and 4 or 0), path .. " is off by " .. gap)
      end
      assert.equal(is_theirs and 1 or 0, by_engines.count - before, path)
    end
  end)

  it("refuses the damaged JPEGs that load does", function()
    local folder <close> = support.folder()
    local whole, paths, refused = support.read(KINDS .. "/engines-420.jpg"), {}, 0
    math.randomseed(2)
    for i = 1, 100 do
      local damaged = i % 2 == 0 and with_flipped_bit(whole) or whole:sub(1, 900 + i) .. whole:sub(1000 + i)
      paths[i] = support.write(folder / (i .. ".jpg"), damaged)
    end
    local step = cuda.load_each(paths)
    for _, path in ipairs(paths) do
      local loads = pcall(cuda.load, path)
      assert.equal(loads, (pcall(step)), path)
      refused = refused + (loads and 0 or 1)
    end
    assert.is_true(refused > 5)
  end)

  it("names a bad file in its turn, and can go on", function()
    local folder <close> = support.folder()
    local paths = save_pictures(folder, 20, "jpg")
    local whole = support.read(paths[13])
    support.write(paths[12], whole:sub(1, -99))
    support.write(paths[13], whole:sub(1, 900) .. "\xff\xd9")
    os.remove(paths[14])
    local step = cuda.load_each(paths, { exact = true })
    for i = 1, 20 do
      if i >= 12 and i <= 14 then
        fails(("%d.jpg: %s"):format(i, ({ "it is cut short", "it is damaged", "No such file" })[i - 11]), step)
      else
        assert.equal(paths[i], select(2, step()))
      end
    end
    assert.is_nil(step())
    step = cuda.load_each({ paths[11], paths[12] })
    step()
    fails("12.jpg: it is cut short", step)
  end)

  it("holds a bounded number of files, and none after a break", function()
    local folder <close> = support.folder()
    local function open_files()
      return #core.find_paths("/proc/self/fd/*")
    end
    local path, paths = save_pictures(folder, 20, "jpg")[20], {}
    for i = 1, 3000 do
      paths[i] = path
    end
    for _ in cuda.load_each({ path }) do -- opens the libraries
      collectgarbage()
    end
    local files, used, count = open_files(), cuda.device():memory_info().used, 0
    for picture in cuda.load_each(paths) do
      picture:free()
      count = count + 1
      assert.is_true(open_files() < files + 200 and cuda.device():memory_info().used < used + 200 * (1 << 16))
      if count == 300 then
        break
      end
    end
    assert.is_true(open_files() <= files + 8) -- the driver may have opened some
  end)
end)

describe("what the engines are given", function()
  local it = with_formats("jpg", it)

  local function run(codec, bytes, buffer)
    local file <close> = core.memory_file()
    file:write(bytes)
    return core.run_codec(require("cuda.libjpeg")[codec], file, buffer)
  end

  local function is_whole(bytes)
    return run("check", bytes, cuda.from(bytes, { device = "cpu", memory = "pageable" })) == nil
  end

  it("is chosen by the file's kind", function()
    for _, path in ipairs(cuda.find_files(KINDS)) do
      assert.equal(path:find("engines") and 1 or 0, (select(6, run("measure", support.read(path)))), path)
    end
  end)

  it("passes the check of its codes only if libjpeg would find no damage", function()
    math.randomseed(3)
    local refused = 0
    for _, path in ipairs(cuda.find_files(KINDS, "engines-*")) do
      local whole = support.read(path)
      assert.is_true(is_whole(whole), path)
      for _ = 1, 100 do
        local damaged = with_flipped_bit(whole)
        if not pcall(cuda.decode, damaged, { format = "jpeg", device = "cpu" }) then
          refused = refused + 1
          assert.is_false(is_whole(damaged), path)
        end
      end
    end
    assert.is_true(refused > 100)
  end)
end)
