local support = require("spec.support")

support.each_device("the kernel cache", function(kind)
  local folder

  -- Gives the kernel's result, and whether a compiler ran.
  local function run(prefix)
    local code = ([[
      local compiled = require("spec.support.compiled")
      %s
      local x, source = cuda.zeros(1, "i32"), '#include "outer.h"\n__global__ void f(int *x) { *x = VALUE; }'
      cuda.kernel(source, { include_dirs = { %q, %q } })(1, x)
      io.write(x[1], compiled[1] and " compiled" or " cached")]]):format(
      prefix or "",
      folder / "first",
      folder / "second"
    )
    return (support.run(kind, code, "LUA_CUDA_CACHE_DIR=" .. folder / "cache"))
  end

  local function shell(command)
    return (support.shell(("cd %s && %s"):format(folder.path, command)))
  end

  before_each(function()
    folder = support.folder()
    shell(
      [[mkdir first second && echo '#include <inner.h>' > second/outer.h && echo '#define VALUE 1' > second/inner.h]]
    )
  end)
  after_each(function()
    local _ <close> = folder
  end)

  it("serves the same code again, and never stale code", function()
    assert.same({ "1 compiled", "1 cached" }, { run(), run() })
    shell("sed -i s/1/2/ second/inner.h")
    assert.equal("2 compiled", run())
    shell("echo '#define VALUE 3' > first/inner.h")
    assert.equal("3 compiled", run())
    assert.equal("700\n", shell("stat -c %a cache/kernels"))
  end)

  it("follows an include however it is spelled", function()
    for _, directive in ipairs({ '# /* c */ include /* d */ "inner.h"', '#define NAME "inner.h"\n%:include NAME' }) do
      support.write(folder / "second/outer.h", directive .. "\n")
      support.write(folder / "second/inner.h", "#define VALUE 1\n")
      assert.same({ "1 compiled", "1 cached" }, { run(), run() })
      shell("sed -i s/1/2/ second/inner.h")
      assert.equal("2 compiled", run())
    end
  end)

  it("notices a new file that hides a built-in header, and keeps nothing that asks for absent ones", function()
    support.write(folder / "second/inner.h", "#include <stdio.h>\n#ifndef VALUE\n#define VALUE 1\n#endif\n")
    assert.same({ "1 compiled", "1 cached" }, { run(), run() })
    support.write(folder / "first/stdio.h", '#if !__has_include("later.h")\n#define VALUE 4\n#endif\n')
    assert.same({ "4 compiled", "4 compiled" }, { run(), run() })
  end)

  it("survives damage, and a folder that it cannot use", function()
    run()
    shell("find cache -type f -exec sh -c 'printf xxxx | dd of=$0 bs=1 seek=300 conv=notrunc' {} \\;")
    assert.same({ "1 compiled", "1 cached" }, { run(), run() })
    shell("chmod 777 cache/kernels")
    assert.equal("1 compiled", run())
    shell("rm -r cache && touch cache")
    assert.equal("1 compiled", run())
  end)

  it("drops the oldest entries past its limit", function()
    run()
    shell(
      ("head -c 900000 /dev/zero > cache/kernels/%s; sleep 0.02; sed -i s/1/2/ second/inner.h"):format(("0"):rep(32))
    )
    run("require('cuda.kernels.compiler.service').cache_limit = 500000")
    -- Only the two passes of the last compile are left.
    assert.equal("2\n", shell("find cache -maxdepth 2 -type f | wc -l"))
    assert.same({ "", "2 cached" }, { shell("find cache -size +800k"), run() })
  end)

  it("serves a copy of lua-cuda in another folder", function()
    local code = [[local compiled = require("spec.support.compiled")
      cuda.set_tuning("always") cuda.ones(3):sum() print(#compiled)]]
    local cache = "LUA_CUDA_CACHE_DIR=" .. folder / "cache"
    support.shell("cp -r lua " .. folder / "moved")
    support.prints("1\n", support.run(kind, code, cache))
    local moved = (" LUA_PATH='%s/?.lua;%s/?/init.lua;./?.lua'"):format(folder / "moved", folder / "moved")
    support.prints("0\n", support.run(kind, code, cache .. moved))
  end)

  it("compiles a batch in few units, and then serves each of its kernels alone", function()
    local code = [[local builtin, templates = require("cuda.kernels.builtin"), require("cuda.kernels.templates")
      local core, compiled = require("cuda.core"), require("spec.support.compiled")
      local spread = templates.declare("spectral.h", { spread_marks = {} }).spread_marks
      for i = FIRST, 3 * core.count_cores() do templates.want(spread(i), cuda.device(), false) end
      builtin.compile_wanted(cuda.device())
      local count, units = 0, {}
      for _, output in ipairs(compiled) do
        count, units[output.binary] = count + (units[output.binary] and 0 or 1), true
      end
      io.write(count == core.count_cores() and "a unit for each core" or count)]]
    local cache = "LUA_CUDA_CACHE_DIR=" .. folder / "cache"
    support.prints("a unit for each core", support.run(kind, code:gsub("FIRST", "1"), cache))
    support.prints("0", support.run(kind, code:gsub("FIRST", "3"), cache))
  end)

  it("is shared by processes that run at once", function()
    local command = "$LUA -l cuda -e 'cuda.set_tuning[[always]] print(cuda.ones(3):sum())' & "
    local printed = shell(
      ("export LUA_CUDA_DEVICE=%s LUA_CUDA_CACHE_DIR=cache; %s wait; find cache -maxdepth 2 -type f | wc -l"):format(
        kind,
        command:rep(3)
      )
    )
    assert.equal("3.0\n3.0\n3.0\n1\n", printed)
  end)
end)
