-- A module's code once more, with checks. It has globals of its own, which each launch fills and copies back.
local api = require("cuda.support.api")
local compiler = require("cuda.kernels.compiler.init")
local core = require("cuda.core")
local job = require("cuda.kernels.compiler.job")
local ranges = require("cuda.kernels.checks.ranges")
local signature = require("cuda.kernels.compiler.signature")
local templates = require("cuda.kernels.templates")

---What differs between the kinds of device.
---@class cuda.Checker
---@field code any
---@field variables cuda.Range[]
---@field shared_ranges fun(self: cuda.Checker, entry: any): cuda.Range[] of the static part
---@field parameters fun(self: cuda.Checker, parameters: cuda.Parameter[]): cuda.Parameter[] the instrumented module's
---@field add_arguments fun(self: cuda.Checker, parameters: cuda.Parameter[], arguments: table, allowed: cuda.Allowed)
---@field explain fun(self: cuda.Checker, bad_access: cuda.BadAccess) fills in what follows `frames`
---@field watch_hazards? fun(self: cuda.Checker, name: string) only the CPU device has these two
---@field take_hazard? fun(self: cuda.Checker): cuda.Hazard?

---@class cuda.BadAccess
---@field thread integer
---@field address integer
---@field bytes integer
---@field alignment integer
---@field site integer
---@field is_shared boolean
---@field shared_start integer
---@field frames integer[]
---@field is_write? boolean
---@field file? string if it is not the source itself
---@field line? integer
---@field parameter? integer that the address came from
---@field variable? cuda.Range that it came from, and counts from; for dynamic shared memory it has no title
---@field overran_local? boolean nothing else is known

---@class cuda.Instrumented
---@field code any
---@field variables cuda.Range[]
---@field private artifact cuda.Artifact
---@field private checker cuda.Checker
---@field private plain cuda.Loaded
---@field private hold_addresses table<string, boolean>
---@field private kernels table<string, {entry: any, launch: cuda.Kernel}>
local Instrumented = {}
Instrumented.__index = Instrumented

local CHECKERS = { gpu = "cuda.kernels.checks.gpu", cpu = "cuda.kernels.checks.cpu" }

-- The State of checks.h.
local LISTS = ("c%d i8I4I4I4xxxx"):format(16 * (ranges.LIKELY + 1))
local BAD_ACCESS, HEAP = "i8i8I4I4xxxxxxxxI4I4" .. ("i8"):rep(9), "i8i8"
local NO_BAD_ACCESS = string.pack("i8", -1) .. ("\0"):rep(BAD_ACCESS:packsize() - 8)
local LAUNCH_BYTES = LISTS:packsize() + BAD_ACCESS:packsize()
local STATE_BYTES = LAUNCH_BYTES + HEAP:packsize()

---@param code any
---@param variable {symbol: string, bytes: integer}
---@return cuda.Buffer
local function open_global(code, variable)
  return core.find_global(code, variable.symbol, variable.bytes)
end

---@param code any
---@param variable {symbol: string, bytes: integer}
---@return string
local function read_global(code, variable)
  local bytes <close> = open_global(code, variable)
  return bytes:bytes()
end

---The globals that start with different bytes in the two codes. Each code needs its own addresses there.
---@param plain cuda.Artifact
---@param checked cuda.Artifact
---@param code any of `checked`
---@return table<string, boolean>
local function find_addresses(plain, checked, code)
  local found = {}
  local fresh <close> = next(plain.globals) and compiler.load(plain, core.device()) or nil
  for name, variable in pairs(plain.globals) do
    local may_differ = not variable.const and variable.bytes % 8 == 0
    found[name] = may_differ and read_global(fresh, variable) ~= read_global(code, checked.globals[name])
  end
  return found
end

---@param source cuda.Job
---@param plain cuda.Loaded on the current device
---@param with_rows boolean whether it will be given buffers with padding
---@return cuda.Instrumented
function Instrumented.new(source, plain, with_rows)
  local device = core.device()
  local Checker = require(CHECKERS[device.kind])
  local artifact = (Checker.build or compiler.build)(job.checked(source), device)
  local start = core.clock()
  local checker = Checker.new(source, artifact, plain, with_rows)
  core.note_compiling(start, "add checks")
  local state <close> = core.find_global(checker.code, "lua_cuda_checks", STATE_BYTES)
  state:slice({ LAUNCH_BYTES + 1, STATE_BYTES }):copy(HEAP:pack(-1, 0))
  return setmetatable({
    code = checker.code,
    variables = checker.variables,
    artifact = artifact,
    checker = checker,
    plain = plain,
    hold_addresses = find_addresses(plain.artifact, artifact, checker.code),
    kernels = {},
  }, Instrumented)
