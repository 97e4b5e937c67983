-- Puts tests into one function of PTX. A stretch is a run of instructions whose addresses are all known at its
-- start. One test there covers them, and the stretch then runs as it was compiled. If that test fails, a copy
-- runs instead, in which each access is judged by itself and skipped if it is bad.
local check = require("cuda.support.check")
local find_origins = require("cuda.kernels.checks.origins")
local ptx = require("cuda.kernels.checks.ptx")
local tests = require("cuda.kernels.checks.tests")
local touches_of = require("cuda.kernels.checks.touches")

---@class cuda.Site
---@field place? {file?: string, line: integer}
---@field touch cuda.Touch

---@class cuda.Instrumenting what the functions of a module share
---@field variables table<string, cuda.Origin>
---@field place_of fun(directive: string): table? the user's line that a .loc stands for
---@field sites cuda.Site[]

---@class cuda.Step: cuda.Statement
---@field touches cuda.Touch[]

-- Threads of a warp may take different copies, so a stretch holds nothing at which they must meet.
local SOLITARY = check.names(
  "ld ldu st atom red add sub mul mad fma div rem neg abs min max and or xor not shl shr setp selp mov cvt cvta prmt "
    .. "sqrt rsqrt rcp ex2 lg2 sin cos"
)
local WIDEST_WINDOW = 1 << 24

---@param touch cuda.Touch
---@param origin? cuda.Origin
---@return boolean
local function can_come_from(touch, origin)
  local space = origin and (origin.variable and origin.variable.space or "global")
  return space ~= nil and (touch.space == "generic" or touch.space == space)
end

