-- Checked code on a GPU: we put the tests into its PTX, and the driver compiles that.
local core = require("cuda.core")
local instrument = require("cuda.kernels.checks.instrument")
local names = require("cuda.kernels.checks.names")
local ptx = require("cuda.kernels.checks.ptx")
local ranges = require("cuda.kernels.checks.ranges")
local tests = require("cuda.kernels.checks.tests")

---@class cuda.GpuChecker: cuda.Checker
---@field private sites cuda.Site[]
local Checker = {}
Checker.__index = Checker

local PARAMETER_BYTES = 4096 -- that every GPU and driver take

---The parameters whose ranges the instrumented module is given in one more parameter, as far as there is room.
---@param parameters cuda.Parameter[]
---@return integer[] numbers
local function with_windows(parameters)
  local numbers, room = {}, PARAMETER_BYTES - 8
  for _, parameter in ipairs(parameters) do
    room = room - (parameter.role == "pointer" and 16 or parameter.size + parameter.alignment)
  end
  for number, parameter in ipairs(parameters) do
    if ranges.is_address(parameter) and number <= ranges.LAST_TRACED and room >= tests.WINDOW:packsize() then
      numbers[#numbers + 1], room = number, room - tests.WINDOW:packsize()
    end
  end
  return numbers
end

---Code that was inlined from a header, such as atomicAdd, counts as the line that called it.
---@param job cuda.Job
---@param paths table<string, string>
---@return fun(directive: string): table?
local function places(job, paths)
  local known = {}
  return function(directive)
    local file, line, column = directive:match("(%d+)%s+(%d+)%s+(%d+)")
    local is_users, name = names.file(job, paths[file] or "")
    local place = known[directive:match("inlined_at%s+(%d+ %d+ %d+)")]
    if is_users and line ~= "0" then
      place = { file = name, line = tonumber(line) }
    end
    known[("%s %s %s"):format(file, line, column)] = place
    return place
  end
end

---@param code string
---@return table<string, cuda.Provenance> variables of the module
---@return cuda.PtxVariable[] used those in global and constant memory that anything names
local function find_variables(code)
  local variables, used, mentions = {}, {}, {}
  for name in ptx.names(code) do
    mentions[name] = (mentions[name] or 0) + 1
  end
  for line in code:gmatch("\n(%.[^\n=]*)") do
    local variable = ptx.variable(line)
    if variable and mentions[variable.name] > 1 and not variable.name:find("^lua_cuda") then
      variables[variable.name] = { variable = variable }
      if variable.space ~= "shared" then
        used[#used + 1] = variable
      end
    end
  end
  return variables, used
end

---Adds the windows to a kernel's parameters. The tests take registers, so it also keeps the largest block in reach;
---without minnctapersm the assembler would spill to fit two.
---@param head string
---@param parameters cuda.Parameter[]
---@param most_threads integer
---@param with_rows boolean
---@return string head
---@return table<string, cuda.Provenance> provenances by the parameters' names
local function extend_head(head, parameters, most_threads, with_rows)
  local declared, provenances, numbers = {}, {}, with_windows(parameters)
  for declaration in head:match("%b()"):gmatch("[^(,)]+") do
    declared[#declared + 1] = declaration:gsub("%b[]", ""):match("([%w_$]+)%s*$")
  end
  for slot, number in ipairs(numbers) do
    provenances[declared[number]] = { parameter = number, slot = slot, has_rows = with_rows }
  end
  if #numbers > 0 then
    head =
      head:gsub("%)", (", .param .align 8 .b8 lua_cuda_windows[%d])"):format(#numbers * tests.WINDOW:packsize()), 1)
  end
  if not head:find("%.maxntid") and not head:find("%.reqntid") and not head:find("%.maxnreg") then
    head = ("%s\n.maxntid %d, 1, 1\n.minnctapersm 1\n"):format(head, most_threads)
  end
  return head, provenances
end

---@param code string
---@return string
local function without_lines(code)
  return (code:gsub("\n%s*%.loc%s[^\n]*", ""):gsub("\n%s*%.section%s+%.debug_[%w_]+%s*%b{}", ""))
end

---A driver refuses PTX of a later version than its own, even if it knows every instruction there.
---@param code string
---@return string
local function for_this_driver(code)
  local driver = select(2, core.versions())
  -- CUDA 12.0 has PTX 8.0 and 13.0 has 9.0. Each minor release adds a tenth, except 12.6.
  local known = (driver // 1000 - 4) * 10 + driver % 1000 // 10 - (driver >= 12060 and driver < 13000 and 1 or 0)
  return (
    code:gsub("%.version (%d+)%.(%d)", function(major, minor)
      return tonumber(major .. minor) > known and (".version %d.%d"):format(known // 10, known % 10) or nil
    end, 1)
  )
end

---@param job cuda.Job
---@param artifact cuda.Artifact
---@param plain cuda.Loaded
---@param with_rows boolean the tests allow for padding, and take longer
---@return string ptx
---@return cuda.Site[] sites
---@return cuda.PtxVariable[] variables whose addresses the code lists
function Checker.rewrite(job, artifact, plain, with_rows)
  local code, paths = ptx.clean(artifact.image)
  local variables, used = find_variables(code)
  local module, name_of = { variables = variables, place_of = places(job, paths), sites = {} }, {}
  for name, kernel in pairs(artifact.kernels) do
    name_of[kernel.symbol] = kernel.parameters and plain.artifact.kernels[name] and name
  end
  code = ptx.rewrite_functions(code, function(found)
    local head, provenances, name = found.head, {}, name_of[found.name]
    if found.name:find("^lua_cuda") or found.is_kernel and not name then
      return nil
    elseif found.is_kernel then
      local entry = core.find_entry(plain.code, plain.artifact.kernels[name].symbol, nil, { [0] = name })
      head, provenances = extend_head(head, artifact.kernels[name].parameters, core.describe_entry(entry), with_rows)
    end
    return ("%s{\n%s\n}"):format(head, instrument(found.body, provenances, module))
  end)
  local addresses = { "0" } -- a list cannot be empty
  for i, variable in ipairs(used) do
    addresses[i + 1] = ("generic(%s)"):format(variable.name)
  end
  local list = ("\n.visible .global .align 8 .u64 lua_cuda_addresses[] = {%s};\n"):format(table.concat(addresses, ", "))
  return for_this_driver(without_lines(code)) .. list, module.sites, used
end

---@param job cuda.Job
---@param artifact cuda.Artifact
---@param plain cuda.Loaded
---@param with_rows boolean the tests allow for padding, and take longer
---@return cuda.GpuChecker
function Checker.new(job, artifact, plain, with_rows)
  local image, sites, used = Checker.rewrite(job, artifact, plain, with_rows)
  local code = core.load_code(core.device(), image, true)
  local listed <close> = core.find_global(code, "lua_cuda_addresses")
  local addresses, variables = listed:view("i64"):totable(), {}
  for i, variable in ipairs(used) do
    local title = names.variable(variable.name, false, variable.bytes)
    variables[i] = { low = addresses[i + 1], bytes = variable.bytes, title = title }
  end
  return setmetatable({ code = code, sites = sites, variables = variables }, Checker)
end

---The static part lies just below the dynamic one.
---@param entry any
---@return cuda.Range[]
function Checker.shared_ranges(_, entry)
  local _, bytes = core.describe_entry(entry)
  bytes = (bytes + 15) // 16 * 16
  return { bytes > 0 and { low = -bytes, bytes = bytes, title = "its __shared__ variables" } or nil }
end

---@param parameters cuda.Parameter[]
---@return cuda.Parameter[]
function Checker.parameters(_, parameters)
  local extended, bytes =
    table.move(parameters, 1, #parameters, 1, {}), #with_windows(parameters) * tests.WINDOW:packsize()
  if bytes > 0 then
    extended[#extended + 1] = { role = "struct", size = bytes, alignment = 8, text = "windows" }
  end
  return extended
end

---@param parameters cuda.Parameter[]
---@param arguments table
---@param allowed cuda.Allowed
function Checker.add_arguments(_, parameters, arguments, allowed)
  local windows = {}
  for slot = 1, #with_windows(parameters) do
    windows[slot] = tests.window(allowed.arguments[slot])
  end
  if #windows > 0 then
    arguments.n = arguments.n + 1
    arguments[arguments.n] = table.concat(windows)
  end
end

---@param bad_access cuda.BadAccess
function Checker:explain(bad_access)
  local site = self.sites[bad_access.site]
  local place, access = site.place or {}, site.access
  local provenance = access.provenance or {}
  bad_access.file, bad_access.line, bad_access.is_write, bad_access.parameter =
    place.file, place.line, access.is_write, provenance.parameter
  local variable = not access.real_bytes and not access.unless and provenance.variable
  if variable then
    bad_access.variable = { low = 0, bytes = variable.bytes or 0 }
    if variable.space == "local" then
      bad_access.variable.title = "its local arrays"
    elseif variable.bytes then
      bad_access.variable.title = names.variable(variable.name, variable.space == "shared", variable.bytes)
    end
  end
end

return Checker
