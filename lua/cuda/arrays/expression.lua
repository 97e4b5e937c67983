-- An expression is the graph that one kernel computes. An operator's has one node.
--
-- For example, that of `x + 1` has two leaves, and one node with the code "wrapping(A) + wrapping(B)".
local dtype = require("cuda.memory.dtype")

---@class cuda.Value
---@field dtype string
---@field level? "row"|"inner" see compute/variant.h; without one, each element has its own

---An operand of the call.
---@class cuda.Leaf: cuda.Value
---@field bound? "lower"|"upper"|"exponent"|"compared" for a Lua number; see bind/arrays/constant.h
---@field may_square? boolean it is an exponent, and cuda.fuse compiles a 2 in

---Its value is rounded to its dtype before anything else sees it, so a graph gives what its nodes would give
---one by one. In its code, $1, $2, ... are its inputs as they are; A, B and C are the first three, converted to
---`works_in`; F is the format of its dtype; and `i` is the flat index. A general kernel has all of those
---inputs as their dtype.held, so code that depends on a narrower type must name F.
---@class cuda.Node: cuda.Value
---@field code string C++, within the namespace lua_cuda
---@field inputs cuda.Value[] leaves, and earlier nodes
---@field works_in? string a scalar
---@field keeps_nan? boolean it moves NaNs, or reads or copies their sign. Other nodes give one canonical NaN

---A node whose values are added up: along the reduced axes if its level is "row", or else along the inner one.
---In its code, T is its `total`.
---@class cuda.Reducer: cuda.Node
---@field total string the C++ type of the running totals `a` and `b`
---@field identity string
---@field combine string of `a` and `b`
---@field finish? string of `a` and `count`

---@class cuda.Expression
---@field label string names its kernels; a C identifier
---@field leaves cuda.Leaf[] one for each operand
---@field nodes cuda.Node[] in order
---@field outputs cuda.Node[]
---@field reducers? cuda.Reducer[] the nodes that reduce the reduced axes
---@field user_code? cuda.UserCode with it, values are whole vectors; without, one lane at a time

local expression = {}

---@param operands cuda.Operand[]
---@param scalar string for the weak ones
---@return cuda.Leaf[]
function expression.leaves(operands, scalar)
  local leaves = {}
  for i, operand in ipairs(operands) do
    leaves[i] = { dtype = dtype.join(operand.scalar or scalar, operand.lanes) }
  end
  return leaves
end

---@param label string
---@param node cuda.Node whose inputs are the leaves
---@return cuda.Expression
function expression.of_node(label, node)
  return { label = label, leaves = node.inputs, nodes = { node }, outputs = { node } }
end

---@param label string
---@param reducer cuda.Reducer whose inputs are the leaves
---@return cuda.Expression
function expression.of_reducer(label, reducer)
  local made = expression.of_node(label, reducer)
  made.reducers, reducer.level = { reducer }, "row"
  return made
end

---@param graph cuda.Expression
---@param test fun(dtype: string): boolean
---@return boolean
function expression.has_dtype(graph, test)
  for _, values in ipairs({ graph.leaves, graph.nodes }) do
    for _, value in ipairs(values) do
      if test(value.dtype) then
        return true
      end
    end
  end
  return false
end

return expression
