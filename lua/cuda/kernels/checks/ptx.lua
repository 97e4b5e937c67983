-- Reads PTX: its variables, its functions, and their statements.
local check = require("cuda.support.check")

local ptx = {}

---@class cuda.PtxVariable
---@field name string
---@field space "global"|"const"|"shared"|"local"
---@field bytes? integer nil for dynamic shared memory

---@class cuda.Statement
---@field text string
---@field guard? string such as "%p1" or "!%p1"
---@field opcode? string of an instruction, such as "ld"
---@field modifiers? string the rest of its name, such as ".global.f32"
---@field operands? string[]

---@class cuda.PtxFunction
---@field name string
---@field is_kernel boolean
---@field head string up to the body
---@field body string inside the braces

local SPACES = { global = true, const = true, shared = true, ["local"] = true }

---@param code string
---@return string code without comments
---@return table<string, string> paths by the numbers that .loc uses
function ptx.clean(code)
  local paths = {}
  for number, path in code:gmatch('\n%s*%.file%s+(%d+)%s+"([^\n]*)"') do
    paths[number] = path
  end
  return code:gsub("\n%s*%.file[^\n]*", ""):gsub("//[^\n]*", ""):gsub("/%*.-%*/", " "), paths
end

---@param literal string
---@return integer?
local function read_integer(literal)
  local digits = literal:gsub("U$", "")
  local base = digits:find("^0[xX]") and 16 or digits:find("^0[bB]") and 2 or digits:find("^0") and 8 or 10
  return tonumber((digits:gsub(base == 16 and "^0[xX]" or "^0[bB]", "")), base)
end

---The value of integers joined by +, - and *, which mean in Lua what they mean in PTX.
---@param expression string
---@param statement string for the error
---@return integer
function ptx.constant(expression, statement)
  local decimal = expression:gsub("%w+", function(literal)
    return read_integer(literal) or "?"
  end)
  local compute = not decimal:find("[^%d%s()*+-]") and load("return " .. decimal:gsub("%-", "- "), "=ptx", "t", {})
  local succeeded, value = pcall(compute or error)
  if not succeeded or not value then
    check.fail("checks cannot work out %s in the PTX %s; use only integers with +, - and *", expression, statement)
  end
  return value --[[@as integer]]
end

---Of several variables in one declaration, the first.
---@param declaration string
---@return cuda.PtxVariable?
function ptx.variable(declaration)
  local space, rest =
    declaration:gsub("^%.extern%s+", ""):gsub("^%.visible%s+", ""):gsub("^%.weak%s+", ""):match("^%.(%a+)([^=;,]*)")
  if not SPACES[space] then
    return nil
  end
  local bits, name, extents = rest:match("%.[busf](%d+)%s+([%w_$]+)(.*)")
  if not name then
    return nil
  end
  local bytes = tonumber(bits) // 8 * tonumber(rest:match("%.v(%d)") or 1)
  for extent in extents:gmatch("%[([^%]]+)%]") do
    bytes = bytes * ptx.constant(extent, declaration)
  end
  return { name = name, space = space, bytes = not extents:find("[]", 1, true) and bytes or nil }
end

