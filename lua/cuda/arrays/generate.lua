-- The C++ of an expression: a Formula for the templates of map.h, reduce.h or cpu/loops.h, and its entry points.
local dtype = require("cuda.memory.dtype")
local expression = require("cuda.arrays.expression")
local text = require("cuda.support.text")
local types = require("cuda.arrays.types")

---compute/variant.h explains the fields.
---@class cuda.Variant
---@field [integer] integer the Mode of each leaf, and then of each output
---@field in_loops boolean
---@field packet integer
---@field kept_axes integer
---@field reduced_axes integer
---@field wide boolean
---@field across boolean
---@field tiled boolean

local generate = {}

-- The formula comes first, as a template of any user's text. So that text sees none of our names, and its macros
-- touch none of our code.
local SOURCE = [[
$includes
namespace lua_cuda::formula {
$slots
template <class Text>
struct Formula {
  typedef Slots<$inputs> Inputs;
  typedef Slots<$results> Results;
  static constexpr int LANES = $lanes;
  static constexpr bool ACROSS = $across;
$layout
$functions
};
template <class Text, bool Later, class Arguments>
DEVICE void lua_cuda_run(const Arguments &arguments) { $runner::run(arguments); }
}
using lua_cuda::formula::lua_cuda_run;
typedef lua_cuda::$arguments lua_cuda_arguments;
constexpr int lua_cuda_threads = lua_cuda::KERNEL_THREADS;
$users_text
$entries
]]

local LAYOUT = [[
  typedef $index Index;
  typedef Axes<0, $kept_axes> Kept;
  typedef Axes<$kept_axes, $reduced_axes> Reduced;
  static constexpr int N = $packet;
  static constexpr bool TILED = $tiled;]]

local ELEMENTWISE = [[
  template <class In, class Out>
  static DEVICE void apply(In &inputs, Out &results, int64_t k, int l, long long i) {
    $statements
    $puts
  }]]

local REDUCTION = [[
  typedef $total T;
  template <class In>
  static DEVICE auto apply(In &inputs, int64_t k, int l, long long i) {
    $statements
    return $item;
  }
  static DEVICE auto identity() { return $identity; }
  static DEVICE auto combine(T a, T b) { return $combine; }
  template <class Out>
  static DEVICE void finish(Out &results, int64_t k, int l, T a, long long count) { $put }]]

local ENTRIES = {
  gpu = [[
extern "C" __global__ void __launch_bounds__(lua_cuda_threads)
$name(const __grid_constant__ lua_cuda_arguments lua_cuda_p) { lua_cuda_run<lua_cuda_text, $later>(lua_cuda_p); }]],
  cpu = [[
extern "C" __attribute__((__visibility__("default"))) void
$name(const lua_cuda_arguments *lua_cuda_p) { lua_cuda_run<lua_cuda_text, $later>(*lua_cuda_p); }]],
}

local CONVERTED_INPUTS = { A = 1, B = 2, C = 3 }

---@param value string C++
---@param name string a dtype
---@return string
local function cast(value, name)
  return ("cast<%s>(%s)"):format(dtype.scalar(name).format, value)
end

---@param node cuda.Node
---@param spelled table<cuda.Value, string>
---@return string
local function code_of(node, spelled)
  local code = node.code:gsub("%f[%w_][ABCF]%f[^%w_]", function(letter)
    if letter == "F" then
      return dtype.scalar(node.dtype).format
    end
    local input = node.inputs[CONVERTED_INPUTS[letter]]
    if dtype.split(input.dtype) == node.works_in then
      return spelled[input]
    end
    return cast(spelled[input], node.works_in)
  end)
  return (code:gsub("%$(%d+)", function(number)
    return spelled[node.inputs[tonumber(number)]]
  end))
end

