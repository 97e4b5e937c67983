-- Puts tests into one function of PTX. A segment is a run of instructions whose addresses are all known at its
-- start. One test there covers them, and the segment then runs as it was compiled. If that test fails, a copy
-- runs instead, in which each access is judged by itself and skipped if it is bad.
local check = require("cuda.support.check")
local find_provenances = require("cuda.kernels.checks.provenance")
local ptx = require("cuda.kernels.checks.ptx")
local tests = require("cuda.kernels.checks.tests")
local accesses_of = require("cuda.kernels.checks.accesses")

---@class cuda.Site
---@field place? {file?: string, line: integer}
---@field access cuda.Access

---@class cuda.Instrumenting what the functions of a module share
---@field variables table<string, cuda.Provenance>
---@field place_of fun(directive: string): table? the user's line that a .loc stands for
---@field sites cuda.Site[]

---@class cuda.Step: cuda.Statement
---@field accesses cuda.Access[]

-- Threads of a warp may take different copies, so a segment holds nothing at which they must meet.
local ACCESSING = check.names("ld ldu st atom red")
local COMPUTING = check.names(
  "add sub mul mad fma div rem neg abs min max and or xor not shl shr setp selp mov cvt cvta prmt sqrt rsqrt rcp"
)
local WIDEST_WINDOW = 1 << 24

---@param access cuda.Access
---@param provenance? cuda.Provenance
---@return boolean
local function can_come_from(access, provenance)
  local space = provenance and (provenance.variable and provenance.variable.space or "global")
  return space ~= nil and (access.space == "generic" or access.space == space)
end

---The compiler may widen an aligned load past the end of its data, and says so in a pragma before it.
---@param step cuda.Step
---@return integer? bytes up to the last that the next load uses
local function used_bytes_in(step)
  local mask = tonumber(step.text:match('^%.pragma%s*"used_bytes_mask%s+(%w+)"'))
  return mask and math.floor(math.log(mask + 0.5, 2)) + 1
end

