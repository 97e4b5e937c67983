-- Works out which parameter or variable each register's address came from. An access can then be held against
-- that one range, in a few instructions, and an overrun into a neighbour is still a bad access.
local ptx = require("cuda.kernels.checks.ptx")

---@class cuda.Provenance
---@field parameter? integer
---@field slot? integer of the parameter's window
---@field has_rows? boolean its buffer may have padding
---@field variable? cuda.PtxVariable
---@field is_trusted? boolean

-- A register with no entry has not been reached yet.
local NUMBER, MIXED = {}, {}
local TRUSTED = { is_trusted = true }

---@param a? cuda.Provenance
---@param b? cuda.Provenance
---@return cuda.Provenance?
local function either(a, b)
  if a and b and a ~= b then
    return MIXED
  end
  return a or b
end

---@param a? cuda.Provenance
---@param b? cuda.Provenance
---@return cuda.Provenance?
local function sum(a, b)
  if not a or not b then
    return nil
  elseif a == NUMBER or b == NUMBER then
    return a == NUMBER and b or a
  end
  return MIXED
end

---Anything but adding to an address makes a number that could lead anywhere.
---@param provenance? cuda.Provenance
---@return cuda.Provenance?
local function scrambled(provenance)
  return provenance and (provenance == NUMBER and NUMBER or MIXED)
end

---@param statement cuda.Statement
---@param of fun(operand?: string): cuda.Provenance?
---@param named table<string, cuda.Provenance>
---@return cuda.Provenance?
local function provenance_of_result(statement, of, named)
  local opcode, operands = statement.opcode, statement.operands --[[@as string[] ]]
  local is_whole = not (operands[1] .. (operands[2] or "")):find("{")
  if opcode == "ld" and statement.modifiers:find("^%.param") and is_whole then
    local name = operands[2]:match("^%[([%w_$]+)%+?0?%]$")
    return statement.modifiers:find("64$") and named[name] or NUMBER
  elseif opcode == "ld" or opcode == "ldu" or opcode == "atom" then
    return NUMBER
  elseif (opcode == "mov" or opcode == "cvta") and is_whole then
    return of(operands[2])
  elseif opcode == "cvt" and statement.modifiers:find("^%.[us][36][24]%.[us][36][24]$") then
    local provenance = of(operands[2])
    return provenance and provenance.parameter and MIXED or provenance
  elseif opcode == "selp" then
    return either(of(operands[2]), of(operands[3]))
  elseif opcode == "add" then
    return sum(of(operands[2]), of(operands[3]))
  elseif opcode == "sub" then
    return sum(of(operands[2]), scrambled(of(operands[3])))
  elseif opcode == "mad" then
    return sum(scrambled(sum(of(operands[2]), of(operands[3]))), of(operands[4]))
  end
  for name in ptx.names(table.concat(operands, " ", 2)) do
    if scrambled(of(name)) == MIXED and opcode ~= "setp" then
      return MIXED
    end
  end
  return NUMBER
end

---@param statements cuda.Statement[]
---@param parameters table<string, cuda.Provenance> by their names in PTX
---@param variables table<string, cuda.Provenance>
---@param width_of fun(register: string): integer?
---@return fun(operand: string): cuda.Provenance?
return function(statements, parameters, variables, width_of)
  local provenances = {}
  local function of(operand)
    if width_of(operand) then
      return provenances[operand]
    elseif operand:find("^%%reserved_smem") then
      return TRUSTED
    end
    return variables[operand:match("^[%w_$]+")] or NUMBER
  end
  repeat
    local has_changed = false
    for _, statement in ipairs(statements) do
      for register in ptx.results(statement) do
        local provenance = either(provenances[register], provenance_of_result(statement, of, parameters))
        has_changed = has_changed or provenance ~= provenances[register]
        provenances[register] = provenance
      end
    end
  until not has_changed
  return function(operand)
    local provenance = of(operand)
    return provenance ~= NUMBER and provenance ~= MIXED and provenance or nil
  end
end
