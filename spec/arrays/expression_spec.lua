local cuda = require("cuda")
local expression = require("cuda.arrays.expression")
local operation = require("cuda.arrays.operation")
local operators = require("cuda.arrays.operators")
local support = require("spec.support")

local function operand_of(value)
  return { scalar = value.dtype, lanes = 1, is_buffer = true }
end

-- (x * y + x, x * y < y), as one kernel.
local function express(operands)
  local graph = { label = "both", leaves = expression.leaves(operands, "f32"), nodes = {} }
  local function apply(name, a, b)
    local node = operators.node(name, { operand_of(a), operand_of(b) })
    node.inputs = { a, b }
    table.insert(graph.nodes, node)
    return node
  end
  local x, y = table.unpack(graph.leaves)
  local product = apply("__mul", x, y)
  graph.outputs = { apply("__add", product, x), apply("lt", product, y) }
  return graph
end

support.each_generator("an expression of several nodes and outputs", function()
  it("gives the bits that its operators give one by one", function()
    local both = operation.new({ arity = 2, express = express })("operator")
    for _, dtypes in ipairs({ { "f16", "f16" }, { "f32", "f32" }, { "u8", "u8" }, { "i8", "bf16" } }) do
      local x = (cuda.rand({ 37, 1 }, { seed = 1 }) * 20):astype(dtypes[1])
      local y = (cuda.rand(41, { seed = 2 }) * 100):astype(dtypes[2])
      local sum, below = both(x, y)
      assert.same({ (x * y + x):bytes(), (x * y):lt(y):bytes() }, { sum:bytes(), below:bytes() })
    end
  end)

  it("cannot write into one buffer", function()
    local into, x = operation.new({ arity = 2, express = express })("into"), cuda.ones(2)
    support.fails("several results", into, nil, x, x, x)
  end)
end)
