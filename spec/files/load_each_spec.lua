local core = require("cuda.core")
local cuda = require("cuda")
local libraries = require("cuda.numerics.libraries")
local support = require("spec.support")
local with_formats = require("spec.support.formats")

local fails = support.fails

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

  it("comes near that without exact, and takes load's options", function()
    local folder <close> = support.folder()
    local paths = save_pictures(folder, 70, "jpg")
    local turned = "\xff\xd8\xff\xe1\0\34Exif\0\0MM\0*\0\0\0\8\0\1\1\18\0\3\0\0\0\1\0\6\0\0\0\0\0\0"
    support.write(paths[30], turned .. support.read(paths[30]):sub(3))
    local run_routine, by_engines = core.run_routine, 0
    finally(function()
      core.run_routine = run_routine
    end)
    function core.run_routine(device, name, ...)
      run_routine(device, name, ...)
      by_engines = by_engines + (name == "decode_jpegs" and select("#", ...) // 2 or 0)
    end
    for _, options in ipairs({ {}, { channels = 4, normalized = true }, { channels = 1, memory = "pinned" } }) do
      local worst = 0
      for picture, path in cuda.load_each(paths, options) do
        worst = math.max(worst, distance(cuda.load(path, options):to(kind), picture:to(kind)))
      end
      assert.is_true(worst < (options.normalized and 1.5 / 255 or 1.5), tostring(worst))
    end
    local has_engines = kind == "gpu"
      and cuda.device().name:find("H%d00")
      and pcall(libraries.open, cuda.device(), "jpegs")
    assert.is_true(by_engines > 150 or not has_engines, "the JPEG engines decoded " .. by_engines)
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
