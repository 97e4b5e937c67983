-- Hands requests to the kernel service, which is in src/compiler. host.lua and nvrtc.lua describe their compiler to
-- it, and choose its options.
local core = require("cuda.core")
local failure = require("cuda.kernels.compiler.failure")
local system = require("cuda.support.system")
local text = require("cuda.support.text")

---src/compiler/service.h explains the fields of these three.
---@class cuda.Compiler
---@field is_nvrtc? boolean
---@field path string
---@field builtins? string
---@field target string
---@field system_folders string[]
---@field cache? string
---@field cache_limit? integer
---@field only_looks? boolean

---@class cuda.Request
---@field source string
---@field name string
---@field options string[]
---@field folders string[]
---@field header_names string[]
---@field header_texts string[]
---@field prelude string[]
---@field may_share_unit? boolean
---@field expressions string[]
---@field architecture? integer
---@field is_minimal? boolean
---@field wants_binary? boolean
---@field wants_ptx? boolean

---@class cuda.Output
---@field binary string
---@field ptx? string
---@field symbols string
---@field warnings string
---@field log? string
---@field is_cached boolean

local TOOLS = { gpu = require("cuda.kernels.compiler.nvrtc"), cpu = require("cuda.kernels.compiler.host") }

local service = {
  TOOLS = TOOLS,
  cache_limit = 256 << 20,
  announce = nil, ---@type (fun(): table?)? is called before a wait for a compiler, and its result is closed after it
}

-- The C library's headers are files, since a header in memory would hide the toolkit's own of the same name.
local C_LIBRARY = system.folder_of_caller() .. "/include"

---@return string?
function service.cache_folder()
  local function setting(variable, below)
    local value = os.getenv(variable)
    return value and value ~= "" and value .. below or nil
  end
  return setting("LUA_CUDA_CACHE_DIR", "/kernels")
    or setting("XDG_CACHE_HOME", "/lua-cuda/kernels")
    or setting("HOME", "/.cache/lua-cuda/kernels")
end

---The headers to put before the source. The user's macros come last, so that they touch none of ours.
---@param job cuda.Job
---@return string[]
local function prelude_of(job)
  local names = { "lua-cuda/standard.h" }
  -- nvcc's own headers bring in <stdint.h>, and source that was written for NVRTC defines those types itself.
  if not job.source:find("typedef[^;]*int%d+_t%s*;") and not job.source:find("using%s+u?int%d+_t") then
    names[#names + 1] = "lua-cuda/integers.h"
  end
  for _, name in ipairs(job.includes or {}) do
    names[#names + 1] = "lua-cuda/" .. name
  end
  names[#names + 1] = "lua-cuda/defines.h"
  return names
end

---@param job cuda.Job
---@param device cuda.Device
---@return cuda.Request
local function request_for(job, device)
  local request = {
    source = job.source .. (job.epilogue or ""),
    name = job.name,
    folders = job.folders,
    header_names = text.sorted_keys(job.headers),
    header_texts = {},
    prelude = prelude_of(job),
    may_share_unit = job.may_share_unit,
  }
  for i, name in ipairs(request.header_names) do
    request.header_texts[i] = job.headers[name]
  end
  if not job.headers["lua-cuda/defines.h"] then
    table.insert(request.header_names, "lua-cuda/defines.h")
    table.insert(request.header_texts, job.macros)
  end
  TOOLS[device.kind].complete(request, job, device)
  return request
end

---@param device cuda.Device
---@return cuda.Compiler
local function compiler_for(device)
  local compiler = TOOLS[device.kind].describe(device)
  compiler.cache, compiler.cache_limit = service.cache_folder(), service.cache_limit
  -- Our C library comes before the toolkit's folder, which may be /usr/include.
  table.insert(compiler.system_folders, 1, C_LIBRARY)
  return compiler
end

---@param jobs cuda.Job[]
---@param device cuda.Device
---@param only_looks boolean
---@return cuda.Output[]
local function submit(jobs, device, only_looks)
  local compiler, requests = compiler_for(device), {}
  compiler.only_looks = only_looks
  for i, job in ipairs(jobs) do
    requests[i] = request_for(job, device)
  end
  return core.compile(compiler, requests)
end

---@param jobs cuda.Job[]
---@param device cuda.Device
---@return cuda.Output[]? outputs nil unless the cache has them all
function service.find(jobs, device)
  local outputs = submit(jobs, device, true)
  for _, output in ipairs(outputs) do
    if not output.is_cached then
      return nil
    end
  end
  return outputs
end

---Compiles on the background thread.
---@param job cuda.Job
---@param device cuda.Device
---@return userdata compile for core.finish_compile
function service.start(job, device)
  return core.start_compile(compiler_for(device), request_for(job, device))
end

---Compiles the jobs together, or finds them in the cache. It raises if one does not compile.
---@param jobs cuda.Job[]
---@param device cuda.Device
---@return cuda.Output[]
function service.compile(jobs, device)
  local start, tool = core.clock(), TOOLS[device.kind]
  local outputs = service.announce and service.find(jobs, device)
  if not outputs then
    local _ <close> = service.announce and service.announce()
    outputs = submit(jobs, device, false)
  end
  core.note_compiling(start, "compile")
  for i, output in ipairs(outputs) do
    if output.log then
      failure.raise(jobs[i], output.log, tool.advise(jobs[i], output.log))
    end
  end
  return outputs
end

---The symbol that NVRTC gave to a template's instance.
---@param output {symbols: string}
---@param instance string
---@return string?
function service.symbol_of(output, instance)
  for expression, symbol in output.symbols:gmatch("([^\n]*)\n([^\n]*)\n") do
    if expression == instance then
      return symbol
    end
  end
end

return service
