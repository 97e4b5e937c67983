local cuda = require("cuda")
local support = require("spec.support")

local function lua_cuda(words, input)
  local command = "printf %%s %s | LUA_CUDA_DEVICE=cpu $LUA bin/lua-cuda %s"
  return support.shell(command:format(support.quote(input or ""), words))
end

describe("the lua-cuda command", function()
  it("gives a script the arguments and the exit status that lua gives", function()
    local folder <close> = support.folder()
    for _, code in ipairs({
      "#!/usr/bin/env lua-cuda\nprint(#arg, arg[0], arg[2], select('#', ...), ...)",
      "os.exit(3)",
      "os.exit(false, true)",
      "KEPT = setmetatable({}, { __gc = function() print('closed') end })",
      "local function f() error('bad') end f()",
      "error({})",
      "error(setmetatable({}, { __tostring = function() return 'mine' end }))",
      "x = = 1",
    }) do
      local words = support.write(folder / "job.lua", code) .. " a '' --help"
      local expected, expected_status = support.shell("$LUA " .. words)
      local printed, status = lua_cuda(words)
      expected = expected:gsub("^[^\n]-lua[%d.]*: ", "lua-cuda: ", 1):gsub("\t%[C%]: in %?\n$", "")
      if code == "error({})" then -- we add the traceback
        printed = printed:match("^[^\n]*\n")
        expected = expected:match("^[^\n]*\n")
      end
      assert.same({ expected, expected_status }, { printed, status })
    end
    assert.same({ "lua-cuda: cannot open absent.lua: No such file or directory\n", 1 }, { lua_cuda("absent.lua") })
  end)

  it("says where a kernel's source has ended its own string", function()
    local folder <close> = support.folder()
    local code = "-- x[y[1]]\nlocal source = [[\n  y[i] = x[idx[i]];\n}]]"
    for _, words in ipairs({ "", support.write(folder / "job.lua", code), "-e " .. support.quote(code) }) do
      assert.matches(":4: unexpected symbol near '}'\nThe ]] in 'x[idx[i]]' ends", (lua_cuda(words, code)), 1, true)
    end
  end)

  it("runs its input, and code", function()
    support.prints("3.0\n", lua_cuda("", "local x = cuda.ones(3)\nprint(x:sum())"))
    support.prints("1\n2\tb\n", lua_cuda("-e 'print(1)' - b", "print(2, ...)"))
    assert.matches("\n> 42\n> \n$", (lua_cuda("-i -e 'x = 6'", "x * 7\n")))
  end)

  it("checks and profiles when it is asked to", function()
    local overrun = [[cuda.kernel("__global__ void f(int *x) { x[1] = 1; }")(1, cuda.zeros(1, "i32"))]]
    local printed, status = lua_cuda("--check", overrun)
    assert.same({ 1, 1 }, { printed:find("^lua%-cuda: stdin:1: f, line 1: thread"), status })
    for ending, expected_status in pairs({ [""] = 0, ["os.exit(4)"] = 4, ["error('bad')"] = 1 }) do
      printed, status = lua_cuda("--profile", "\ncuda.zeros(9)\n" .. ending)
      assert.matches("\nstdin:2 +fill +1 .* on the device\nwaiting ", printed)
      assert.equal(expected_status, status)
    end
  end)

  it("says what it has, and how to get the rest", function()
    local printed = lua_cuda("--info")
    assert.matches("\n  CPU +cpu:0 .*\n  C%+%+ +/.*\n  libedit ", printed)
    assert.matches(support.has_gpu and "\n  GPU +gpu:0 " or "\n  GPU +", printed)
    local command = "LUA_CUDA_CXX=absent $LUA -e 'package.preload.dkjson = error' bin/lua-cuda --info"
    assert.matches(
      "C%+%+ +missing: LUA_CUDA_CXX names absent.*dkjson +missing: .*lua%-dkjson",
      (support.shell(command))
    )
    support.prints(("lua-cuda %s (%s)\n"):format(cuda._VERSION, _VERSION), lua_cuda("--version"))
    assert.matches("^usage: .*%-%-cflags", (lua_cuda("--help")))
    assert.same(
      { 1, 1 },
      { lua_cuda("--chek"):find("^lua%-cuda: unknown flag '%-%-chek'\nusage"), select(2, lua_cuda("-e")) }
    )
  end)

  it("gives the flags that compile a C module", function()
    local source = '#include <lua.h>\n_Static_assert(LUA_VERSION_NUM == 50%s, "");\n%s'
    source = source:format(_VERSION:sub(-1), support.has_stand_in and "#include <cuda.h>\n" or "")
    local command = "printf %%s %s | cc -fsyntax-only $($LUA bin/lua-cuda --cflags) -x c -"
    support.prints("", support.shell(command:format(support.quote(source))))
  end)
end)

describe("cuda.help", function()
  it("has every page and section of the guide", function()
    for path in support.shell("ls docs/*.md"):gmatch("[^\n]+") do
      local page = path:match("([%a-]+)%.md")
      if not (" architecture reference performance from-cuda-c "):find(" " .. page .. " ", 1, true) then
        assert.matches(path:gsub("%p", "%%%0") .. "\n\n%S", cuda.help(page))
        for heading in support.read(path):gmatch("\n## ([^\n]+)") do
          assert.is_truthy(cuda.help(heading):find(("%s (%s)\n\n"):format(heading, path), 1, true))
        end
      end
    end
    assert.matches("module:kernels%(", cuda.help("kernels"))
    support.fails("did you mean 'streams'", cuda.help, "streamss")
    assert.equal(cuda.help(), tostring(cuda))
  end)
end)