---@param graph cuda.Expression
---@return string statements
---@return table<cuda.Node, string> variables that hold the nodes' values, not yet rounded
local function statements_of(graph)
  local lines, spelled, variables = {}, {}, {}
  for number, leaf in ipairs(graph.leaves) do
    local read = ("lane(Leaf%d(), k, l)"):format(number)
    if graph.users_text then
      read = ("whole(Leaf%d(), k, (%s *)nullptr)"):format(number, types.ctype(leaf.dtype))
    end
    spelled[leaf] = "leaf" .. number
    lines[#lines + 1] = ("const auto %s = inputs.%s;"):format(spelled[leaf], read)
  end
  for number, node in ipairs(graph.nodes) do
    variables[node] = "node" .. number
    lines[#lines + 1] = ("const auto %s = %s;"):format(variables[node], code_of(node, spelled))
    spelled[node] = cast(variables[node], node.dtype)
  end
  return table.concat(lines, "\n    "), variables
end

---@param graph cuda.Expression
---@param number integer of the output
---@param value string
---@return string
local function put(graph, number, value)
  if graph.users_text then
    return ("results.put_whole(Result%d(), k, %s);"):format(number, value)
  end
  return ("results.put_lane(Result%d(), k, l, %s);"):format(number, value)
end

---@param graph cuda.Expression
---@return string
local function functions_of(graph)
  local statements, variables = statements_of(graph)
  local reducer = graph.reducer
  if reducer then
    return text.fill(REDUCTION, {
      statements = statements,
      item = variables[reducer],
      total = reducer.total,
      identity = reducer.identity,
      combine = reducer.combine,
      put = put(graph, 1, reducer.finish or "a"),
    })
  end
  local puts = {}
  for number, output in ipairs(graph.outputs) do
    puts[number] = put(graph, number, variables[output])
  end
  return text.fill(ELEMENTWISE, { statements = statements, puts = table.concat(puts, "\n    ") })
end

---Adds a typedef for each value to `slots`, and gives their names.
---@param slots string[]
---@param stem string
---@param values cuda.Value[]
---@param variant cuda.Variant
---@return string
local function add_slots(slots, stem, values, variant)
  local names = {}
  for number, value in ipairs(values) do
    local format, lanes = dtype.scalar(value.dtype).format, dtype.lanes(value.dtype)
    names[number] = stem .. number
    local mode = variant[#slots + 1]
    table.insert(slots, ("typedef Slot<%d, %s, %d, %d> %s;"):format(#slots, format, lanes, mode, names[number]))
  end
  return table.concat(names, ", ")
end

---How many times `apply` is called for each element.
---@param graph cuda.Expression
---@return integer
local function lanes_of(graph)
  local lanes = 1
  for _, output in ipairs(graph.users_text and {} or graph.outputs) do
    lanes = math.max(lanes, dtype.lanes(output.dtype))
  end
  return lanes
end

---@param graph cuda.Expression
---@param variant cuda.Variant
---@return {header: string, runner: string, arguments: string, layout: string}
local function frame_of(graph, variant)
  if variant.in_loops then
    local runner = graph.reducer and "ReduceLoops<Formula<Text>>" or "MapLoops<Formula<Text>>"
    return { header = "cpu/loops.h", runner = runner, arguments = "SweepHead", layout = "" }
  end
  local layout = setmetatable({ index = variant.wide and "uint64_t" or "uint32_t" }, { __index = variant })
  return {
    header = graph.reducer and "reduce.h" or "map.h",
    runner = graph.reducer and "Reduce<Formula<Text>, Later>" or "Map<Formula<Text>>",
    arguments = ("Arguments<%d, %d>"):format(variant.kept_axes + variant.reduced_axes, #variant),
    layout = text.fill(LAYOUT, layout),
  }
end

---The header with the functions that the nodes may call.
---@param graph cuda.Expression
---@return string
local function include_functions(graph)
  return ("#include <lua-cuda/%s>"):format(
    expression.has_dtype(graph, dtype.is_complex) and "complex.h" or "operators.h"
  )
end

---@param graph cuda.Expression
---@param variant cuda.Variant
---@param kind string of the device
---@param users? {includes: string, text: string}
---@return string source
---@return string[] entries the first reads the operands; a second reads a reduction's partial results
function generate.source(graph, variant, kind, users)
  users = users or { includes = "", text = "struct lua_cuda_text;" }
  local names, entries = { "lua_cuda_" .. graph.label }, {}
  if graph.reducer and not variant.in_loops then
    names[2] = names[1] .. "_partials"
  end
  for i, name in ipairs(names) do
    entries[i] = text.fill(ENTRIES[kind], { name = name, later = i > 1 })
  end

  local frame, slots = frame_of(graph, variant), {}
  local inputs = add_slots(slots, "Leaf", graph.leaves, variant)
  local results = add_slots(slots, "Result", graph.outputs, variant)
  local source = text.fill(SOURCE, {
    includes = ("#include <lua-cuda/%s>\n%s\n%s"):format(frame.header, include_functions(graph), users.includes),
    slots = table.concat(slots, "\n"),
    inputs = inputs,
    results = results,
    lanes = lanes_of(graph),
    across = variant.across,
    layout = frame.layout,
    functions = functions_of(graph),
    runner = frame.runner,
    arguments = frame.arguments,
    users_text = users.text,
    entries = table.concat(entries, "\n"),
  })
  return source, names
end

return generate
