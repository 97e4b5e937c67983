local support = require("spec.support")
local terminal = require("spec.native.terminal")

local PATIENCE_MS = 120000
local UP, CTRL_C, CTRL_D = "\27[A", "\3", "\4"
local ANNOUNCEMENT = "compiling%.%.%.\r +\r" -- with what erases it

local has_libedit = not require("cuda.console.prompt.editor").open()

local Prompt = {}
Prompt.__index = Prompt

-- Gives what was shown up to the end of the first match, as plain lines.
function Prompt:await(pattern)
  while true do
    local plain = self.unread:gsub("\27%[[%d;?]*%a", ""):gsub(ANNOUNCEMENT, ""):gsub("\r", "")
    local _, stop = plain:find(pattern)
    if stop then
      self.unread = plain:sub(stop + 1)
      return plain:sub(1, stop)
    end
    local more = terminal.read(self.descriptor, PATIENCE_MS)
    self.unread = self.unread .. assert(more, ("%q never came, after:\n%s"):format(pattern, plain))
  end
end

function Prompt:type(keys)
  assert(terminal.type(self.descriptor, keys))
  return self
end

-- Enters a line, and gives what is printed before the next prompt.
function Prompt:enter(keys)
  self:type(keys .. "\r"):await("\n")
  self.unread = "\n" .. self.unread
  return self:await("\n>>? $"):match("^\n?(.-)\n>>? $")
end

function Prompt:leave()
  self:type(CTRL_D)
  self.status = terminal.finish(self.descriptor, self.process, false)
  return self.status
end

function Prompt:__close()
  self.status = self.status or terminal.finish(self.descriptor, self.process, true)
end

local function open(kind, folder, settings)
  local command =
    "exec env -u LUA_CUDA_CHECKS TERM=xterm LUA_CUDA_DEVICE=%s XDG_STATE_HOME=%s %s ${LUA:-lua5.4} bin/lua-cuda"
  local prompt = setmetatable({ unread = "" }, Prompt)
  prompt.descriptor, prompt.process = terminal.start(command:format(kind, folder.path, settings or ""))
  prompt.banner = prompt:await("\n> $")
  return prompt
end

-- It runs until the flag is set from the host.
local SPIN = [[flag = cuda.zeros(1, "i32", { memory = "pinned" }) x = cuda.zeros(1) kept = cuda.arange(1, 3) ]]
  .. [[spin = cuda.kernel("__global__ void f(float *x, size_t flag) { while (!*(volatile int *)flag) {} *x = 7; }")]]