---Replaces each function that has a body with what `rewrite` gives.
---@param code string without comments
---@param rewrite fun(found: cuda.PtxFunction): string?
---@return string
function ptx.rewrite_functions(code, rewrite)
  local parts, copied, at = {}, 1, 1
  while true do
    local start, stop, directive = code:find("%.([ef][nu][tn][rc]y?)%f[%s(]", at)
    if not start then
      return table.concat(parts) .. code:sub(copied)
    end
    local opening = assert(code:find("[;{]", stop))
    local _, closing = code:find("^%b{}", opening)
    at = (closing or opening) + 1
    if closing then
      local head = code:sub(start, opening - 1)
      local name = code:sub(stop + 1, opening):gsub("^%s*%b()", ""):match("[%w_$]+")
      local body = code:sub(opening + 1, closing - 1)
      parts[#parts + 1] = code:sub(copied, start - 1)
      parts[#parts + 1] = rewrite({ name = name, is_kernel = directive == "entry", head = head, body = body })
        or code:sub(start, closing)
      copied = at
    end
  end
end

---@param list string
---@return string[]
local function split_operands(list)
  local operands = {}
  local protected = list:gsub("%b{}", function(vector)
    return (vector:gsub(",", " "))
  end)
  for operand in protected:gmatch("[^,]+") do
    operands[#operands + 1] = operand:match("^%s*(.-)%s*$")
  end
  return operands
end

---@param text string
---@param renamed table<string, string>
---@return string
local function rename(text, renamed)
  return (text:gsub("%.?[%%%w_$]+", renamed))
end

---@param text string
---@param renamed table<string, string>
---@return cuda.Statement
local function read_instruction(text, renamed)
  local guard, start = text:match("^@%s*(!?%s*[%%%w_$]+)%s+()")
  local opcode, rest = text:match("^(%w+)(.*);$", start)
  local modifiers = ""
  while rest:find("^%s*%.") do -- spaces may stand between them
    local more, after = rest:match("^%s*([%w_.:]+)(.*)")
    modifiers, rest = modifiers .. more, after
  end
  guard, rest = guard and rename(guard:gsub("%s", ""), renamed), rename(rest, renamed)
  return {
    text = ("%s%s%s%s;"):format(guard and "@" .. guard .. " " or "", opcode, modifiers, rest),
    guard = guard,
    opcode = opcode,
    modifiers = modifiers,
    operands = split_operands(rest),
  }
end

---@param text string any statement
---@return string[] names of the registers that it declares, where t<2> gives t, t0 and t1
---@return integer? bits
local function declared_registers(text)
  local names, kind, list = {}, text:match("^%.reg%s*%.(%w+)(.*);")
  for name, count in (list or ""):gsub("%.%w+", ""):gmatch("([%%%w_$]+)%s*<?%s*(%d*)") do
    names[#names + 1] = name
    for number = 0, (tonumber(count) or 0) - 1 do
      names[#names + 1] = name .. number
    end
  end
  return names, kind and (tonumber(kind:match("%d+")) or 1) * (kind:find("x2") and 2 or 1)
end

---Braces, labels, directives and instructions, in order. Inline assembly may put several on a line. Registers that
---are declared inside braces get names of their own, so that a name means one register all through a function.
---@param body string
---@return cuda.Statement[]
function ptx.statements(body)
  local statements, scopes, at = {}, { {} }, body:find("%S")
  while at do
    local mark = body:match("^[{};]", at) or body:match("^[%w_$]+%s*:%f[^:]", at) or body:match("^%.loc%s[^\n]*", at)
    local text, renamed = mark or body:match("^[^;]*;?", at), scopes[#scopes]
    local statement = { text = text }
    if text == "{" then
      scopes[#scopes + 1] = setmetatable({}, { __index = renamed })
    elseif text == "}" then
      scopes[#scopes] = nil
    elseif text:find("^%.reg") and #scopes > 1 then
      for _, name in ipairs((declared_registers(text))) do
        renamed[name] = ("%%lc_scope_%d_%s"):format(#statements, name:gsub("%%", "$"))
      end
      statement.text = rename(text, renamed)
    elseif not mark and not text:find("^%.") then
      statement = read_instruction(text, renamed)
    end
    statements[#statements + 1], at = statement, body:find("%S", at + #text)
  end
  return statements
end

---@param statements cuda.Statement[]
---@return fun(register: string): integer? bits 1 for a predicate, and nil for what is not a register
function ptx.register_widths(statements)
  local widths = {}
  for _, statement in ipairs(statements) do
    local names, bits = declared_registers(statement.text)
    for _, name in ipairs(names) do
      widths[name] = bits
    end
  end
  return function(register)
    return widths[register]
  end
end

---@param code string
---@return fun(): string? names of registers, variables and all else
function ptx.names(code)
  return code:gmatch("[%%%a_$][%w_$]*")
end

---The registers that an instruction writes.
---@param statement cuda.Statement
---@return fun(): string?
function ptx.results(statement)
  local first = statement.operands and statement.operands[1] or ""
  local only_reads = first:find("^%[") or statement.opcode == "bra" or statement.opcode == "brx"
  return ptx.names(only_reads and "" or first)
end

return ptx
