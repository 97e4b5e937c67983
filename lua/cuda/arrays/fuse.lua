-- cuda.fuse. The C core defers the calls and cuts them into kernels, and comes here for each that is new.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local core = require("cuda.core")
local operation = require("cuda.arrays.operation")

---compute/fusion/fusion.h explains these.
---@class cuda.Fusion
---@field leaves cuda.Leaf[]
---@field steps cuda.Step[] in order
---@field outputs integer[] steps

---@class cuda.Step
---@field expression? cuda.Expression of the operation that was called; without one it is a copy
---@field dtype string
---@field level? string
---@field sources {step?: integer, leaf?: integer}[] with neither, the exponent 2

---@param graph cuda.Expression
---@param nodes cuda.Node[] of the earlier steps
---@param step cuda.Step
---@return cuda.Node
local function add_node(graph, nodes, step)
  local node = { dtype = step.dtype, code = "$1", keeps_nan = not step.expression }
  if step.expression then
    for field, value in pairs(step.expression.nodes[1]) do
      node[field] = value
    end
  end
  node.level, node.inputs = step.level, {}
  for i, source in ipairs(step.sources) do
    node.inputs[i] = nodes[source.step] or graph.leaves[source.leaf]
    if not node.inputs[i] then
      node.inputs[i] = { dtype = step.expression.leaves[i].dtype, code = "2", inputs = {} }
      table.insert(graph.nodes, node.inputs[i])
    end
  end
  table.insert(graph.nodes, node)
  return node
end

---@param fusion cuda.Fusion
---@param device cuda.Device
---@param variant cuda.Variant
---@return cuda.Tune
---@return (cuda.General|false)[]?
local function prepare(fusion, device, variant)
  local graph = { label = "fused", leaves = fusion.leaves, nodes = {}, outputs = {} }
  local nodes, steps = {}, {}
  for i, step in ipairs(fusion.steps) do
    nodes[i], steps[i] = add_node(graph, nodes, step), step.expression or false
    if step.level == "row" and step.expression and step.expression.reducers then
      graph.reducers = graph.reducers or {}
      table.insert(graph.reducers, nodes[i])
    end
  end
  if graph.reducers and #graph.reducers == #nodes and #fusion.outputs == 1 then
    -- A profile then shows it as the call that the user made.
    graph.label = fusion.steps[#nodes].expression.label
  end
  for i, step in ipairs(fusion.outputs) do
    graph.outputs[i] = nodes[step]
  end
  return operation.prepare(graph, device, variant, steps)
end

core.prepare_fusion(prepare)

---@generic F: function
---@param body F
---@return F
function api.fuse(body)
  check.callable(body, "what is fused")
  if os.getenv("LUA_CUDA_FUSE") == "0" then
    return body
  end
  return core.fuse(body)
end
