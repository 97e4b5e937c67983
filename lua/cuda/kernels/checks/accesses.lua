-- The memory that a PTX instruction touches. Copies by the tensor engine, ldmatrix, barriers in memory and a
-- cluster's other blocks are left out: skipping those for one thread would hang the rest.
local check = require("cuda.support.check")
local ptx = require("cuda.kernels.checks.ptx")

---@class cuda.Access
---@field base string a register, a variable or a number
---@field offset integer
---@field space "global"|"shared"|"local"|"const"|"generic"
---@field bytes integer
---@field alignment integer
---@field is_write boolean
---@field real_bytes? string an operand that says how many of the bytes are read
---@field unless? string a predicate that says that none are
---@field stride? string an operand: the address is this many times `stride_bits` further on
---@field stride_bits? integer
---@field provenance? cuda.Provenance
---@field site? integer

---@param modifiers string
---@return string
local function space_of(modifiers)
  for _, space in ipairs({ "global", "shared", "local", "const", "param" }) do
    if modifiers:find("%." .. space .. "%f[^%w]") then
      return space
    end
  end
  return "generic"
end

---@param modifiers string
---@return integer bits of the type
local function bits_of(modifiers)
  local bits, pair = modifiers:match("%.b?[busft]f?(%d+)(x?)")
  return tonumber(bits) * (pair == "x" and 2 or 1)
end

---@param operand string such as "[%rd1+-4]"
---@param space string
---@param bytes integer
---@param is_write boolean
---@return cuda.Access
local function access(operand, space, bytes, is_write)
  local base, rest = operand:gsub("%s", ""):match("^%[([%%%w_$]+)(.-)%]")
  if not base or rest:find("^[^+-]") then
    check.fail("checks cannot read the address %s in inline PTX; write it as [name+bytes]", operand)
  end
  local offset = rest == "" and 0 or ptx.constant(rest:gsub("^%+", ""), operand)
  return { base = base, offset = offset, space = space, bytes = bytes, alignment = bytes, is_write = is_write }
end

---@param statement cuda.Statement
---@return cuda.Access[]
local function of_plain(statement)
  local modifiers, opcode = statement.modifiers, statement.opcode ---@cast modifiers string
  local space = space_of(modifiers)
  if space == "param" or modifiers:find("%.async") or modifiers:find("%.bulk") then
    return {}
  end
  local bytes = bits_of(modifiers) // 8 * tonumber(modifiers:match("%.v(%d)") or 1)
  local address = statement.operands[(opcode == "st" or opcode == "red") and 1 or 2]
  return { access(address, space, bytes, opcode ~= "ld" and opcode ~= "ldu") }
end

---@param statement cuda.Statement
---@param width_of fun(register: string): integer?
---@return cuda.Access[]
local function of_copy(statement, width_of)
  if not statement.modifiers:find("^%.async%.c[ag]%.") then
    return {}
  end
  local to, from, bytes, extra = table.unpack(statement.operands)
  local source = access(from, "global", ptx.constant(bytes, statement.text), false)
  if extra and width_of(extra) == 1 then
    source.unless = extra
  elseif extra and width_of(extra) ~= 64 and extra ~= bytes then -- one of 64 bits is a hint to the cache
    source.real_bytes = extra
  end
  return { source, access(to, "shared", source.bytes, true) }
end

---The first and the last line of a fragment.
---@param statement cuda.Statement
---@return cuda.Access[]
local function of_fragment(statement)
  local modifiers = statement.modifiers ---@cast modifiers string
  local verb, matrix = modifiers:match("^%.(%a+)%.([abcd])%.")
  if verb ~= "load" and verb ~= "store" then
    return {}
  end
  local m, n, k = modifiers:match("%.m(%d+)n(%d+)k(%d+)")
  local lines, length = tonumber(matrix == "b" and k or m), tonumber(matrix == "a" and k or n)
  if modifiers:find("%.col") then
    lines, length = length, lines
  end
  local bits, accesses = bits_of(modifiers), {}
  for i = 1, 2 do
    accesses[i] =
      access(statement.operands[verb == "load" and 2 or 1], space_of(modifiers), length * bits // 8, verb == "store")
    accesses[i].alignment = i == 1 and 16 or 1
  end
  accesses[2].stride, accesses[2].stride_bits = statement.operands[3] or tostring(length), (lines - 1) * bits
  return accesses
end

local READERS =
  { ld = of_plain, ldu = of_plain, st = of_plain, atom = of_plain, red = of_plain, cp = of_copy, wmma = of_fragment }

---@param statement cuda.Statement
---@param width_of fun(register: string): integer?
---@return cuda.Access[]
return function(statement, width_of)
  local read = READERS[statement.opcode]
  if not read or statement.modifiers:find("shared::cluster", 1, true) then
    return {}
  end
  return read(statement, width_of)
end
