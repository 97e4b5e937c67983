-- Fused expressions and reductions that users write.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local generate = require("cuda.arrays.generate")
local text = require("cuda.support.text")
local types = require("cuda.arrays.types")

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

---The plan of the parts that both kinds share.
---@param names string[]
---@param operands cuda.Operand[]
---@param options table
---@param wanted? string the dtype of a destination
---@return cuda.Plan plan
---@return string natural the dtype of the result without a destination
local function plan_operands(names, operands, options, wanted)
  local has_buffer, lanes = false, 1
  for _, operand in ipairs(operands) do
    has_buffer, lanes = has_buffer or operand.is_buffer, math.max(lanes, operand.lanes)
  end
  local named = options.dtype or not has_buffer and wanted
  local scalar = types.promote(operands, named and (dtype.split(named)) or nil)
  -- The expression sees halves as floats anyway, so that much widening changes none of its types.
  local held = types.holding(operands, scalar) ~= scalar and "f32" or scalar
  local plan, natural = types.settle(operands, held), options.dtype or dtype.join(scalar, lanes)
  plan[0], plan.names, plan.preamble = wanted or natural, names, options.preamble
  return plan, natural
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
---@param expression string
---@param options? table
---@return table
function api.elementwise(list, expression, options)
  local names = parse_names(list)
  check.type(expression, "the expression", "string")
  options = check.dtype_and_options(options, nil, ELEMENTWISE_OPTIONS)
  check.type(options.preamble == nil and "" or options.preamble, "the preamble", "string")
  local bind = generate.operation(#names, function(operands, wanted)
    local plan = plan_operands(names, operands, options, wanted)
    plan.expression = expression
    return plan
  end)
  return callable(("elementwise (%s) -> %s"):format(list, expression), bind("call"), { into = bind("into") })
end

---@param list string
---@param options table
---@return table
function api.reduction(list, options)
  local names = parse_names(list)
  options = check.dtype_and_options(nil, options, REDUCTION_OPTIONS)
  local map = check.type(options.map == nil and #names == 1 and names[1] or options.map, "map", "string")
  local combine = check.type(options.reduce, "reduce", "string")
  local identity = check.type(options.identity, "identity", "string", "number")
  identity = type(identity) == "number" and text.literal(identity) or identity
  check.type(options.preamble == nil and "" or options.preamble, "the preamble", "string")
  local bind = generate.operation(#names, function(operands, wanted)
    local plan, natural = plan_operands(names, operands, options, wanted)
    local scalar, lanes = dtype.split(natural)
    if wanted and not options.dtype then -- the total is at least as wide as the destination
      scalar, lanes =
        types.promote({ { scalar = scalar, lanes = lanes, is_buffer = true } }, (dtype.split(wanted))),
        dtype.lanes(wanted)
    end
    plan.total, plan.expression, plan.combine, plan.identity =
      types.ctype(dtype.join(scalar, lanes)), map, combine, identity
    return plan
  end, { flags = map:find("%f[%w_]i%f[^%w_]") and generate.IN_ORDER or 0 })
  local methods = { along = bind("reduce along"), into = bind("reduce into") }
  return callable(("reduction (%s) -> %s, by %s"):format(list, map, combine), bind("reduce call"), methods)
end
