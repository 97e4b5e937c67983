-- From the user's source to loaded code, in two passes through the kernel service. The first lists the kernels and
-- globals. The second appends templates of signature.h that turn their types into constant tables, which are read from
-- the binary.
--
-- For `__global__ void f(float *x)`, the first pass finds the symbol _Z1fPf. The second gains the line
-- `LUA_CUDA_KERNEL(1, ::f)`, and its binary then has a table named lua_cuda_signature_1 with one pointer to f32.
local check = require("cuda.support.check")
local core = require("cuda.core")
local jobs = require("cuda.kernels.compiler.job")
local service = require("cuda.kernels.compiler.service")
local signature = require("cuda.kernels.compiler.signature")
local symbols = require("cuda.kernels.compiler.symbols")
local text = require("cuda.support.text")

---@class cuda.Listing
---@field kernels string[] symbols
---@field variables table<string, "global"|"const"> by symbol
---@field shared? table<string, integer> static shared memory by symbol, where the back end cannot tell
---@field epilogue? string

---@class cuda.Artifact
---@field image string
---@field kernels table<string, {symbol: string, parameters?: cuda.Parameter[], shared?: integer, overloaded?: boolean}>
---@field globals table<string, table>
---@field has_variables boolean kernels can change a global
---@field opaque? boolean its symbols cannot be listed

---@class cuda.Item a kernel or a global
---@field kind "kernel"|"overloaded"|"global"|"const"
---@field name string
---@field symbol string

local compiler = {}

local CHECKS_HEADERS = { gpu = "gpu_checks.h", cpu = "cpu/checks.h" }
local TOOLKIT_NAMESPACES = check.names("cuda thrust cub cooperative_groups nvcuda")
local BUILT_IN_VARIABLES = check.names("threadIdx blockIdx blockDim gridDim warpSize")

---@param job cuda.Job
---@param name string
---@return boolean
local function is_the_users(job, name)
  if name:find("^lua_cuda") or name:find("^__") or BUILT_IN_VARIABLES[name] then
    return false
  elseif TOOLKIT_NAMESPACES[name:match("^([%w_]+)::")] or name:find("^nv::target::") then
    return false
  end
  return job.source:find(name:match("[%w_]+$"), 1, true) ~= nil or #job.folders > 0 or next(job.headers) ~= nil
end

---@param listing cuda.Listing
---@param name string
---@return integer?
local function static_shared(listing, name)
  local plain, total = name:match("([%w_]+)%f[<\0]"), 0
  for symbol, size in pairs(listing.shared or {}) do
    total = total + (symbol:find(#plain .. plain, 1, true) and size or 0)
  end
  return listing.shared and total
end

---@param job cuda.Job
---@param listing cuda.Listing
---@param listed cuda.Output
---@return cuda.Item[]
local function list_items(job, listing, listed)
  local items, by_name = {}, {}
  local function add(kind, name, symbol)
    if by_name[name] then
      by_name[name].kind = by_name[name].symbol == symbol and kind or "overloaded"
      return
    end
    by_name[name] = { kind = kind, name = name, symbol = symbol }
    items[#items + 1] = by_name[name]
  end
  for _, symbol in ipairs(listing.kernels) do
    local name = symbols.source_name(symbol)
    if name then
      add("kernel", name, symbol)
    end
  end
  for _, name in ipairs(job.instances) do
    add("kernel", name, service.symbol_of(listed, name) or name)
  end
  for _, symbol in ipairs(text.sorted_keys(listing.variables)) do
    local name = symbols.source_name(symbol)
    if name and is_the_users(job, name) then
      add(listing.variables[symbol], name, symbol)
    end
  end
  return items
end

---@param listing cuda.Listing
---@param items cuda.Item[]
---@return string
local function epilogue_for(listing, items)
  local lines = { "", "", listing.epilogue }
  for i, item in ipairs(items) do
    local macro = item.kind == "kernel" and "KERNEL" or item.kind ~= "overloaded" and "GLOBAL"
    if macro then
      lines[#lines + 1] = ("LUA_CUDA_%s(%d, ::%s)"):format(macro, i, item.name:gsub("^::", ""))
    end
  end
  return table.concat(lines, "\n") .. "\n"
end

---@param job cuda.Job
---@param device cuda.Device
---@return cuda.Artifact
function compiler.build(job, device)
  local tool, listed = service.TOOLS[device.kind], service.compile({ jobs.with(job, { only_lists = true }) }, device)[1]
  local listing = tool.read_listing(job, listed)
  local items = list_items(job, listing, listed)
  local includes = { "signature.h", job.is_checked and CHECKS_HEADERS[device.kind] or nil }
  local second = jobs.with(job, { includes = includes, epilogue = epilogue_for(listing, items) })
  local output = service.compile({ second }, device)[1]

  local artifact = { image = tool.image_of(job, output), kernels = {}, globals = {}, has_variables = false }
  local exported = symbols.exported_by(output.binary)
  for i, item in ipairs(items) do
    -- The CPU device reaches kernels and globals through wrappers, which the epilogue has defined.
    local wrapper = (item.kind == "kernel" and "lua_cuda_kernel_" or "lua_cuda_global_") .. i
    local symbol = exported[wrapper] and wrapper or service.symbol_of(output, item.name) or item.symbol
    if item.kind == "overloaded" then
      artifact.kernels[item.name] = { symbol = symbol, overloaded = true }
    elseif item.kind == "kernel" then
      local parameters = signature.of_kernel(exported["lua_cuda_signature_" .. i])
      artifact.kernels[item.name] =
        { symbol = symbol, parameters = parameters, shared = static_shared(listing, item.name) }
    else
      local variable = signature.of_variable(exported["lua_cuda_variable_" .. i])
      variable.symbol, artifact.globals[item.name] = symbol, variable
      artifact.has_variables = artifact.has_variables or item.kind == "global" and not variable.const
    end
  end
  return artifact
end

---@param artifact {image: string, has_variables?: boolean}
---@param device cuda.Device
---@return any code
function compiler.load(artifact, device)
  local start = core.clock()
  local loaded, code = check.attempt(core.load_code, device, artifact.image, artifact.has_variables)
  core.note_compiling(start, "load")
  if loaded then
    return code
  end
  local driver, nvrtc = device.kind == "gpu" and select(2, core.versions()), service.TOOLS.gpu
  if driver and nvrtc.version() > driver then
    local versions = "NVRTC is version %s and the driver is for CUDA %s; if that is the cause, update the driver: %s"
    check.fail(versions, text.version(nvrtc.version()), text.version(driver), code)
  end
  error(code, 0)
end

return compiler
