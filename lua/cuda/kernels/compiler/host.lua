-- Compiles CUDA source for the CPU device, with the host's C++ compiler.
local check = require("cuda.support.check")
local core = require("cuda.core")
local failure = require("cuda.kernels.compiler.failure")
local headers = require("cuda.kernels.compiler.headers")
local symbols = require("cuda.kernels.compiler.symbols")
local system = require("cuda.support.system")

local host = {}

-- -fwrapv and -fno-strict-aliasing give what kernels expect of a GPU.
local FLAGS = "-std=c++17 -nostdinc -fPIC -fvisibility=hidden -fno-exceptions -fno-rtti -fno-threadsafe-statics "
  .. "-ffp-contract=off -fno-math-errno -fwrapv -fno-strict-aliasing -fdiagnostics-color=never"
-- A GPU has no arrays of variable length. -w would silence that error too.
local WARNINGS_OF =
  { gcc = "-Wno-narrowing -Wno-attributes -Wno-psabi -Werror=vla", clang = "-Wno-everything -Werror=vla" }
local MOST_STATIC_SHARED = 48 * 1024
local DYNAMIC_SHARED = '\nextern "C" { alignas(LUA_CUDA_SHARED_ALIGNMENT) __attribute__((__used__)) __thread char '
  .. "lua_cuda_shared[232448]; __attribute__((__used__)) void lua_cuda_nothing() {} }\n"

-- cpu/checks.h defines what these call. Padding after globals lets an overrun be told from the next one.
local CHECK_FLAGS = "-O1 -gdwarf-4 -fno-optimize-sibling-calls -fstack-protector-strong -U_FORTIFY_SOURCE "
  .. "-fno-access-control -fsanitize=kernel-address,alignment "
  .. "-Wl,--wrap=malloc,--wrap=_Znwm,--wrap=_Znam,--wrap=memcpy,--wrap=memset "
local CHECK_FLAGS_OF = {
  gcc = "--param asan-instrumentation-with-call-threshold=0 --param asan-stack=0 --param asan-globals=1",
  clang = "-mllvm -asan-instrumentation-with-call-threshold=0 -mllvm -asan-stack=0 -fno-sanitize-link-runtime",
}

local PROCESSOR_FACTS = { ["model name"] = true, flags = true, ["CPU part"] = true, Features = true }

---@return string
function host.compiler()
  local chosen = os.getenv("LUA_CUDA_CXX")
  if chosen and chosen ~= "" then
    return system.program(chosen) or check.fail("LUA_CUDA_CXX names %s, which is not a program", chosen)
  end
  return system.program("c++")
    or system.program("g++")
    or system.program("clang++")
    or check.fail("kernels on the CPU device need a C++ compiler: install g++ or clang++, or set LUA_CUDA_CXX")
end

---@return "gcc"|"clang"
function host.family()
  return core.real_path(host.compiler()):find("clang[^/]*$") and "clang" or "gcc"
end

local processor ---@type string?

