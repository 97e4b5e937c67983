-- What the specs share.
local assert = require("luassert")
local busted = require("busted")
local core = require("cuda.core")
local cuda = require("cuda")
local sampled = require("spec.support.sampled")

local support = {}

local chosen = os.getenv("LUA_CUDA_DEVICE")
support.has_gpu = (chosen and cuda.device(chosen).kind or "gpu") == "gpu" and cuda.device_count() > 0

-- A form has a kind of device, the end of its title, and when it tunes.
local CPU, GPU = { "cpu", " #cpu", "auto" }, { "gpu", " #gpu", "auto" }
local TUNED_CPU, TUNED_GPU = { "cpu", ", tuned #cpu", "always" }, { "gpu", ", tuned #gpu", "always" }
local EMULATED = { "emulated", " in the GPU's form #cpu", "always" }

local function describe_for(forms, title, body)
  local _, globals = debug.getupvalue(debug.getinfo(3, "f").func, 1) -- of the spec file
  for _, form in ipairs(forms) do
    local kind, ending, tuning = table.unpack(form)
    busted.describe(title .. ending, function()
      if kind == "gpu" and not support.has_gpu then
        globals.it = busted.pending -- busted keeps the assignment to this block
      elseif kind == "emulated" then
        function globals.it(name, test)
          return (sampled.has(title .. name, 4) and busted.it or busted.pending)(name, test)
        end
      end
      busted.before_each(function()
        cuda.set_device(kind == "gpu" and "gpu" or "cpu")
        cuda.set_tuning(tuning)
        core.emulate_generated(kind == "emulated")
      end)
      busted.after_each(function()
        cuda.set_tuning("auto")
        core.emulate_generated(false)
      end)
      body(kind)
    end)
  end
end

-- Describes `title` once for each kind of device, which is current in its specs. `body` gets the device's
-- name.
function support.each_device(title, body)
  describe_for({ CPU, GPU }, title, body)
end

-- The same, which starts on ready-made kernels, and then again with tuned ones. It also describes it as "emulated":
-- the CPU device then runs generated kernels as a GPU would.
function support.each_generator(title, body)
  describe_for({ CPU, TUNED_CPU, EMULATED, GPU, TUNED_GPU }, title, body)
end

function support.on_gpu(title, body)
  if not support.has_gpu then
    return busted.pending(title .. " #gpu")
  end
  busted.it(title .. " #gpu", function()
    cuda.device("gpu"):with(body)
  end)
end

-- Asserts that f(...) raises a string that holds `text`, and returns it.
function support.fails(text, f, ...)
  local succeeded, message = pcall(f, ...)
  assert.is_false(succeeded, "no error, where one was to say: " .. text)
  assert.is_truthy(message:find(text, 1, true), ("%q does not say %q"):format(message, text))
  return message
end

function support.holds(expected, data)
  assert.same(expected, data:totable())
end

-- 1, 2, 3, ... in row-major order.
function support.counting(shape, dtype, options)
  local buffer = cuda.empty(shape, dtype or "i32", options)
  return buffer:copy(cuda.arange(1, buffer.size, "i64"):reshape(buffer.shape))
end

-- 0 to count - 1, in an order that looks random. The factor is prime.
function support.shuffled(count)
  return cuda.arange(0, count - 1, "i64") * 2654435761 % count
end

-- A count that fills many blocks, and no whole one at its end, and that this kind of device soon gets through.
function support.many(kind)
  if kind == "gpu" and not os.getenv("SLOW_DEVICE") then
    return 20000003
  end
  return kind == "emulated" and 70001 or 300007
end

function support.equals(expected, found)
  assert.same(expected.shape, found.shape)
  assert.equal(0, expected:ne(found):sum(), "elements differ")
end

support.delay = require("spec.support.delay")

function support.quote(text)
  return "'" .. text:gsub("'", [['\'']]) .. "'"
end

-- Gives what the command printed, on both outputs, and its exit status. $LUA is the interpreter under test,
-- and $CHECKER is empty but for `make memcheck`.
function support.shell(command)
  local leave_checker = os.getenv("CHECKER") and "unset LD_PRELOAD NVTX_INJECTION64_PATH; " or ""
  local pipe = io.popen(leave_checker .. "export LUA=${LUA:-lua5.4}; (" .. command .. ") 2>&1")
  local printed = pipe:read("a")
  local _, how, status = pipe:close()
  return printed, how == "signal" and 128 + status or status
end

-- A Python that has these modules, or nil. Debian's packages are for its own, which may not be the first on PATH.
function support.python(modules)
  local command = 'for p in python3 /usr/bin/python3; do $p -c "import %s" 2>&- && echo $p && break; done'
  return support.shell(command:format(modules)):match("%S+")
end

-- Runs code in a new interpreter with the module loaded.
function support.run(device, code, environment)
  local command = "LUA_CUDA_DEVICE=%s %s $LUA -l cuda -e %s"
  return support.shell(command:format(device, environment or "", support.quote(code)))
end

-- Code after which a process finds no NVRTC.
support.NO_NVRTC = "require('cuda') require('cuda.kernels.compiler.toolkit').find = function() end "

support.has_locales = select(2, support.shell("test -e /usr/share/i18n/locales/tr_TR")) == 0

--- Builds the locale tr_TR, which has a decimal comma, and whose i is not the small I. Gives a process's settings.
function support.make_turkish(folder)
  support.shell("localedef -i tr_TR -f ISO-8859-9 " .. folder / "tr_TR")
  return "ASAN_OPTIONS=detect_leaks=0 LOCPATH=" .. folder.path
end

local STAND_IN = (package.searchpath("cuda.core", package.cpath):gsub("cuda/core%.so$", "stand-in"))
support.has_stand_in = os.rename(STAND_IN, STAND_IN) == true -- it is built with the toolkit

-- Runs code on the stand-in driver, as the named card. The global `driver` plans its failures.
function support.run_on_stand_in(card, code, environment)
  local start = ("driver = package.loadlib(%q, 'luaopen_stand_in')() "):format(STAND_IN .. "/libcuda.so.1")
  local settings = ("STAND_IN_CARD=%s LD_LIBRARY_PATH=%s:$LD_LIBRARY_PATH "):format(
    support.quote(card),
    support.quote(STAND_IN)
  )
  return support.run("gpu", start .. code, settings .. (environment or ""))
end

function support.with_stand_in(title, body)
  local it = support.has_stand_in and busted.it or busted.pending
  it(title .. " #standin", body)
end

-- Asserts that a process printed exactly this, and ended well.
function support.prints(expected, printed, status)
  assert.same({ expected, 0 }, { printed, status })
end

-- A folder that goes when it is closed. `folder / name` is a path in it.
function support.folder()
  local path = support.shell("mktemp -d"):match("[^\n]*")
  return setmetatable({ path = path }, {
    __div = function(_, name)
      return path .. "/" .. name
    end,
    __call = function()
      return (support.shell("ls -A " .. support.quote(path)))
    end,
    __close = function()
      support.shell("rm -rf " .. support.quote(path))
    end,
  })
end

function support.read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read("a")
end

function support.write(path, bytes)
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(bytes))
  return path
end

support.SCALARS = { "bool", "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f16", "bf16", "f32", "f64" }

return support
