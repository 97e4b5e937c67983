-- Gives a user's expression <vector_math.h> unasked, without taking any name from its preamble.
local check = require("cuda.support.check")

local vector_math = {}

local INCLUDE = "#include <vector_math.h>"
local NAMES = { "dot", "cross", "length", "normalize", "lerp", "clamp", "minimum", "maximum", "floor_divide" }

---The header with the names that the preamble may declare put out of the way.
---@param preamble string
---@return string
local function include_around(preamble)
  local top_level, inclusion = preamble:gsub("%b{}", ""), INCLUDE
  for _, name in ipairs(NAMES) do
    if top_level:find("%f[%w_]" .. name .. "%f[^%w_]") or top_level:find('include%s*"') then
      inclusion = ("#define %s lua_cuda_%s\n%s\n#undef %s"):format(name, name, inclusion, name)
    end
  end
  return inclusion
end

---@param plan cuda.Plan
---@param has_vectors boolean
---@param compile fun(inclusion: string): cuda.Artifact
---@return cuda.Artifact
function vector_math.compile_with(plan, has_vectors, compile)
  local text = table.concat({ plan.expression, plan.preamble or "", plan.combine or "" }, " ")
  if plan.lanewise or not (has_vectors or text:find("clamp") or text:find("lerp") or text:find("make_")) then
    return compile("")
  end
  local inclusion = include_around(plan.preamble or "")
  if inclusion == INCLUDE then
    return compile(INCLUDE)
  end
  local compiled, result = check.attempt(compile, inclusion)
  if compiled then
    return result
  end
  -- The preamble may only add an overload to ours.
  local compiled_with_ours, with_ours = check.attempt(compile, INCLUDE)
  return compiled_with_ours and with_ours or error(result, 0)
end

return vector_math
