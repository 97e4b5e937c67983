-- The parameters of kernels and the types of globals, from the compiler's tables or from the user's text.
local check = require("cuda.support.check")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")

---@class cuda.Parameter
---@field role "value"|"pointer"|"pitched"|"extent"|"handle"|"struct"|"tensor_map"
---@field dtype? string nil for a pointer that takes any buffer
---@field const boolean
---@field size integer
---@field alignment integer for a pointer, of what it points to
---@field text string

local signature = {}

-- As signature.h numbers them.
local ROLES = { [0] = "value", "pointer", "pitched", "extent", "handle", "tensor_map" }
local KINDS = { [0] = "bool", "i", "u", "f", "bf", "struct", "void", "char", "f8e4m3", "f8e5m2" }
local CODE = "<I4I4I4I4I4I4"
local STRUCT_NAMES = { pitched = "cudaPitchedPtr", extent = "cudaExtent", tensor_map = "CUtensorMap" }

---@param bytes string
---@param at integer
---@return cuda.Parameter
---@return integer next
local function decode(bytes, at)
  local role, kind, lanes, const, size, alignment, after = string.unpack(CODE, bytes, at)
  role, kind = ROLES[role], KINDS[kind]
  local name, spelled = nil, kind
  if kind == "char" or kind == "bool" then
    name = kind == "bool" and kind or role ~= "pointer" and "i8" or nil
  elseif kind == "struct" then
    spelled = STRUCT_NAMES[role] or role == "pointer" and kind or ("struct(%d, %d)"):format(size, alignment)
    if role == "value" then
      role = kind
    end
  elseif kind ~= "void" then
    name = dtype.SCALARS[kind] and kind or dtype.join(kind .. (size == 0 and 16 or 8 * size // lanes), lanes)
    spelled = core.dtype(name).ctype
  end
  if role == "pointer" then
    spelled = (const == 1 and "const " or "") .. spelled .. "*"
  end
  return { role = role, dtype = name, const = const == 1, size = size, alignment = alignment, text = spelled }, after
end

---@param bytes string a kernel's table
---@return cuda.Parameter[]
function signature.of_kernel(bytes)
  local parameters, count, at = {}, string.unpack("<I4", bytes)
  for i = 1, count - 1 do
    parameters[i], at = decode(bytes, at)
  end
  return parameters
end

---@param bytes string a global's table
---@return table variable its dtype, const, bytes and shape
function signature.of_variable(bytes)
  local element, at = decode(bytes, 1)
  local shape = { string.unpack("<" .. ("I8"):rep(9), bytes, at) }
  local total = table.remove(shape, 1)
  shape[9] = nil
  while shape[#shape] == 0 do
    shape[#shape] = nil
  end
  return { dtype = element.dtype, const = element.const, bytes = total, shape = #shape > 0 and shape or { 1 } }
end

---@param parameters cuda.Parameter[]
---@return string
function signature.text(parameters)
  local parts = {}
  for i, parameter in ipairs(parameters) do
    parts[i] = parameter.text
  end
  return table.concat(parts, ", ")
end

---What a launch's errors call the kernel (0), its signature (-1) and each parameter.
---@param name string
---@param parameters cuda.Parameter[]
---@return table<integer, string>
function signature.names(name, parameters)
  local names = { [0] = name, [-1] = signature.text(parameters) }
  for i, parameter in ipairs(parameters) do
    names[i] = parameter.text
  end
  return names
end

local SPECIAL = {
  CUtensorMap = { role = "tensor_map", size = 128, alignment = 64 },
  cudaPitchedPtr = { role = "pitched", size = 32, alignment = 8 },
  cudaExtent = { role = "extent", size = 24, alignment = 8 },
}
local HANDLES = { cudaTextureObject_t = true, cudaSurfaceObject_t = true, ["unsigned long long"] = true }
local ALIASES =
  { size_t = "u64", ptrdiff_t = "i64", dim3 = "u32x3", cudaTextureObject_t = "u64", cudaSurfaceObject_t = "u64" }

---@param spelled string
---@return cuda.Parameter
local function parse_parameter(spelled)
  local base, pointer = spelled:match("^([^*]*)(%*?)")
  local const = base:find("%f[%w_]const%f[^%w_]") ~= nil
  base = base:gsub("%f[%w_]const%f[^%w_]", ""):gsub("%s+", " "):match("^ ?(.-) ?$")
  local size, alignment = base:match("^struct ?%((%d%d?%d?%d?%d?); ?(%d%d?)%)$")
  local parameter =
    { text = spelled:gsub(";", ","):match("^%s*(.-)%s*$"), const = const, role = "pointer", size = 8, alignment = 1 }
  if pointer == "" and (size or SPECIAL[base]) then
    local fixed = SPECIAL[base] or { role = "struct", size = tonumber(size), alignment = math.max(alignment + 0, 1) }
    parameter.role, parameter.size, parameter.alignment = fixed.role, fixed.size, fixed.alignment
  elseif pointer == "" or not (base == "void" or base == "char" or base:find("^struct")) then
    local described =
      core.dtype(spelled:find("%*.*%*") and "u64" or ALIASES[base] or base:match("^(u?int%d+)_t$") or base)
    parameter.role = pointer ~= "" and "pointer" or HANDLES[base] and "handle" or "value"
    parameter.dtype, parameter.size, parameter.alignment = described.name, described.size, described.alignment
  end
  return parameter
end

---@param spelled any such as "float*, const float*, float, int"
---@return cuda.Parameter[]
function signature.parse(spelled)
  local parameters = {}
  spelled = check.type(spelled, "a signature", "string"):gsub("%b()", function(inside)
    return (inside:gsub(",", ";"))
  end)
  if spelled:find("%S") then
    for part in (spelled .. ","):gmatch("([^,]*),") do
      parameters[#parameters + 1] = parse_parameter(part)
    end
  end
  return parameters
end

return signature
