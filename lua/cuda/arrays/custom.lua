-- Fused expressions and reductions that users write.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local expression = require("cuda.arrays.expression")
local operation = require("cuda.arrays.operation")
local text = require("cuda.support.text")
local types = require("cuda.arrays.types")
local user_code = require("cuda.arrays.user_code")

local ELEMENTWISE_OPTIONS = check.names("dtype preamble")
local REDUCTION_OPTIONS = check.names("map reduce identity dtype preamble")

---@param list any such as "x, y, a"
---@return string[]
local function parse_names(list)
  local names, seen = {}, {}
  local listed = check.type(list, "the operands' names", "string"):find("%S") and list .. "," or ""
  for name in listed:gmatch("%s*([^,]-)%s*,") do
    if not name:find("^[%a_][%w_]*$") then
      check.fail('%q is not a name for an operand; give names alone, as in "x, y"', name)
    elseif name == "i" or seen[name] then
      check.fail(name == "i" and "the name %s is reserved for the index" or "the name %s is given twice", name)
    end
    names[#names + 1], seen[name] = name, true
  end
  return names
end

---@param given any the options, or a dtype
---@param names table<string, true>
---@return {dtype?: string, is_auto: boolean, preamble: string, [string]: any}
local function read_options(given, names)
  local options = check.options(type(given) == "string" and { dtype = given } or given, names)
  options.preamble = check.type(options.preamble == nil and "" or options.preamble, "the preamble", "string")
  options.is_auto = options.dtype == "auto"
  if options.is_auto then
    options.dtype = nil
  elseif options.dtype ~= nil then
    options.dtype = core.dtype(options.dtype).name
  end
  return options
end

---@param operands cuda.Operand[]
---@param named? string the dtype option
---@param wanted? string the dtype of a destination
---@return cuda.Leaf[] leaves
---@return string promoted a dtype
local function promote_operands(operands, named, wanted)
  local has_buffer, lanes = false, 1
  for _, operand in ipairs(operands) do
    has_buffer, lanes = has_buffer or operand.is_buffer, math.max(lanes, operand.lanes)
  end
  if not named and not has_buffer then
    named = wanted
  end
  local scalar = types.promote(operands, named and (dtype.split(named)))
  -- Real Lua numbers stay real, so that they can be compared.
  local held = dtype.scalar(scalar).part
  if types.holding(operands, held) ~= held then
    held = "f32" -- the expression sees halves as floats anyway, so this changes none of its types
  end
  local leaves = expression.leaves(operands, held)
  for i, operand in ipairs(operands) do
    if operand.weak == "complex" then
      leaves[i].dtype = scalar
    end
  end
  return leaves, dtype.join(scalar, dtype.is_complex(scalar) and 1 or lanes)
end

---@param given cuda.UserCode
---@param leaves cuda.Leaf[]
---@param result string
---@param own? string the expression's dtype, if it is known
---@return cuda.Node
local function call_node(given, leaves, result, own)
  local code = user_code.call(#given.names)
  local scalar = own and dtype.SCALARS[own]
  if scalar and scalar.works_in ~= own then -- a half
    code = ("%s(%s)"):format(types.ctype(scalar.name), code)
  end
  return { dtype = result, inputs = leaves, code = code, keeps_nan = true }
end

---@param description string
---@param call function
---@param methods table<string, function>
---@return table
local function callable(description, call, methods)
  return setmetatable({}, {
    __call = call,
    __index = function(_, name)
      return methods[name] or core.raise_unknown("method", name, methods)
    end,
    __tostring = function()
      return description
    end,
  })
end

---@param list string
---@param map string
---@param given_options? cuda.ElementwiseOptions
---@return table
function api.elementwise(list, map, given_options)
  local names = parse_names(list)
  check.type(map, "the expression", "string")
  local options = read_options(given_options, ELEMENTWISE_OPTIONS)
  local given = { names = names, map = map, preamble = options.preamble }

  local function express(operands, wanted, device)
    local leaves, promoted = promote_operands(operands, options.dtype, wanted)
    local own = options.is_auto and user_code.dtype(given, leaves, device) or nil
    local graph =
      expression.of_node("elementwise", call_node(given, leaves, wanted or own or options.dtype or promoted, own))
    graph.user_code = given
    return graph
  end
  local bind = operation.new({ arity = #names, express = express })
  return callable(("elementwise (%s) -> %s"):format(list, map), bind("call"), { into = bind("into") })
end

---A total is at least as wide as the destination.
---@param natural string
---@param wanted string
---@return string
local function total_for(natural, wanted)
  local operand = { scalar = dtype.split(natural), lanes = 1, is_buffer = true }
  return dtype.join(types.promote({ operand }, (dtype.split(wanted))), dtype.lanes(wanted))
end

---@param list string
---@param given_options cuda.ReductionOptions
---@return table
function api.reduction(list, given_options)
  local names = parse_names(list)
  local options = read_options(given_options, REDUCTION_OPTIONS)
  local map = check.type(options.map == nil and #names == 1 and names[1] or options.map, "map", "string")
  local combine = check.type(options.reduce, "reduce", "string")
  local identity = check.type(options.identity, "identity", "string", "number")
  if type(identity) == "number" then
    identity = text.literal(identity)
  end
  local given = { names = names, map = map, preamble = options.preamble, combine = combine, identity = identity }

  local function express(operands, wanted, device)
    local leaves, promoted = promote_operands(operands, options.dtype, wanted)
    local own = options.is_auto and user_code.dtype(given, leaves, device) or nil
    local natural = options.dtype or promoted
    if own then
      natural = dtype.join(types.widened((dtype.split(own))), dtype.lanes(own))
    end
    local reducer = call_node(given, leaves, wanted or natural, own) --[[@as cuda.Reducer]]
    reducer.total = types.ctype(wanted and not options.dtype and total_for(natural, wanted) or natural)
    reducer.identity, reducer.combine = user_code.IDENTITY, user_code.COMBINE
    local graph = expression.of_reducer("reduction", reducer)
    graph.user_code = given
    return graph
  end
  local bind = operation.new({ arity = #names, express = express, in_order = map:find("%f[%w_]i%f[^%w_]") ~= nil })
  local methods = { along = bind("reduce along"), into = bind("reduce into") }
  return callable(("reduction (%s) -> %s, by %s"):format(list, map, combine), bind("reduce call"), methods)
end
