-- How ready-made sets are built, found and checked.
local core = require("cuda.core")
local cuda = require("cuda")
local ready_made = require("cuda.kernels.ready_made")
local support = require("spec.support")

local prints = support.prints

-- A whole set takes too long to build here, so this keeps only the unit that adds floats.
local SMALL_SET = [[require("cuda")
  local prepare = require("cuda.kernels.prepare")
  local batches = prepare.batches
  function prepare.batches(name)
    for _, batch in ipairs(batches(name)) do
      local addition = "float a2) { return canonical(wrapping(a1) + wrapping(a2));"
      if batch.job.source:find(addition, 1, true) then return { batch } end
    end
  end ]]

support.each_device("without a compiler", function(kind)
  local function run(code)
    local cache <close> = support.folder()
    return support.run(kind, support.NO_NVRTC .. code, "LUA_CUDA_CXX=absent LUA_CUDA_CACHE_DIR=" .. cache.path)
  end

  it("every everyday call runs, on any dtype and layout", function()
    local code = [[local taken = 0
      for _, draw in ipairs(require("bench.everyday.sweep")(5, 3, 5000)) do
        local is_taken, problem = pcall(function() draw.bind()() end)
        assert(is_taken or not (problem:find("NVRTC") or problem:find("LUA_CUDA_CXX")), problem)
        taken = taken + (is_taken and 1 or 0)
      end
      print(taken > 400)]]
    prints("true\n", run(code))
  end)

  it("so do fused functions, graphs and timing, whatever the setting", function()
    local code = [[cuda.set_tuning("always")
      local x = cuda.arange(1, 4)
      local step = cuda.fuse(function() x:copy(x * 2 + x:sum({ keepdims = true })) end)
      cuda.graph(step):launch()
      print(table.concat(x:totable(), " "), cuda.time(step) > 0)]]
    prints("12.0 14.0 16.0 18.0\ttrue\n", run(code))
  end)

  it("a user's source is an error that says what to install", function()
    local printed = run("cuda.elementwise('x', 'x + 1')(cuda.ones(2))")
    assert.matches(kind == "gpu" and "NVRTC.*install" or "LUA_CUDA_CXX names absent", printed)
  end)
end)

describe("a ready-made set", function()
  local NAME = ready_made.names(cuda.device("cpu"), true)[1] .. ".set"
  local BUILT = package.searchpath("cuda.core", package.cpath):match("(.*)/")
  local folder

  -- Its core has no set beside it but the one that a spec puts there.
  local function lua(words, settings)
    local command = "LUA_CUDA_DEVICE=cpu LUA_CUDA_CACHE_DIR=%s LUA_CPATH='%s/?.so;'\"$LUA_CPATH\" %s $LUA %s"
    return support.shell(command:format(folder / "cache", folder.path, settings or "", words))
  end

  local function computes_by(settings)
    local code = [[compiled = require("spec.support.compiled") assert((cuda.ones(2) + 1)[2] == 2)
      io.write(compiled[1] and "compiling" or "the set")]]
    local printed = lua("-l cuda -e " .. support.quote(code), settings)
    support.shell("rm -rf " .. folder / "cache/kernels/*[0-9a-f]")
    return printed
  end

  local function summary(settings)
    return lua("bin/lua-cuda --info", settings):match("\nready%-made kernels\n.-  CPU +([^\n]*)")
  end

  local function install(bytes)
    return support.write(folder / ("cuda/" .. NAME), bytes or support.read(BUILT .. "/" .. NAME))
  end

  before_each(function()
    folder = support.folder()
    support.shell(("install -D %s/core.so %s"):format(BUILT, folder / "cuda/core.so"))
  end)
  after_each(function()
    local _ <close> = folder
  end)

  it("serves from beside the core, and kernels are compiled without one", function()
    assert.same({ "compiling", "missing: lua-cuda --prepare builds one" }, { computes_by(), summary() })
    local path = install()
    assert.same({ "the set", path }, { computes_by(), summary() })
  end)

  it("is passed over if it is damaged", function()
    local whole = support.read(BUILT .. "/" .. NAME)
    local head_size = ready_made.HEAD:packsize()
    local units = head_size + select(2, ready_made.HEAD:unpack(whole))
    for _, bytes in ipairs({
      "",
      whole:sub(1, units // 2),
      whole:sub(1, units),
      whole:sub(1, head_size - 4) .. "\255\255\255\255" .. whole:sub(head_size + 1),
      whole:sub(1, units - 2) .. "?" .. whole:sub(units),
      whole:sub(1, units) .. whole:sub(units + 1):gsub("\127ELF", "\127elf"),
    }) do
      install(bytes)
      assert.equal("compiling", computes_by())
      assert.matches(NAME .. " is damaged; lua-cuda --prepare", summary(), 1, true)
    end
  end)

  it("is passed over if other headers made it", function()
    local whole = support.read(BUILT .. "/" .. NAME)
    local _, size, start = ready_made.HEAD:unpack(whole)
    local index = whole:sub(start, start + size - 1):gsub(core.hash_of_headers(), string.reverse)
    install(ready_made.HEAD:pack(core.hash(index), size) .. index .. whole:sub(start + size))
    assert.equal("compiling", computes_by())
    assert.matches("is from another build of lua%-cuda", summary())
  end)

  it("is passed over if another compiler made it, unless there is none", function()
    install()
    local other = support.write(folder / "other-g++", '#!/bin/sh\nexec c++ "$@"\n')
    support.shell("chmod +x " .. other)
    assert.equal("compiling", computes_by("LUA_CUDA_CXX=" .. other))
    assert.matches("is from another compiler", summary("LUA_CUDA_CXX=" .. other))
    assert.equal("the set", computes_by("LUA_CUDA_CXX=absent"))
  end)

  it("is built in the cache by --prepare, and serves only while that is private", function()
    local command = "-e %s bin/lua-cuda --prepare"
    assert.matches(
      "^Building the ready%-made kernels for cpu.*\nDone.\n$",
      (lua(command:format(support.quote(SMALL_SET))))
    )
    assert.same({ "the set", folder / ("cache/kernels/" .. NAME) }, { computes_by(), summary() })
    support.shell("chmod 777 " .. folder / "cache/kernels")
    assert.equal("compiling", computes_by())
    local printed, status = lua("bin/lua-cuda --prepare")
    assert.same({ "a folder that belongs to you alone", 1 }, { printed:match("a folder.*alone"), status })
  end)

  support.with_stand_in("is built for a GPU that is not there, and serves the later cards of its family", function()
    local settings = "LUA_CUDA_CACHE_DIR=" .. folder / "cache"
    support.run("cpu", SMALL_SET .. "prepare.all(nil, { '80' })", settings)
    local code = support.NO_NVRTC .. "local sum = cuda.ones(2) + 1 io.write(driver.last_image())"
    prints("cubin 80", support.run_on_stand_in("RTX 4090", code, settings))
    for _, card in ipairs({ "T4", "Orin" }) do
      assert.matches("NVRTC.*install", (support.run_on_stand_in(card, code, settings)))
    end
  end)
end)
