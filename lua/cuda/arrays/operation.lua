-- An operation is a function of buffers that runs one generated kernel. The C core carries out its calls, and
-- comes here only for types or a kind of layout that it has not met.
local builtin = require("cuda.kernels.builtin")
local core = require("cuda.core")
local expression = require("cuda.arrays.expression")
local generate = require("cuda.arrays.generate")
local service = require("cuda.kernels.compiler.service")
local user_code = require("cuda.arrays.user_code")

---The expressions of one that fuses have one node, and no user code. For `express`, `wanted` is the dtype that the call
---asks for.
---@class cuda.Operation: cuda.Row
---@field arity integer
---@field express fun(operands: cuda.Operand[], wanted?: string, device: cuda.Device): cuda.Expression
---@field usage? string a right call, for errors
---@field needs_elements? boolean a reduction of nothing is an error
---@field in_order? boolean a reduction's `i` counts in row-major order
---@field skipping_nan? function takes over the calls with `skip_nan`; see bind/arrays/reduce.c
---@field build? function

local operation = {}

---@param graph cuda.Expression
---@param device cuda.Device
---@param variant cuda.Variant
---@return any[] entries
function operation.build(graph, device, variant)
  local job, names, unit
  if graph.user_code then -- It may include the user's files, so only the cache can tell whether it has changed.
    unit = user_code.compile(graph, function(users)
      job, names = generate.job(graph, variant, device.kind, users)
      return builtin.load(job, service.compile({ job }, device)[1], device)
    end)
  else
    job, names = generate.job(graph, variant, device.kind)
    unit = builtin.fetch(job, device)
  end
  local entries = {}
  for i, name in ipairs(names) do
    entries[i] = core.find_entry(unit.code, name, nil, { [0] = graph.label })
  end
  return entries
end

---Gives a function that binds the operation to each form of call in bind/arrays/operation.c. They share its kernels.
---@param described cuda.Operation
---@return fun(form: string): function
function operation.new(described)
  local specialisations = {}
  described.build = operation.build
  return function(form)
    return core.bind_operation(described, specialisations, form)
  end
end

---An elementwise operation for our own launchers. Lua numbers are i64.
---@param label string
---@param result? string a dtype; without one, the destination's or else the first operand's
---@param code string a node's, which names its last operand
---@param form? string
---@return function
function operation.of_code(label, result, code, form)
  local arity = 0
  for number in code:gmatch("%$(%d)") do
    arity = math.max(arity, tonumber(number) --[[@as integer]])
  end
  local function express(operands, wanted)
    local leaves = expression.leaves(operands, "i64")
    return expression.of_node(label, { dtype = result or wanted or leaves[1].dtype, inputs = leaves, code = code })
  end
  return operation.new({ arity = arity, express = express })(form or "operator")
end

return operation