support.each_device("the prompt", function(kind)
  it("prints values, keeps the last, and takes several lines", function()
    local folder <close> = support.folder()
    local prompt <close> = open(kind, folder)
    assert.matches("^lua%-cuda [%d.]+, Lua 5.%d, on " .. kind .. ":0 .*Checks are on", prompt.banner)
    assert.equal("{1, 2, 3}\nf32 {3} buffer on " .. kind .. ":0", prompt:enter("cuda.arange(1, 3)"))
    assert.equal('{1.0, 2.0, 3.0}\tnil\t{a = {"b"}}', prompt:enter("_:totable(), nil, { a = { 'b' } }"))
    assert.equal("", prompt:enter("local function twice(x)"))
    assert.equal("", prompt:enter("  local y = 2 * x return y end"))
    assert.equal("", prompt:enter("local a <const>, b = twice(1), twice(2)"))
    assert.equal("", prompt:enter("a +"))
    assert.equal("6", prompt:enter("b"))
    assert.equal("5", prompt:enter("#'né!' + 1"))
    assert.equal(0, prompt:leave())
  end)

  it("reports errors without a traceback, checks kernels, and helps", function()
    local folder <close> = support.folder()
    local prompt <close> = open(kind, folder)
    assert.equal("unknown cuda function 'zeroes'; did you mean 'zeros'?", prompt:enter("cuda.zeroes(1)"))
    assert.equal("unexpected symbol near ')'", prompt:enter("x = )"))
    assert.equal(
      "f, line 1: thread (4, 0, 0) of block (0, 0, 0) wrote 4 bytes just past the end of argument 1, f32 {4}",
      prompt:enter('x = cuda.zeros(4) cuda.kernel("__global__ void f(float *x) { x[threadIdx.x] = 1; }")(4, x)')
    )
    assert.equal("4.0", prompt:enter("x:sum()"))
    for typed, shown in pairs({
      ["?"] = "Positions start at 1",
      help = "Positions start at 1",
      cuda = "Positions start at 1",
      ["cuda.help"] = "Positions start at 1",
      ["cuda.fft"] = "irfft",
      ["x.sort"] = "buffer:sort%(",
      ["?atomicAdd"] = "as one step",
      ["? choosing the threads"] = "exactly 10 blocks",
    }) do
      assert.matches(shown, prompt:enter(typed))
    end
  end)

  it("says when it waits for a compiler, and only then", function()
    local folder <close> = support.folder()
    local prompt <close> = open(kind, folder, "LUA_CUDA_CACHE_DIR=" .. folder / "cache")
    local function is_announced(line)
      local shown = ""
      prompt:type(line .. " print('do' .. 'ne')\r")
      while not shown:find("done.*> ") do
        shown = shown .. assert(terminal.read(prompt.descriptor, PATIENCE_MS), shown)
      end
      return shown:find(ANNOUNCEMENT) ~= nil
    end
    assert.is_false(is_announced("x = cuda.rand(9):sort():exp():sum()"))
    assert.is_true(is_announced("f = cuda.kernel('__global__ void f() {}')"))
    assert.is_false(is_announced("f = cuda.kernel('__global__ void f() {}')"))
  end)

  it("goes on after Ctrl-C in the middle of a compile, in the background or not", function()
    local folder <close> = support.folder()
    local prompt <close> = open(kind, folder, "LUA_CUDA_CACHE_DIR=" .. folder / "cache")
    prompt:enter("tunings = require('spec.support.tunings') x = cuda.ones(9) function work() y = x + x end")
    prompt:type("tunings.start(work) io.write('loop', 'ing\\n') while true do end\r"):await("looping\n")
    prompt:type(CTRL_C):await("interrupted[^\n]*\n> $")
    assert.equal("18.0", prompt:enter("tunings.await(work) return y:sum()"))
    local add = "cuda.elementwise('x', 'x + 2')(x):sum()"
    prompt:type(add .. " + (function() while true do end end)()\r"):await("compiling%.%.%.")
    prompt:type(CTRL_C):await("interrupted[^\n]*\n> $")
    assert.equal("27.0", prompt:enter(add))
    assert.equal(0, prompt:leave())
  end)

  for _, checks in ipairs({ "false", "true" }) do
    it("leaves a wait at Ctrl-C with everything intact, checks being " .. checks, function()
      local folder <close> = support.folder()
      local prompt <close> = open(kind, folder)
      prompt:enter(SPIN)
      local launch = "spin({ grid = 1, block = 1 }, x, flag.ptr)"
      prompt:enter(
        ("cuda.set_checks(%s) flag[1] = 1 %s x[1] = 0 flag[1] = 0 return kept[1], x[1]"):format(checks, launch)
      )
      prompt:enter("host = cuda.wrap(flag.ptr, 1, 'i32', { memory = 'pageable' })")
      for _, wait in ipairs({ launch .. " print(x[1])", "cuda.synchronize()", "x:to('pageable')" }) do
        prompt:type("io.write('wait', 'ing\\n') " .. wait .. "\r"):await("waiting\n")
        os.execute("sleep 0.5") -- so that the wait has begun
        prompt:type(CTRL_C):await("\ninterrupted[^\n]*\n> $")
      end
      assert.equal("3.0", prompt:enter("kept[3]"))
      assert.equal("7.0\t13.0", prompt:enter("host[1] = 1 return x[1], (kept:sum() + x[1])"))
      assert.equal(0, prompt:leave())
    end)
  end
end)

