-- Checked code on the CPU device, where the compiler has put in the tests (kernels/runtime/cpu/checks.h).
local check = require("cuda.support.check")
local compiler = require("cuda.kernels.compiler.init")
local core = require("cuda.core")
local hazards = require("cuda.kernels.checks.hazards")
local host = require("cuda.kernels.compiler.host")
local jobs = require("cuda.kernels.compiler.job")
local names = require("cuda.kernels.checks.names")
local shared_names = require("cuda.kernels.checks.shared_names")
local symbols = require("cuda.kernels.compiler.symbols")
local system = require("cuda.support.system")

---@class cuda.CpuChecker: cuda.Checker
---@field private job cuda.Job
---@field private library string
---@field private base integer where the library lies in memory
---@field private shared cuda.Range[]
local Checker = {}
Checker.__index = Checker

local WRITE, OVERRAN_LOCAL = 1, 2 -- as checks.h numbers them
local DATA_SECTIONS = { ".rodata", ".data.rel.ro", ".data", ".bss" }
local SHARED_ALIGNMENT = 65536
local PADDED_BYTES = 64 -- of an entry in the compiler's list

---@param code any
---@param symbol string
---@param bytes integer
---@return string
local function read(code, symbol, bytes)
  local buffer <close> = core.find_global(code, symbol, bytes)
  return buffer:bytes()
end

---@param code any
---@return {low: integer, bytes: integer, padded_bytes: integer}[] variables in order
local function padded_variables(code)
  local count = string.unpack("i8", read(code, "lua_cuda_padded_count", 8))
  local entries, list = read(code, "lua_cuda_padded", count * PADDED_BYTES), {}
  for i = 1, count do
    local low, bytes, padded_bytes = string.unpack("i8i8i8", entries, (i - 1) * PADDED_BYTES + 1)
    list[i] = { low = low, bytes = bytes, padded_bytes = padded_bytes }
  end
  table.sort(list, function(a, b)
    return a.low < b.low
  end)
  return list
end

---All the library's data but the padding, since some of the compiler's own tables have no symbol.
---@private
---@param listed cuda.Symbol[]
---@param sections table<string, cuda.Section>
---@return cuda.Range[]
function Checker:find_variables(listed, sections)
  local found, padded, symbol_at = {}, padded_variables(self.code), {}
  for _, symbol in ipairs(listed) do
    if symbol.kind == "object" and symbol.name:find("^[%a_]") and not symbol.name:find("lua_cuda", 1, true) then
      symbol_at[self.base + symbol.value] = symbol.name
    end
  end
  for _, name in ipairs(DATA_SECTIONS) do
    local section = sections[name] or { address = 0, size = 0 }
    local low, high = self.base + section.address, self.base + section.address + section.size
    for _, variable in ipairs(padded) do
      if variable.low >= low and variable.low < high then
        local symbol = symbol_at[variable.low]
        local title = symbol and names.variable(symbol, false, variable.bytes)
        found[#found + 1] = { low = low, bytes = variable.low - low }
        found[#found + 1] = { low = variable.low, bytes = variable.bytes, title = title }
        low = variable.low + variable.padded_bytes
      end
    end
    found[#found + 1] = { low = low, bytes = math.max(high - low, 0) }
  end
  return found
end

---The rewriting does not parse C++, so it can spoil a strange declaration. The source is then checked as it is.
---@param job cuda.Job
---@param device cuda.Device
---@return cuda.Artifact
function Checker.build(job, device)
  if host.family() == "gcc" then
    local has_built, artifact =
      check.attempt(compiler.build, jobs.with(job, { source = shared_names.rewrite(job.source) }), device)
    if has_built then
      return artifact
    end
  end
  return compiler.build(job, device)
end

---@param job cuda.Job
---@param artifact cuda.Artifact
---@return cuda.CpuChecker
function Checker.new(job, artifact)
  local code = core.load_code(core.device(), artifact.image, true)
  local self = setmetatable({ job = job, library = artifact.image, code = code, shared = {} }, Checker)
  local listed, sections = symbols.of_elf(artifact.image)
  local values = {}
  for _, symbol in ipairs(listed) do
    values[symbol.name] = symbol.value
  end
  local anchor <close> = core.find_global(code, "lua_cuda_host_address", 1)
  self.base = core.address(anchor) - values.lua_cuda_host
  self.variables = self:find_variables(listed, sections)
  for _, symbol in ipairs(listed) do
    local low = symbol.value - values.lua_cuda_shared
    if symbol.kind == "shared" and symbol.size > 0 and low ~= 0 and low % SHARED_ALIGNMENT == 0 then
      local title, renamed = names.variable(symbol.name, true, symbol.size):gsub(shared_names.PREFIX, "")
      local is_seen = renamed > 0 or host.family() == "clang"
      table.insert(self.shared, { low = low, bytes = symbol.size, title = title, reached_by = is_seen and 0 or 1 })
    end
  end
  return self
end

---@return cuda.Range[]
function Checker:shared_ranges()
  return self.shared
end

---@param parameters cuda.Parameter[]
---@return cuda.Parameter[]
function Checker.parameters(_, parameters)
  return parameters
end

function Checker.add_arguments() end

---@private
---@param frames integer[]
---@return string listing a path and a line for each call, the innermost first
function Checker:list_calls(frames)
  local program = system.program("addr2line")
  if not program then
    return ""
  end
  local arguments = { program, "--inlines" }
  for _, frame in ipairs(frames) do
    local call = frame - 1 - self.base
    if call > 0 and call < #self.library then
      arguments[#arguments + 1] = ("%x"):format(call)
    end
  end
  table.insert(arguments, "--exe")
  return #arguments > 3 and core.run_tool({ arguments = arguments }, self.library) or ""
end

---@param frames integer[]
---@return string? file of the innermost call that the user wrote, unless that is the source itself
---@return integer? line
function Checker:find_line(frames)
  for path, line in self:list_calls(frames):gmatch("([^\n]*):(%d+)[^\n:]*\n") do
    local is_users, file = names.file(self.job, path)
    if is_users and line ~= "0" then
      return file, math.tointeger(line)
    end
  end
end

---@param bad_access cuda.BadAccess
function Checker:explain(bad_access)
  bad_access.is_write, bad_access.overran_local = bad_access.site == WRITE, bad_access.site == OVERRAN_LOCAL
  if not bad_access.overran_local then
    bad_access.file, bad_access.line = self:find_line(bad_access.frames)
  end
end

---@param name string of the kernel
function Checker:watch_hazards(name)
  local record <close> = core.find_global(self.code, "lua_cuda_hazard_address", hazards.BYTES)
  record:copy(hazards.empty_record(self.job, name))
end

---@return cuda.Hazard?
function Checker:take_hazard()
  local hazard = hazards.unpack(read(self.code, "lua_cuda_hazard_address", hazards.BYTES))
  for _, party in ipairs(hazard and hazard.parties or {}) do
    local file, line = self:find_line(party.frames)
    party.file, party.line = file, party.line or line
  end
  return hazard
end

return Checker
