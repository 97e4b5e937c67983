-- The C++ that users give to cuda.elementwise and cuda.reduction, kept apart from ours.
local check = require("cuda.support.check")
local compiler = require("cuda.kernels.compiler.init")
local dtype = require("cuda.memory.dtype")
local expression = require("cuda.arrays.expression")
local job = require("cuda.kernels.compiler.job")
local text = require("cuda.support.text")
local types = require("cuda.arrays.types")

---@class cuda.UserCode
---@field names string[] of the operands
---@field preamble string
---@field map string
---@field identity? string
---@field combine? string

---What a generated source takes from that.
---@class cuda.UserText
---@field includes string
---@field text string
---@field is_minimal boolean as in cuda.Job

local user_code = {
  IDENTITY = "Text::lua_cuda_identity()",
  COMBINE = "Text::lua_cuda_reduce(a, b)",
}

-- Each piece stands on lines of its own, under its own name in error messages.
local TEXT = [[
$undefine
#line 1 "preamble"
$preamble

#line 1 "generated.cu"
struct lua_cuda_text {
  static __device__ __forceinline__ auto lua_cuda_map($parameters long long i) {
    return (
#line 1 "expression"
$map
    );
  }
$reduction
};]]

local REDUCTION = [[
  static __device__ __forceinline__ auto lua_cuda_identity() {
    return (
#line 1 "identity"
$identity
    );
  }
  static __device__ __forceinline__ auto lua_cuda_reduce($total a, $total b) {
    return (
#line 1 "reduce"
$combine
    );
  }]]

-- A kernel's signature can tell the type of the expression. A pointer to its parts stands for a complex one.
local PROBE = [[
#include <lua-cuda/complex.h>
$includes
template <class T> T lua_cuda_shown(T);
template <class T> T *lua_cuda_shown(lua_cuda::Complex<T>);
$text
extern "C" __global__ void lua_cuda_probe(decltype(lua_cuda_shown(lua_cuda_text::lua_cuda_map($values 0)))) {}
]]

local OUR_MACROS = "DEVICE KERNEL DYNAMIC_SHARED PHASES BLOCKS_PER_SM SIZED FOR_EACH_SCALAR FOR_EACH_REAL_SCALAR "
  .. "FOR_EACH_SIZE_PAIR OPERAND_WORDS ARGUMENT_BYTES TILE_ROWS TILE_COLUMNS TILE_PITCH TURN_STEP"
local INCLUDE = "#include <vector_math.h>"
local VECTOR_FUNCTIONS =
  { "dot", "cross", "length", "normalize", "lerp", "clamp", "minimum", "maximum", "floor_divide" }

---The code of the node that calls the user's expression.
---@param count integer of operands
---@return string
function user_code.call(count)
  local arguments = {}
  for i = 1, count do
    arguments[i] = ("$%d, "):format(i)
  end
  return ("Text::lua_cuda_map(%si)"):format(table.concat(arguments))
end

---@param graph cuda.Expression
---@return string
local function text_of(graph)
  local given, parameters, reduction = graph.user_code, {}, ""
  ---@cast given cuda.UserCode
  for i, name in ipairs(given.names) do
    parameters[i] = ("%s %s, "):format(types.ctype(graph.leaves[i].dtype), name)
  end
  if graph.reducers then
    reduction =
      text.fill(REDUCTION, { identity = given.identity, combine = given.combine, total = graph.reducers[1].total })
  end
  return text.fill(TEXT, {
    undefine = OUR_MACROS:gsub("%S+", "\n#undef %0"),
    preamble = given.preamble,
    parameters = table.concat(parameters),
    map = given.map,
    reduction = reduction,
  })
end

---@param graph cuda.Expression
---@return boolean
local function may_need_vector_math(graph)
  local given = graph.user_code --[[@as cuda.UserCode]]
  local all = table.concat({ given.map, given.preamble, given.combine or "" }, " ")
  if all:find("clamp") or all:find("lerp") or all:find("make_") then
    return true
  end
  return expression.has_dtype(graph, function(name)
    return dtype.lanes(name) > 1
  end)
end

---@param given cuda.UserCode
---@return boolean whether it may name a texture's or a surface's function, or a part of CUDA's runtime
local function may_need_runtime(given)
  local all = table.concat({ given.map, given.identity or "", given.combine or "" }, " "):lower()
  return given.preamble ~= "" or (all:find("tex") or all:find("surf") or all:find("cuda") or all:find("[#\\]")) ~= nil
end

---Includes the header under other names for those functions that the preamble may declare itself.
---@param preamble string
---@return string
local function include_around(preamble)
  local top_level, inclusion = preamble:gsub("%b{}", ""), INCLUDE
  for _, name in ipairs(VECTOR_FUNCTIONS) do
    if top_level:find("%f[%w_]" .. name .. "%f[^%w_]") or top_level:find('include%s*"') then
      inclusion = ("#define %s lua_cuda_%s\n%s\n#undef %s"):format(name, name, inclusion, name)
    end
  end
  return inclusion
end

---Compiles with <vector_math.h> unasked, but without taking any name from the preamble.
---@generic T
---@param graph cuda.Expression
---@param compile fun(users: cuda.UserText): T
---@return T
function user_code.compile(graph, compile)
  local function with(includes)
    return compile({ includes = includes, text = text_of(graph), is_minimal = not may_need_runtime(graph.user_code) })
  end
  if not may_need_vector_math(graph) then
    return with("")
  end
  local inclusion = include_around(graph.user_code.preamble)
  if inclusion == INCLUDE then
    return with(INCLUDE)
  end
  local compiled, result = check.attempt(with, inclusion)
  if compiled then
    return result
  end
  -- The preamble may only add an overload to ours.
  local compiled_with_ours, with_ours = check.attempt(with, INCLUDE)
  return compiled_with_ours and with_ours or error(result, 0)
end

---The dtype of the C++ type that the user's expression has.
---@param given cuda.UserCode
---@param leaves cuda.Leaf[]
---@param device cuda.Device
---@return string
function user_code.dtype(given, leaves, device)
  local values = ("{}, "):rep(#leaves)
  local graph = { label = "probe", leaves = leaves, nodes = {}, outputs = {}, user_code = given }
  local artifact = user_code.compile(graph, function(users)
    local source = text.fill(PROBE, { includes = users.includes, text = users.text, values = values })
    return compiler.build(job.new(source, { name = "generated.cu" }), device)
  end)
  local shown = artifact.kernels.lua_cuda_probe.parameters[1]
  local found = shown.dtype
    or check.fail('dtype = "auto" needs an expression that gives a number or a vector, not a %s', shown.text)
  return shown.role == "pointer" and types.complex(found) or found
end

return user_code