---Gives each statement the accesses that can be tested.
---@param steps cuda.Step[]
---@param module cuda.Instrumenting
---@param provenance_of fun(operand: string): cuda.Provenance?
---@param width_of fun(register: string): integer?
local function find_accesses(steps, module, provenance_of, width_of)
  local place, is_in_call, used_bytes = nil, false, nil
  for _, step in ipairs(steps) do
    step.accesses = {}
    if step.text:find("^%.loc%s") then
      place = module.place_of(step.text) or place
    elseif step.text:find("^%.param") or step.opcode == "call" then
      is_in_call = step.opcode ~= "call" -- nothing may branch among a call's arguments
    elseif used_bytes_in(step) then
      used_bytes, step.text = used_bytes_in(step), ""
    end
    for _, access in ipairs(is_in_call and {} or accesses_of(step, width_of)) do
      local provenance = provenance_of(access.base)
      access.bytes = used_bytes or access.bytes
      access.provenance = can_come_from(access, provenance) and provenance or nil
      local has_bounds = access.provenance or access.space ~= "local" and access.space ~= "const"
      if has_bounds and not (provenance and provenance.is_trusted) then
        module.sites[#module.sites + 1] = { place = place, access = access }
        step.accesses[#step.accesses + 1], access.site = access, #module.sites
      end
    end
    if step.opcode == "ld" then
      used_bytes = nil
    end
  end
end

---Whether an instruction only computes, from nothing that the segment writes, and into nothing that it names.
---@param step cuda.Step
---@param is_written table<string, boolean>
---@param is_named table<string, boolean>
---@return boolean
local function can_go_first(step, is_written, is_named)
  if not COMPUTING[step.opcode] or step.text:find("%.cc") or step.text:find("%%clock") or step.text:find("timer") then
    return false
  end
  for register in ptx.results(step) do
    if is_named[register] then
      return false
    end
  end
  for name in ptx.names(step.text) do
    if is_written[name] then
      return false
    end
  end
  return true
end

---@param steps cuda.Step[]
---@param first integer an access
---@return integer last access of the segment
---@return table<integer, boolean> goes_first the steps that move ahead of the test, so that more addresses are known
local function find_segment(steps, first)
  local last, goes_first, is_written, is_named = first, {}, {}, {}
  for at = first, #steps do
    local step = steps[at]
    local is_note = step.text == "" or step.text:find("^%.loc%s") ~= nil
    local joins = is_note or COMPUTING[step.opcode] or ACCESSING[step.opcode]
    for _, access in ipairs(step.accesses) do
      joins = joins and not is_written[access.base]
    end
    if not joins then
      break
    end
    last, goes_first[at] = #step.accesses > 0 and at or last, can_go_first(step, is_written, is_named)
    if not goes_first[at] then
      for register in ptx.results(step) do
        is_written[register] = true
      end
      for name in ptx.names(step.text) do
        is_named[name] = true
      end
    end
  end
  return last, goes_first
end

---Joins the accesses at fixed distances from one register into windows.
---@param segment cuda.Step[]
---@return cuda.Access[]
local function windows_of(segment)
  local windows, by_key = {}, {}
  for _, step in ipairs(segment) do
    for _, access in ipairs(step.accesses) do
      local phase, part = access.offset % access.alignment, access.offset // WIDEST_WINDOW
      local key =
        table.concat({ access.base, access.space, access.alignment, phase, math.max(part, 0), access.stride }, " ")
      local window = by_key[key]
      if not window then
        window = setmetatable({}, { __index = access })
        by_key[key], windows[#windows + 1] = window, window
      end
      local high = math.max(window.offset + window.bytes, access.offset + access.bytes)
      window.offset = math.min(window.offset, access.offset)
      window.bytes = high - window.offset
    end
  end
  return windows
end

---The access with a test of its own. A read that is skipped gives 0. Under a predicate instead of a branch, its
---results would hold their registers all through the kernel.
---@param step cuda.Step
---@param width_of fun(register: string): integer?
---@return string
local function judged(step, width_of)
  local site = step.accesses[1].site
  local lines = { step.guard and ("@!%s bra lc_next_%d;"):format(step.guard, site):gsub("!!", "") or "", tests.START }
  for _, access in ipairs(step.accesses) do
    lines[#lines + 1] = tests.exactly(access, width_of)
  end
  local access = step.text:gsub("^@%s*!?%s*%S+", "")
  lines[#lines + 1] = ("@!%%lc_ok bra lc_skip_%d;\n%s\nbra lc_next_%d;\nlc_skip_%d:"):format(site, access, site, site)
  for register in ptx.results(step) do
    local bits = width_of(register) or 0
    if bits >= 16 and bits <= 64 then
      lines[#lines + 1] = ("mov.b%d %s, 0;"):format(bits, register)
    end
  end
  return ("%s\nlc_next_%d:"):format(table.concat(lines, "\n"), site)
end

---@param segment cuda.Step[]
---@param width_of fun(register: string): integer?
---@return string
local function with_copy(segment, width_of)
  local tested, plain, careful = { tests.START }, {}, {}
  for i, window in ipairs(windows_of(segment)) do
    tested[i + 1] = tests.in_line(window, width_of)
  end
  for i, step in ipairs(segment) do
    plain[i], careful[i] = step.text, #step.accesses > 0 and judged(step, width_of) or step.text
  end
  local site = segment[1].accesses[1].site
  return table.concat({
    table.concat(tested, "\n") .. tests.FINISH,
    ("@!%%lc_ok bra lc_careful_%d;"):format(site),
    table.concat(plain, "\n"),
    ("bra lc_done_%d;\nlc_careful_%d:"):format(site, site),
    table.concat(careful, "\n"),
    ("lc_done_%d:"):format(site),
  }, "\n")
end

---@param body string
---@param parameters table<string, cuda.Provenance> by their names in PTX
---@param module cuda.Instrumenting
---@return string body
return function(body, parameters, module)
  local steps = ptx.statements(body) --[[@as cuda.Step[] ]]
  local variables, width_of = setmetatable({}, { __index = module.variables }), ptx.register_widths(steps)
  local is_declared = {}
  for _, step in ipairs(steps) do
    local variable = ptx.variable(step.text)
    if variable then
      -- Blocks of inline PTX may each declare the name. It is then only known to be somewhere in its space.
      variables[variable.name] = not is_declared[variable.name] and { variable = variable } or nil
      is_declared[variable.name] = true
    end
  end
  find_accesses(steps, module, find_provenances(steps, parameters, variables, width_of), width_of)

  local lines, at = { tests.PROLOGUE }, 1
  while steps[at] do
    local step, last = steps[at], at
    if #step.accesses == 0 then
      lines[#lines + 1] = step.opcode == "call" and step.text:gsub("([%s,])malloc%s*,", "%1lua_cuda_malloc,")
        or step.text
    else
      local segment = {}
      local goes_first
      last, goes_first = find_segment(steps, at)
      for i = at, last do
        if goes_first[i] then
          lines[#lines + 1] = steps[i].text
        else
          segment[#segment + 1] = steps[i]
        end
      end
      lines[#lines + 1] = with_copy(segment, width_of)
    end
    at = last + 1
  end
  return table.concat(lines, "\n")
end