end

---@private
---@param name string
---@return {entry: any, launch: cuda.Kernel}
function Instrumented:kernel(name)
  if not self.kernels[name] then
    local found = self.artifact.kernels[name]
    local parameters = self.checker:parameters(found.parameters)
    local entry = core.find_entry(
      self.code,
      found.symbol,
      parameters,
      signature.names(name, parameters),
      self.plain.artifact.kernels[name].shared
    )
    self.kernels[name] = { entry = entry, launch = templates.kernel_of(entry) }
  end
  return self.kernels[name]
end

---@param name string of a kernel
---@param dynamic_bytes integer
---@return cuda.Range[]
function Instrumented:shared_ranges(name, dynamic_bytes)
  local static = self.checker:shared_ranges(self:kernel(name).entry)
  local title = ("dynamic shared memory, which the launch's `shared` set to %d bytes"):format(dynamic_bytes)
  local dynamic = { low = 0, bytes = dynamic_bytes, title = title }
  return table.move(static, 1, #static, 2, { dynamic })
end

---@private
---@return table<string, string> values by name
function Instrumented:take_globals()
  local values = {}
  for name, variable in pairs(self.plain.artifact.globals) do
    if not variable.const and (self.plain.taken[name] or not self.hold_addresses[name]) then
      values[name] = read_global(self.plain.code, variable)
      local own <close> = open_global(self.code, self.artifact.globals[name])
      own:copy(values[name])
    end
  end
  return values
end

---Only those that changed, since the kernel may have written the plain code's through an argument.
---@private
---@param before table<string, string>
function Instrumented:give_back_globals(before)
  for name, value in pairs(before) do
    local after = read_global(self.code, self.artifact.globals[name])
    if after ~= value then
      local plain <close> = open_global(self.plain.code, self.plain.artifact.globals[name])
      plain:copy(after)
    end
  end
end

---@private
function Instrumented:bind_textures()
  local textures = {}
  for _, texture in pairs(self.plain.textures) do
    textures[#textures + 1] = texture
  end
  core.bind_textures(self.code, textures)
end

---@param state string
---@return cuda.BadAccess?
local function unpack_bad_access(state)
  local fields = { BAD_ACCESS:unpack(state, LISTS:packsize() + 1) }
  local bad_access = { frames = table.move(fields, 8, #fields - 1, 1, {}), is_shared = fields[6] == 1 }
  bad_access.shared_start = fields[7]
  bad_access.thread, bad_access.address, bad_access.bytes, bad_access.alignment, bad_access.site = table.unpack(fields)
  return bad_access.thread ~= -1 and bad_access or nil
end

---@param launch cuda.CheckedLaunch
---@param arguments table
---@param allowed cuda.Allowed
---@return cuda.BadAccess?
---@return cuda.Hazard? hazard only without a bad access, which ends threads and so causes some
function Instrumented:run(launch, arguments, allowed)
  local packed, counts = ranges.pack(allowed, core.device())
  local listed <close> = api.from(packed, "u8")
  local state <close> = core.find_global(self.code, "lua_cuda_checks", STATE_BYTES)
  local lists = LISTS:pack(ranges.pack_likely(allowed), core.address(listed), table.unpack(counts))
  state:slice({ 1, LAUNCH_BYTES }):copy(lists .. NO_BAD_ACCESS)
  local globals = self:take_globals()
  self:bind_textures()
  if self.checker.watch_hazards then
    self.checker:watch_hazards(launch.name)
  end
  self.checker:add_arguments(self.artifact.kernels[launch.name].parameters, arguments, allowed)
  self:kernel(launch.name).launch(launch.geometry, table.unpack(arguments, 1, arguments.n))
  listed:fill(0) -- a use after the kernel's, which Ctrl-C may leave running
  local bad_access = unpack_bad_access(state:bytes())
  self:give_back_globals(globals)
  if bad_access then
    self.checker:explain(bad_access)
    return bad_access
  end
  return nil, self.checker.take_hazard and self.checker:take_hazard()
end

return Instrumented