describe("the prompt", function()
  local it_edits = has_libedit and it or pending

  it("gives the user's statement and line in errors and profiles", function()
    local folder <close> = support.folder()
    local prompt <close> = open("cpu", folder)
    prompt:enter("function f(x)")
    prompt:enter("  return x:reshape(3) end")
    assert.matches(
      "^cannot reshape[^\n]*\n  at line 2 of statement 1: return x:reshape%(3%) end$",
      prompt:enter("f(cuda.ones(4))")
    )
    assert.matches(
      "\nstatement 3:1 +fill .* cuda.profile%(cuda.zeros, 9%)\n",
      prompt:enter("cuda.profile(cuda.zeros, 9)")
    )
  end)

  it("tells of the user's variables, and explains Lua's traps", function()
    local folder <close> = support.folder()
    local prompt <close> = open("cpu", folder)
    prompt:enter("x = cuda.arange(1, 4) t = cuda.frame({ { 'x', x } }) big, odd, n = x:gt(2), (x % 2):eq(1), 7")
    assert.matches("Methods: :abs.*\nt.x is: f32 {4} buffer", prompt:enter("?t.x"))
    assert.equal("n is a Lua number: 7", prompt:enter("?n"))
    assert.matches("^cuda.load%(", prompt:enter("?load"))
    assert.matches("x:eq(value)", prompt:enter("t[t.x == 2]"), 1, true)
    assert.matches("x:eq(value)", prompt:enter("x[x ~= 2]"), 1, true)
    assert.matches("write a & b$", prompt:enter("t[big and odd]"))
    assert.matches("write a | b$", prompt:enter("x[x:lt(2) or t.x:gt(3)]"))
    assert.equal("true", prompt:enter("big:any() and odd and x:gt(0):all() and 'big and odd' ~= nil"))
    prompt:enter("k = cuda.kernel([[__global__ void f(float *x, int *i) {")
    assert.matches("'x[i[0]]' ends the string", prompt:enter("x[i[0]] = 1;"), 1, true)
    prompt:enter("n = 1")
    assert.equal("unexpected symbol near ')'", prompt:enter("x = [[a[1] ]] .. '[[a[b]]' .. )"))
  end)

  it("leaves make alone at Ctrl-C", function()
    local folder <close> = support.folder()
    local command = "exec env -u MAKEFLAGS -u MAKELEVEL TERM=xterm LUA_CUDA_DEVICE=cpu XDG_STATE_HOME=%s "
      .. "make -o ready-made repl ENVIRONMENT= LUA=${LUA:-lua5.4}"
    local prompt <close> = setmetatable({ unread = "" }, Prompt)
    prompt.descriptor, prompt.process = terminal.start(command:format(folder.path))
    prompt:await("\n> $")
    prompt:type("io.write('loop', 'ing\\n') while true do end\r"):await("looping\n")
    prompt:type(CTRL_C):await("interrupted[^\n]*\n> $")
    assert.equal(0, prompt:leave())
  end)

  it("stops a loop, and drops a line, at Ctrl-C", function()
    local folder <close> = support.folder()
    local prompt <close> = open("cpu", folder)
    prompt:type("n = 0 io.write('loop', 'ing\\n') while true do n = n + 1 end\r"):await("looping\n")
    prompt:type(CTRL_C):await("interrupted[^\n]*\n> $")
    prompt:enter("for i = 1, 2 do")
    prompt:type("n = nil"):await("nil")
    os.execute("sleep 0.2")
    prompt:type(CTRL_C):await("\n> $")
    assert.equal("number", prompt:enter("type(n)"))
  end)

  it_edits("completes names, methods, columns, topics and paths", function()
    local folder <close> = support.folder()
    local prompt <close> = open("cpu", folder)
    support.write(folder / "readings.csv", "")
    prompt:enter("weights = cuda.arange(1, 3) t = cuda.frame({ { 'height', weights }, { 'heat', weights } })")
    assert.equal("6.0", prompt:enter("wei\t:cumsu\t()[3]"))
    assert.equal("3.0", prompt:enter("t.hei\t:argma\t() + 0.0"))
    assert.equal("cpu", prompt:enter("weights.dev\t.ki\t"))
    assert.equal("F32", prompt:enter("weights.dty\t:upp\t()"))
    assert.equal("2.0", prompt:enter("(weights + 1):argmi\t() + 1.0"))
    assert.equal(folder / "readings.csv", prompt:enter(("'%s\t'"):format(folder / "rea")))
    assert.matches("as one step", prompt:enter("?atomicAd\t"))
    prompt:type("t.he\t"):await("\nheat +height\n> t.he")
  end)

  it_edits("runs nothing of the user's to complete", function()
    local folder <close> = support.folder()
    local prompt <close> = open("cpu", folder)
    prompt:enter("calls = 0 function trap() calls = calls + 1 return {} end")
    prompt:enter(
      "spy = setmetatable({ inner = 1 }, { __index = trap, __pairs = trap, __len = trap, __tostring = trap })"
    )
    prompt:enter("setmetatable(_G, { __index = trap }) calls = 0")
    assert.equal("1", prompt:enter("spy.in\t -- spy.absent.\t trap().\t absent.\t spy:\t"))
    assert.equal("0", prompt:enter("calls"))
  end)

  it_edits("recalls whole statements, in a later run too", function()
    local folder <close> = support.folder()
    do
      local prompt <close> = open("cpu", folder)
      prompt:enter("6 *")
      prompt:enter("7")
      prompt:leave()
    end
    local prompt <close> = open("cpu", folder)
    prompt:type(UP .. "\r"):await("\n42\n")
  end)

  -- A pipe stands in for cuBLAS, so the opening lasts until something writes to it.
  support.with_stand_in("has finished opening cuBLAS before a kernel of the user's can run", function()
    local folder <close> = support.folder()
    local code = [[local folder, source = %q, "__global__ void f() {}"
      cuda.kernel(source)
      os.execute("cd " .. folder .. " && mkfifo library")
      os.execute("cd " .. folder .. " && (sleep 1; touch opened; timeout 9 tee library </dev/null) &")
      require("cuda.core").warm_up(cuda.device(), folder .. "/library")
      cuda.kernel(source)
      io.write(io.open(folder .. "/opened") and "after" or "before")]]
    assert.matches("^after", (support.run_on_stand_in("H100", code:format(folder.path))))
  end)

  it("works without libedit, and says what it lacks", function()
    local folder <close> = support.folder()
    support.write(folder / "libedit.so.2", "")
    support.write(folder / "libedit.so.0", "")
    local prompt <close> = open("cpu", folder, ("LD_LIBRARY_PATH=%s:$LD_LIBRARY_PATH"):format(folder.path))
    assert.matches("completion need libedit: install it", prompt.banner)
    assert.equal("3", prompt:enter("1 + 2"))
    os.execute("sleep 0.2")
    prompt:type("4" .. CTRL_C):await("\n> $")
    assert.equal("3", prompt:enter("_"))
    assert.equal(0, prompt:leave())
  end)
end)
