-- What the compiler made of a module: its log, its PTX, its machine code and its use of registers. These come from one
-- more compile, at the first question, so that other modules pay nothing for them.
local check = require("cuda.support.check")
local core = require("cuda.core")
local job = require("cuda.kernels.compiler.job")
local service = require("cuda.kernels.compiler.service")
local target = require("cuda.kernels.compiler.target")
local toolkit = require("cuda.kernels.compiler.toolkit")

local inspect = {}

---@param module cuda.ModuleState
---@return {ptx?: string, binary?: string, warnings: string}
local function output_of(module)
  local source, image = module.job, module.artifact.image
  if not source then
    local is_ptx = not image:find("\0", 1, true)
    return { ptx = is_ptx and image or nil, binary = image:find("^\x7fELF") and image, warnings = "" }
  end
  local device = source.arch and target.stand_in(source.arch) or module.first_device
  local changes = device.kind == "gpu" and { is_inspected = true } or { only_lists = true }
  module.inspected = module.inspected or service.compile({ job.with(source, changes) }, device)[1]
  return module.inspected
end

---@param module cuda.ModuleState
---@param field "ptx"|"binary"
---@param what string
---@return string
local function code_of(module, field, what)
  if module.job and not module.job.arch and module.first_device.kind == "cpu" then
    check.fail('the CPU device has no %s; compile with {arch = "sm_90"} to see a GPU\'s', what)
  end
  return output_of(module)[field] or check.fail("%s holds no %s that can be read; load its source", module.name, what)
end

---@param module cuda.ModuleState
---@param name string of a kernel
---@return string
local function symbol_of(module, name)
  return module.artifact.kernels[name].symbol
end

---@param module cuda.ModuleState
---@return string
function inspect.log(module)
  return (output_of(module).warnings:gsub("%s+$", ""))
end

---@param module cuda.ModuleState
---@param name string
---@return string ptx of the module, without its other kernels
function inspect.ptx(module, name)
  local symbol = symbol_of(module, name)
  local ptx = code_of(module, "ptx", "PTX"):gsub("\n[%.%a ]*%.entry ([%w_$]+)[^{;]*%b{}", function(found)
    return found ~= symbol and ""
  end)
  return (ptx:gsub("\n%s*// %.globl%s[^\n]*", ""):gsub("\n// %S+ has been demoted", ""):gsub("\n\n\n+", "\n\n"))
end

---@param module cuda.ModuleState
---@param name string
---@return string
function inspect.sass(module, name)
  local cubin = code_of(module, "binary", "machine code")
  local listing = core.run_tool({ arguments = { toolkit.program("nvdisasm", "cuda-nvdisasm"), "--print-code" } }, cubin)
  local _, start = listing:find("\n.text." .. symbol_of(module, name) .. ":\n", 1, true)
  if not start then
    check.fail("nvdisasm could not read %s: %s", name, listing:sub(1, 400))
  end
  return ((listing .. "\n//---"):match("^(.-)%s*\n//%-%-%-", start + 1) .. "\n")
end

---@param module cuda.ModuleState
---@param name string
---@return table<string, integer> attributes those that the assembler reports
function inspect.attributes(module, name)
  local log = output_of(module).warnings
  local _, start = log:find("Function properties for " .. symbol_of(module, name) .. "\n", 1, true)
  local report = start and log:match("^.-Used [^\n]*", start) or ""
  local function figure(words)
    return math.tointeger(report:match("(%d+) " .. words))
  end
  return {
    num_regs = figure("registers"),
    shared_size_bytes = start and (figure("bytes smem") or 0),
    local_size_bytes = figure("bytes stack frame"),
    spills = figure("bytes spill stores"),
  }
end

return inspect
