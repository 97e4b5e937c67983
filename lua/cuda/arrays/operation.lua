-- An operation is a function of buffers that runs one generated kernel. The C core carries out its calls, and
-- comes here only for types or a kind of layout that it has not met.
local Tuning = require("cuda.kernels.tuning")
local builtin = require("cuda.kernels.builtin")
local core = require("cuda.core")
local expression = require("cuda.arrays.expression")
local general = require("cuda.arrays.general")
local generate = require("cuda.arrays.generate")
local service = require("cuda.kernels.compiler.service")
local user_code = require("cuda.arrays.user_code")

---The expressions of one that fuses have one node, and no user code. For `express`, `wanted` is the dtype that the call
---asks for.
---@class cuda.Operation: cuda.Row
---@field arity? integer by default, the count of words in `ready_for`
---@field express fun(operands: cuda.Operand[], wanted?: string, device: cuda.Device): cuda.Expression
---@field usage? string a right call, for errors
---@field needs_elements? boolean a reduction of nothing is an error
---@field in_order? boolean a reduction's `i` counts in row-major order
---@field ends_launcher? boolean a launcher returns its Lua value as it is
---@field skipping_nan? function takes over the calls with `skip_nan`; see bind/arrays/reduce.c
---@field ready_for? string the operands for which it has general kernels, as general.declare takes them
---@field prepare? function

local operation = {}

---Gives the entries of the tuned kernels, nil if they are not there yet, or false if they never will be. `spent` is as
---Tuning.advance takes it. With `is_needed`, the lack of a compiler is an error.
---@alias cuda.Tune fun(spent: number, is_needed: boolean): any[]|false|nil

---@param graph cuda.Expression
---@param device cuda.Device
---@param variant cuda.Variant
---@return cuda.Tune
local function tuner_of(graph, device, variant)
  local job, names, tuning
  return function(spent, is_needed)
    local unit
    if graph.user_code then -- It may include the user's files, so only the cache can tell whether it has changed.
      unit = user_code.compile(graph, function(users)
        job, names = generate.job(graph, variant, device.kind, users)
        return builtin.load(service.compile({ job }, device)[1], device, false)
      end)
    else
      if not job then
        job, names = generate.job(graph, variant, device.kind)
      end
      tuning = tuning or Tuning.new(job, device)
      unit = is_needed and builtin.fetch(job, device) or tuning:advance(spent)
    end
    if not unit then
      return unit
    end
    local entries = {}
    for i, name in ipairs(names) do
      entries[i] = core.find_entry(unit.code, name, nil, { [0] = graph.label })
    end
    return entries
  end
end

---What bind/arrays/tuning.c chooses between.
---@param graph cuda.Expression
---@param device cuda.Device
---@param variant cuda.Variant
---@param steps? (cuda.Expression|false)[] the operations that the graph is fused from, with false for a copy
---@return cuda.Tune
---@return (cuda.General|false)[]? generals one for each step, if all are ready-made
function operation.prepare(graph, device, variant, steps)
  local tune, generals = tuner_of(graph, device, variant), {}
  if core.want_tuning(0) and service.TOOLS[device.kind].is_installed() then
    return tune
  end
  for i, step in ipairs(steps or { graph }) do
    generals[i] = step and general.find(step, device, variant.in_loops)
    if step and not generals[i] then
      return tune
    end
  end
  return tune, generals
end

---Gives a function that binds the operation to each form of call in bind/arrays/operation.c. They share its kernels.
---@param described cuda.Operation
---@return fun(form: string): function
function operation.new(described)
  local specialisations = {}
  described.prepare = operation.prepare
  if described.ready_for then
    described.arity = select(2, described.ready_for:gsub("%S+", ""))
    general.declare(described.ready_for, described.express)
  end
  return function(form)
    return core.bind_operation(described, specialisations, form)
  end
end

---An elementwise operation for our own launchers. Lua numbers are i64.
---@param label string
---@param ready_for string a word for each operand, as general.declare takes them
---@param result? string a dtype; without one, the destination's or else the first operand's
---@param code string a node's
---@param form? string
---@param keeps_nan? boolean as a node has it
---@return function
function operation.of_code(label, ready_for, result, code, form, keeps_nan)
  local function express(operands, wanted)
    local leaves = expression.leaves(operands, "i64")
    local node = { dtype = result or wanted or leaves[1].dtype, inputs = leaves, code = code, keeps_nan = keeps_nan }
    return expression.of_node(label, node)
  end
  return operation.new({ express = express, ready_for = ready_for })(form or "operator")
end

return operation