---Gives each statement the touches that can be tested.
---@param steps cuda.Step[]
---@param module cuda.Instrumenting
---@param origin_of fun(operand: string): cuda.Origin?
---@param width_of fun(register: string): integer?
local function find_touches(steps, module, origin_of, width_of)
  local place, is_in_call = nil, false
  for _, step in ipairs(steps) do
    step.touches = {}
    if step.text:find("^%.loc%s") then
      place = module.place_of(step.text) or place
    elseif step.text:find("^%.param") or step.opcode == "call" then
      is_in_call = step.opcode ~= "call" -- nothing may branch among a call's arguments
    end
    for _, touch in ipairs(is_in_call and {} or touches_of(step, width_of)) do
      local origin = origin_of(touch.base)
      touch.origin = can_come_from(touch, origin) and origin or nil
      local has_bounds = touch.origin or touch.space ~= "local" and touch.space ~= "const"
      if has_bounds and not (origin and origin.is_trusted) then
        module.sites[#module.sites + 1] = { place = place, touch = touch }
        step.touches[#step.touches + 1], touch.site = touch, #module.sites
      end
    end
  end
end

---@param step cuda.Step
---@return boolean
local function has_origins(step)
  for _, touch in ipairs(step.touches) do
    if not touch.origin then
      return false
    end
  end
  return true
end

---@param steps cuda.Step[]
---@param first integer an access
---@return integer last access of the stretch
local function end_of_stretch(steps, first)
  local last, is_written = first, {}
  for at = first, #steps do
    local step = steps[at]
    local joins = step.text:find("^%.loc%s") or SOLITARY[step.opcode] and has_origins(step)
    for _, touch in ipairs(step.touches) do
      joins = joins and not is_written[touch.base]
    end
    if not joins then
      break
    end
    last = #step.touches > 0 and at or last
    for register in ptx.results(step) do
      is_written[register] = true
    end
  end
  return last
end

---Joins the touches at fixed distances from one register into windows.
---@param stretch cuda.Step[]
---@return cuda.Touch[]
local function windows_of(stretch)
  local windows, by_key = {}, {}
  for _, step in ipairs(stretch) do
    for _, touch in ipairs(step.touches) do
      local phase, part = touch.offset % touch.alignment, touch.offset // WIDEST_WINDOW
      local key =
        table.concat({ touch.base, touch.space, touch.alignment, phase, math.max(part, 0), touch.stride }, " ")
      local window = by_key[key]
      if not window then
        window = setmetatable({}, { __index = touch })
        by_key[key], windows[#windows + 1] = window, window
      end
      local high = math.max(window.offset + window.bytes, touch.offset + touch.bytes)
      window.offset = math.min(window.offset, touch.offset)
      window.bytes = high - window.offset
    end
  end
  return windows
end

---The access with a test of its own. A read that is skipped gives 0.
---@param step cuda.Step
---@param width_of fun(register: string): integer?
---@return string
local function judged(step, width_of)
  local label = "lc_next_" .. step.touches[1].site
  local lines = { step.guard and ("@!%s bra %s;"):format(step.guard, label):gsub("!!", "") or "", tests.START }
  for _, touch in ipairs(step.touches) do
    lines[#lines + 1] = tests.exactly(touch, width_of)
  end
  lines[#lines + 1] = "@%lc_ok " .. step.text:gsub("^@%s*!?%s*%S+", "")
  for register in ptx.results(step) do
    local bits = width_of(register) or 0
    lines[#lines + 1] = bits >= 16 and bits <= 64 and ("@!%%lc_ok mov.b%d %s, 0;"):format(bits, register) or nil
  end
  return table.concat(lines, "\n") .. "\n" .. label .. ":"
end

---@param stretch cuda.Step[]
---@param width_of fun(register: string): integer?
---@return string
local function with_copy(stretch, width_of)
  local quick, with_rows, may_have_rows = { tests.START }, { tests.START }, false
  for _, window in ipairs(windows_of(stretch)) do
    local origin = window.origin --[[@as cuda.Origin]]
    quick[#quick + 1] = tests.in_line(window, width_of, origin.has_rows or false)
    with_rows[#with_rows + 1] = tests.in_line(window, width_of, true)
    may_have_rows = may_have_rows or origin.parameter ~= nil and not origin.has_rows
  end
  local plain, careful = {}, {}
  for i, step in ipairs(stretch) do
    plain[i], careful[i] = step.text, #step.touches > 0 and judged(step, width_of) or step.text
  end
  local site = stretch[1].touches[1].site
  local go_ahead = ("\n@%%lc_ok bra lc_plain_%d;"):format(site)
  return table.concat({
    table.concat(quick, "\n") .. go_ahead,
    may_have_rows and table.concat(with_rows, "\n") .. go_ahead or "",
    table.concat(careful, "\n"),
    ("bra lc_done_%d;\nlc_plain_%d:"):format(site, site),
    table.concat(plain, "\n"),
    ("lc_done_%d:"):format(site),
  }, "\n")
end

---@param body string
---@param parameters table<string, cuda.Origin> by their names in PTX
---@param module cuda.Instrumenting
---@return string body
return function(body, parameters, module)
  local steps = ptx.statements(body) --[[@as cuda.Step[] ]]
  local variables, width_of = setmetatable({}, { __index = module.variables }), ptx.register_widths(steps)
  for _, step in ipairs(steps) do
    local variable = ptx.variable(step.text)
    if variable then
      variables[variable.name] = { variable = variable }
    end
  end
  find_touches(steps, module, find_origins(steps, parameters, variables, width_of), width_of)

  local lines, at = { tests.REGISTERS }, 1
  while steps[at] do
    local step, last = steps[at], at
    if #step.touches == 0 then
      lines[#lines + 1] = step.opcode == "call" and step.text:gsub("([%s,])malloc%s*,", "%1lua_cuda_malloc,")
        or step.text
    elseif has_origins(step) then
      last = end_of_stretch(steps, at)
      lines[#lines + 1] = with_copy(table.move(steps, at, last, 1, {}), width_of)
    else
      lines[#lines + 1] = judged(step, width_of)
    end
    at = last + 1
  end
  return table.concat(lines, "\n")
end
