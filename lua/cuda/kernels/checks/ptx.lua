-- Reads PTX: its variables, its functions, and their statements.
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

---@param declaration string
---@return cuda.PtxVariable?
function ptx.variable(declaration)
  local space, rest =
    declaration:gsub("^%.extern%s+", ""):gsub("^%.visible%s+", ""):gsub("^%.weak%s+", ""):match("^%.(%a+)(%s[^=;]*)")
  if not SPACES[space] then
    return nil
  end
  local bits, name, extents = rest:match("%.[busf](%d+)%s+([%w_$]+)(.*)")
  if not name then
    return nil
  end
  local bytes = tonumber(bits) // 8 * tonumber(rest:match("%.v(%d)") or 1)
  for extent in extents:gmatch("%[(%d+)%]") do
    bytes = bytes * tonumber(extent)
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
---@return cuda.Statement
local function read_instruction(text)
  local guard, start = text:match("^@%s*(!?%s*[%%%w_$]+)%s+()")
  local opcode, modifiers, operands = text:match("^(%w+)([%w_.:]*)(.*);$", start)
  return {
    text = text,
    guard = guard,
    opcode = opcode,
    modifiers = modifiers,
    operands = split_operands(operands or ""),
  }
end

---Braces, labels, directives and instructions, in order. Inline assembly may put several on a line.
---@param body string
---@return cuda.Statement[]
function ptx.statements(body)
  local statements, at = {}, body:find("%S")
  while at do
    local text = body:match("^[{};]", at) or body:match("^[%w_$]+%s*:%f[^:]", at) or body:match("^%.loc%s[^\n]*", at)
    if text then
      statements[#statements + 1] = { text = text }
    else
      text = body:match("^[^;]*;?", at)
      statements[#statements + 1] = text:find("^%.") and { text = text } or read_instruction(text)
    end
    at = body:find("%S", at + #text)
  end
  return statements
end

---@param statements cuda.Statement[]
---@return fun(register: string): integer? bits 1 for a predicate, and nil for what is not a register
function ptx.register_widths(statements)
  local single, numbered = {}, {}
  for _, statement in ipairs(statements) do
    local kind, list = statement.text:match("^%.reg%s*%.(%w+)%s+(.*);")
    for name, count in (list or ""):gmatch("([%%%w_$]+)(<?)[%d>]*") do
      local bits = (tonumber(kind:match("%d+")) or 1) * (kind:find("x2") and 2 or 1)
      local known = count == "" and single or numbered
      known[name] = bits
    end
  end
  return function(register)
    return single[register] or numbered[register:match("^(.-)%d+$")]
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
