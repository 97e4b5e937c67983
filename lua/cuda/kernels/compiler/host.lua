-- How the host's C++ compiler builds CUDA source for the CPU device.
local check = require("cuda.support.check")
local core = require("cuda.core")
local failure = require("cuda.kernels.compiler.failure")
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
  .. "-fno-omit-frame-pointer -fno-access-control -fsanitize=kernel-address,alignment "
  .. "-Wl,--wrap=malloc,--wrap=_Znwm,--wrap=_Znam,--wrap=memcpy,--wrap=memset "
local CHECK_FLAGS_OF = {
  gcc = "--param asan-instrumentation-with-call-threshold=0 --param asan-stack=0 --param asan-globals=1 "
    .. "-fno-tree-loop-im -fno-tree-cselim -fno-tree-sink -fno-tree-dse", -- It takes shared memory for a thread's own.
  clang = "-mllvm -asan-instrumentation-with-call-threshold=0 -mllvm -asan-stack=0 -mllvm -asan-opt-globals=0 "
    .. "-fno-sanitize-link-runtime",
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

---@return boolean
function host.is_installed()
  return (check.attempt(host.compiler))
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

---The processor's features that a ready-made set may use. They are few, so that the set suits other machines. With
---FMA the elementary functions round differently, so a set has it exactly if tuned kernels do.
---@return string[]
local function portable_features()
  local features = {}
  for _, name in ipairs({ "avx2", "fma" }) do
    features[#features + 1] = describe_processor():find(" " .. name .. " ") and name or nil
  end
  return features
end

---@return string[] names of the one ready-made set that suits this processor
function host.set_names()
  return { table.concat({ "cpu", table.unpack(portable_features()) }, "-") }
end

---For our own loops. The tests that unswitching takes out of them are of Lua numbers, as in x ^ 2.
---@param job cuda.Job
---@return string
local function vector_flags(job)
  local flags = "-fopenmp-simd -fno-trapping-math --param max-unswitch-insns=2000"
  if job.is_ready_made then
    flags = (host.family() == "gcc" and "-O2 -fvect-cost-model=dynamic " or "-O2 ") .. flags
    return table.concat({ flags, table.unpack(portable_features()) }, " -m")
  end
  flags = "-O3 -march=native " .. flags
  return describe_processor():find("avx512f") and flags .. " -mprefer-vector-width=512" or flags
end

---@return cuda.Compiler
function host.describe()
  return { path = host.compiler(), target = describe_processor(), system_folders = {} }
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

---@param job cuda.Job
---@return string
local function flags_for(job)
  local linking = " -shared -Wl,--as-needed,-z,defs"
  if job.only_lists then
    return "-O0 -c"
  elseif job.is_ours then
    return "-DLUA_CUDA_OWN_KERNELS " .. (job.is_emulated and "-O0" or vector_flags(job)) .. linking
  elseif job.is_checked then
    return CHECK_FLAGS .. CHECK_FLAGS_OF[host.family()] .. linking
  end
  -- The epilogue takes the addresses of private members. The pass that lists has checked the user's own accesses.
  return "-O2 -fno-access-control" .. linking
end

---@param request cuda.Request
---@param job cuda.Job
function host.complete(request, job)
  request.options, request.expressions = {}, {}
  for flag in table.concat({ FLAGS, WARNINGS_OF[host.family()], flags_for(job) }, " "):gmatch("%S+") do
    table.insert(request.options, flag)
  end
  for _, option in ipairs(job.options) do
    request.options[#request.options + 1] = translate(option)
  end
  table.insert(request.prelude, 1, "lua-cuda/cpu/language.h")
  if not job.may_share_unit and not job.is_ready_made then
    table.insert(request.prelude, 2, "lua-cuda/cpu/intrinsics.h")
  end
  -- This compiler has no name expressions, so an instance is listed only if something uses it.
  for i, instance in ipairs(job.only_lists and job.instances or {}) do
    request.source = ("%s\nauto *lua_cuda_instance_%d = &%s;\n"):format(request.source, i, instance)
  end
end

---@param job cuda.Job
---@return string?
function host.advise(job)
  return job.source:find("%f[%w_]_*asm_*%f[^%w_]") and "The CPU device has no inline PTX."
end

---@param output cuda.Output
---@return cuda.Listing
function host.read_listing(_, output)
  local listing = { kernels = {}, variables = {}, shared = {}, epilogue = DYNAMIC_SHARED }
  for _, symbol in ipairs(symbols.of_elf(output.binary)) do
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
---@param output cuda.Output
---@return string
function host.image_of(job, output)
  if not job.is_ours and not job.is_checked then
    check_static_shared(job, output.binary)
  end
  return output.binary
end

return host
