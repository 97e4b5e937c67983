-- The functions of an expression's Formula, as the templates of map.h, reduce.h and rows.h call them.
local dtype = require("cuda.memory.dtype")
local text = require("cuda.support.text")
local types = require("cuda.arrays.types")

local formula = {}

local ELEMENTWISE = [[
  template <class In, class Out>
  static DEVICE void apply(In &inputs, Out &results, int64_t k, int l, long long i) {
    $results
  }]]

formula.REDUCER_MEMBERS = [[
    static DEVICE auto identity() { return $identity; }
    static DEVICE auto combine(T a, T b) { return $combine; }
    static DEVICE auto finish(T a, long long count) { return $finish; }
]]

local REDUCER = [[
  typedef $total Total$number;
  struct Reducer$number {
    typedef Total$number T;
]] .. formula.REDUCER_MEMBERS .. "  };\n"

local REDUCTION = [[
  static constexpr int REDUCERS = $count;
  typedef $total T;
  template <class In>
  static DEVICE auto apply(In &inputs, int64_t k, int l, long long i) {
    $statements
    return $item;
  }
  static DEVICE auto identity() { return $reducer::identity(); }
  static DEVICE auto combine(T a, T b) { return $reducer::combine(a, b); }
  template <class In, class Out>
  static DEVICE void finish(In &inputs, Out &results, int64_t k, int l, T a, long long count) {
    $results
  }]]

local ROWS = [[
  template <class Row, class In, class Out>
  static DEVICE void apply(Row &row, In &inputs, Out &results) {
    constexpr int k = 0, l = 0;
    $passes
    $results
  }]]

local ROW_REDUCTION = [[
row.template reduce<Reducer$number>([&](auto &inputs, int k, long long i) {
    $statements
    return $item;
    })]]

local ROW_RESULTS = [[
row.map([&](auto &inputs, auto &fresh, auto &results, int k) {
    $results
    });]]

local INNER_REDUCTION = [[
reduce_inner<Reducer$number, Layout::DEPTH>($length, [&](int j) {
    const long long i = j;
    $statements
    return $item;
    })]]

local CONVERTED_INPUTS = { A = 1, B = 2, C = 3 }

---The statements of one C++ block, each of which defines a value once.
---@class cuda.Block
---@field graph cuda.Expression
---@field numbers table<cuda.Value, integer> in the list of leaves or of nodes
---@field lines string[]
---@field defined table<cuda.Value, true>
---@field read table<cuda.Leaf, true> by any block so far
---@field may_be_fresh? boolean see rows.h
---@field inner_length? string C++
local Block = {}
Block.__index = Block

---@param graph cuda.Expression
---@return cuda.Block
local function first_block(graph)
  local numbers = {}
  for _, values in ipairs({ graph.leaves, graph.nodes }) do
    for number, value in ipairs(values) do
      numbers[value] = number
    end
  end
  return setmetatable({ graph = graph, numbers = numbers, lines = {}, defined = {}, read = {} }, Block)
end

---@return cuda.Block
function Block:another()
  local block = { graph = self.graph, numbers = self.numbers, read = self.read, may_be_fresh = self.may_be_fresh }
  block.lines, block.defined = {}, {}
  return setmetatable(block, Block)
end

---@return string
function Block:statements()
  return table.concat(self.lines, "\n    ")
end

---@param name string
---@param code string
function Block:declare(name, code)
  table.insert(self.lines, ("const auto %s = %s;"):format(name, code))
end

---@param leaf cuda.Leaf
---@return string
function Block:reading(leaf)
  local holder, number = self.may_be_fresh and not self.read[leaf] and "fresh" or "inputs", self.numbers[leaf]
  self.read[leaf] = self.read[leaf] or not self.may_be_fresh or nil
  if self.graph.user_code then
    return ("inputs.whole(Leaf%d(), k, (%s *)nullptr)"):format(number, types.ctype(leaf.dtype))
  elseif leaf.level == "inner" then
    self.inner_length = ("%s.inner_length(Leaf%d())"):format(holder, number)
    return ("%s.inner_lane(Leaf%d(), k, j, l)"):format(holder, number)
  end
  return ("%s.lane(Leaf%d(), k, l)"):format(holder, number)
end

---@param value string C++
---@param name string a dtype
---@return string
function formula.cast(value, name)
  return ("cast<%s>(%s)"):format(dtype.scalar(name).format, value)
end

---@param code string C++ that gives the value
---@param value cuda.Value
---@return string code whose NaNs have the same bits from every kernel
function formula.with_canonical_nan(code, value)
  local node = value --[[@as cuda.Reducer]]
  if not node.code or node.keeps_nan then
    return code
  end
  return ("canonical(%s)"):format(code)
end

---A node's code as C++.
---@param node cuda.Node
---@param total string the name of a reducer's total
---@param spell fun(input: integer, is_converted: boolean): string
---@return string
function formula.spell(node, total, spell)
  local code = node.code:gsub("%f[%w_][ABCFT]%f[^%w_]", function(letter)
    if CONVERTED_INPUTS[letter] then
      return spell(CONVERTED_INPUTS[letter], true)
    end
    return letter == "F" and dtype.scalar(node.dtype).format or total
  end)
  return (
    code:gsub("%$(%d+)", function(number)
      return spell(math.tointeger(number) --[[@as integer]], false)
    end)
  )
end

---@param node cuda.Node
---@return string
function Block:code_of(node)
  local spelled = {}
  for i, input in ipairs(node.inputs) do
    spelled[i] = self:variable(input)
    if node.keeps_nan then -- Any other node's own NaN is replaced later, so a chain of arithmetic pays once.
      spelled[i] = formula.with_canonical_nan(spelled[i], input)
    end
    if
      input --[[@as cuda.Node]].code
    then
      spelled[i] = formula.cast(spelled[i], input.dtype)
    end
  end
  return formula.spell(node, "Total" .. self.numbers[node], function(i, is_converted)
    local needs_cast = is_converted and dtype.split(node.inputs[i].dtype) ~= node.works_in
    return needs_cast and formula.cast(spelled[i], node.works_in) or spelled[i]
  end)
end

---Fills in a template that calls a reducer's code in a block of its own.
---@param template string
---@param reducer cuda.Node
---@return string
function Block:reduction(template, reducer)
  local block = self:another()
  local parts = { item = block:code_of(reducer), number = self.numbers[reducer] }
  parts.statements, parts.length = block:statements(), block.inner_length
  return text.fill(template, parts)
end

---Defines a variable for the value, and for everything that it depends on. The results of the graph's reducers already
---have theirs.
---@param value cuda.Value
---@return string name of a variable. A node's is not yet rounded
function Block:variable(value)
  local node = value --[[@as cuda.Reducer]]
  local name = (node.code and "node" or "leaf") .. self.numbers[value]
  if self.defined[value] or node.total and node.level == "row" then
    return name
  end
  self.defined[value] = true
  if node.total then
    self:declare(name, self:reduction(INNER_REDUCTION, node))
  else
    self:declare(name, node.code and self:code_of(node) or self:reading(value --[[@as cuda.Leaf]]))
  end
  return name
end

---@param level? string
---@return string statements that end by putting the outputs of that level
function Block:results(level)
  local put = self.graph.user_code and "results.put_whole(Result%d(), k, %s);"
    or "results.put_lane(Result%d(), k, l, %s);"
  local puts = {}
  for number, output in ipairs(self.graph.outputs) do
    if output.level == level then
      table.insert(puts, put:format(number, formula.with_canonical_nan(self:variable(output), output)))
    end
  end
  -- They come last, because a result may be in the place of a leaf.
  table.move(puts, 1, #puts, #self.lines + 1, self.lines)
  return self:statements()
end

---@param block cuda.Block
---@param reducers cuda.Reducer[]
---@return string
local function side_by_side(block, reducers)
  local items, names, last = {}, {}, block:another()
  for i, reducer in ipairs(reducers) do
    items[i], names[i] = block:code_of(reducer), "Reducer" .. block.numbers[reducer]
    local total = #reducers > 1 and ("a.template part<%s>()"):format(names[i]) or "a"
    last:declare(last:variable(reducer), ("%s::finish(%s, count)"):format(names[i], total))
  end
  local parts = { count = #reducers, statements = block:statements(), results = last:results("row") }
  if #reducers == 1 then
    parts.total, parts.reducer, parts.item = "Total" .. block.numbers[reducers[1]], names[1], items[1]
  else
    parts.total, parts.reducer = ("Several<%s>"):format(table.concat(names, ", ")), "T"
    parts.item = ("T::of(%s)"):format(table.concat(items, ", "))
  end
  return text.fill(REDUCTION, parts)
end

---@param block cuda.Block
---@param reducers cuda.Reducer[]
---@return string
local function row_by_row(block, reducers)
  for _, reducer in ipairs(reducers) do
    block:declare(block:variable(reducer), block:reduction(ROW_REDUCTION, reducer))
  end
  local last = block:another()
  last.may_be_fresh = true
  local results = last:results(nil)
  if results ~= "" then
    table.insert(block.lines, (text.fill(ROW_RESULTS, { results = results })))
  end
  return text.fill(ROWS, { passes = block:statements(), results = block:another():results("row") })
end

---@param graph cuda.Expression
---@param by_rows boolean for rows.h
---@return string
function formula.functions(graph, by_rows)
  local block, structs = first_block(graph), {}
  for number, node in ipairs(graph.nodes) do
    if
      node --[[@as cuda.Reducer]].total
    then
      local parts = {
        number = number,
        finish = node --[[@as cuda.Reducer]].finish or "a",
      }
      table.insert(structs, text.fill(REDUCER, setmetatable(parts, { __index = node })))
    end
  end
  if not graph.reducers then
    return text.fill(ELEMENTWISE, { results = block:results(nil) })
  end
  return table.concat(structs) .. (by_rows and row_by_row or side_by_side)(block, graph.reducers)
end

return formula