---What -march=native depends on: a cache may be shared between machines.
---@return string
local function describe_processor()
  if not processor then
    local facts = {}
    for line in io.lines("/proc/cpuinfo") do
      if line == "" then
        break
      end
      if PROCESSOR_FACTS[line:match("^(.-)%s*:")] then
        facts[#facts + 1] = line
      end
    end
    processor = table.concat(facts)
  end
  return processor --[[@as string]]
end

---For our own loops. The tests that unswitching takes out of them are of Lua numbers, as in x ^ 2.
---@return string
local function vector_flags()
  local flags = "-O3 -march=native -fopenmp-simd -fno-trapping-math --param max-unswitch-insns=2000"
  return describe_processor():find("avx512f") and flags .. " -mprefer-vector-width=512" or flags
end

---@return string identity
---@return string[] folders
function host.identity()
  local path = core.real_path(host.compiler())
  return system.identity(path) .. FLAGS .. describe_processor(), {}
end

---@return {path: string} folder which goes when it is closed
function host.temporary_folder()
  local chosen = os.getenv("TMPDIR") or ""
  local path = (chosen ~= "" and core.real_path(chosen) or "/tmp") .. "/lua-cuda-" .. system.unique_name()
  local folder = setmetatable({ path = path }, {
    __close = function()
      system.remove_tree(path)
    end,
  })
  if not core.make_private_folder(path) then
    check.fail("cannot make %s, to compile a kernel; set TMPDIR to a folder that can be written", path)
  end
  return folder
end

---@param folder string
---@param files table<string, string>
local function write_files(folder, files)
  for name, contents in pairs(files) do
    system.make_folders(system.folder_of(folder .. "/" .. name))
    if not system.write(folder .. "/" .. name, contents) then
      check.fail("cannot write to %s, to compile a kernel; set TMPDIR to a folder with room", folder)
    end
  end
end

---Of NVRTC's options, those that the preprocessor takes apply here too.
---@param option string
---@return string?
local function translate(option)
  local long =
    { ["--define-macro"] = "-D", ["--undefine-macro"] = "-U", ["--include-path"] = "-I", ["--std"] = "-std=" }
  local name, value = option:match("^([%a-]+)=(.+)")
  local translated = long[name] and long[name] .. value or option
  return (translated:find("^%-[DUI].") or translated:find("^%-std=c%+%+2%d$")) and translated or nil
end

---The files in a rule that the compiler wrote for make, apart from those in `folder`.
---@param rule string
---@param folder string
---@return string[]
local function files_read(rule, folder)
  local paths = {}
  for word in rule:gsub("^output:", ""):gsub("\\\n", " "):gsub("\\ ", "\0"):gmatch("%S+") do
    local path = word:gsub("\0", " "):gsub("%$%$", "$"):gsub("\\#", "#")
    if path:sub(1, #folder) ~= folder then
      paths[#paths + 1] = path
    end
  end
  return paths
end

---@param job cuda.Job
---@param epilogue string
---@param mode string flags
---@param with_signatures boolean
---@return string output
---@return string[]? files that the compiler read
local function run(job, epilogue, mode, with_signatures)
  local temporary <close> = host.temporary_folder()
  local arguments, folder = { host.compiler() }, temporary.path
  write_files(folder .. "/ours", headers.built_in("cpu"))
  write_files(folder .. "/given", headers.given(job))
  write_files(folder .. "/source", { [job.name] = job.source .. epilogue })

  local function add(...)
    table.move({ ... }, 1, select("#", ...), #arguments + 1, arguments)
  end
  for flag in table.concat({ FLAGS, WARNINGS_OF[host.family()], mode }, " "):gmatch("%S+") do
    add(flag)
  end
  add("-I" .. folder .. "/given", "-iquote", ".")
  for _, option in ipairs(job.options) do
    add(translate(option))
  end
  for _, included in ipairs(job.folders) do
    add("-I" .. included)
  end
  for _, name in ipairs({ "lua-cuda/cpu/language.h", table.unpack(headers.prelude(job, "cpu", with_signatures)) }) do
    add("-include", folder .. (name == "lua-cuda/defines.h" and "/given/" or "/ours/") .. name)
  end
  add("-I" .. folder .. "/ours", "-I" .. headers.C_LIBRARY, "-MD", "-MT", "output", "-MF", folder .. "/rule")
  add("-o", folder .. "/output", "-x", "c++", folder .. "/source/" .. job.name)

  -- Variables such as CPATH would change the result behind the cache's back.
  local environment = { "LC_ALL=C", "TMPDIR=" .. folder }
  for _, name in ipairs({ "PATH", "LD_LIBRARY_PATH" }) do
    if os.getenv(name) then
      environment[#environment + 1] = name .. "=" .. os.getenv(name)
    end
  end
  local output = core.run_program(arguments, environment, folder .. "/log") and system.read(folder .. "/output")
  if not output then
    local log = (system.read(folder .. "/log") or ""):gsub(folder:gsub("%p", "%%%0") .. "/%a+/", "")
    local uses_ptx = job.source:find("%f[%w_]_*asm_*%f[^%w_]")
    failure.raise(job, log, uses_ptx and "The CPU device has no inline PTX.")
  end
  local rule = system.read(folder .. "/rule")
  ---@cast output string
  return output, rule and files_read(rule, folder .. "/")
end

---@param job cuda.Job
---@return cuda.Listing
function host.list(job)
  local uses = { "\n" }
  for i, instance in ipairs(job.instances) do
    uses[i + 1] = ("auto *lua_cuda_instance_%d = &%s;\n"):format(i, instance)
  end
  local listing = { kernels = {}, variables = {}, instances = {}, shared = {}, epilogue = DYNAMIC_SHARED }
  for _, symbol in ipairs(symbols.of_elf((run(job, table.concat(uses), "-O0 -c", false)))) do
    if symbol.kind == "function" and symbol.section == "lua_cuda_kernels" then
      listing.kernels[#listing.kernels + 1] = symbol.name
    elseif symbol.kind == "object" and symbol.section then
      listing.variables[symbol.name] = "global"
    elseif symbol.kind == "shared" and symbol.section then
      listing.shared[symbol.name] = symbol.size
    elseif symbol.kind == "shared" then -- every extern __shared__ array is the same memory
      listing.epilogue = listing.epilogue .. ('asm(".set %s, lua_cuda_shared");\n'):format(symbol.name)
    elseif symbol.name:find("^_ZTH") and not symbol.section then -- and needs no initialising
      listing.epilogue = listing.epilogue .. ('asm(".set %s, lua_cuda_nothing");\n'):format(symbol.name)
    end
  end
  return listing
end

---A GPU's assembler refuses a kernel with more. Both compilers have by now dropped the arrays that nothing uses.
---@param job cuda.Job
---@param library string
local function check_static_shared(job, library)
  local dynamic, shared = nil, {}
  for _, symbol in ipairs(symbols.of_elf(library)) do
    dynamic = symbol.name == "lua_cuda_shared" and symbol.value or dynamic
    shared[#shared + 1] = symbol.kind == "shared" and symbol or nil
  end
  local totals = {}
  for _, symbol in ipairs(shared) do
    local owner = symbol.name:match("^(_ZZ.*)E%d") or symbol.name -- a function, for a variable inside one
    totals[owner] = (totals[owner] or 0) + (symbol.value == dynamic and 0 or symbol.size)
    if totals[owner] > MOST_STATIC_SHARED then
      local message = "a kernel uses too much shared data (%d bytes, %d max); more must be extern __shared__"
      failure.raise(job, message:format(totals[owner], MOST_STATIC_SHARED))
    end
  end
end

---@param job cuda.Job
---@param _ cuda.Device
---@param epilogue string
---@return cuda.Compiled
function host.compile(job, _, epilogue)
  -- The epilogue takes the addresses of private members. The pass that lists has checked the user's own accesses.
  local flags = "-O2 -fno-access-control"
  if job.entries then
    flags = "-DLUA_CUDA_OWN_KERNELS " .. (job.is_emulated and "-O1" or vector_flags())
  elseif job.is_checked then
    flags = CHECK_FLAGS .. CHECK_FLAGS_OF[host.family()]
  end
  local library, files = run(job, epilogue, flags .. " -shared -Wl,--as-needed,-z,defs", true)
  if not job.entries then
    check_static_shared(job, library)
  end
  return { image = library, elf = library, instances = {}, files = files }
end

return host
