-- The C++ of an expression: a Formula for the templates of kernels/runtime, and its entry points.
local dtype = require("cuda.memory.dtype")
local expression = require("cuda.arrays.expression")
local formula = require("cuda.arrays.formula")
local text = require("cuda.support.text")

---compute/variant.h explains the fields.
---@class cuda.Variant
---@field [integer] integer the Mode of each leaf, and then of each output
---@field in_loops boolean
---@field is_swept boolean
---@field by_rows boolean it has a team
---@field packet integer
---@field depth integer
---@field turns integer
---@field steady integer
---@field threads integer the most in a block
---@field kept_axes integer
---@field reduced_axes integer
---@field wide boolean
---@field across boolean
---@field tiled boolean
---@field in_strips boolean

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
  typedef Slots<$row_inputs> RowInputs;
  typedef Slots<$row_results> RowResults;
  static constexpr int LANES = $lanes, DEPTH = $depth;
  static constexpr bool ACROSS = $across;
$layout
$functions
};
template <class Text, bool Later, class Arguments>
DEVICE void lua_cuda_run(const Arguments &arguments) { $runner::run(arguments); }
}
using lua_cuda::formula::lua_cuda_run;
typedef lua_cuda::$arguments lua_cuda_arguments;
constexpr int lua_cuda_threads = $threads;
$users_text
$entries
]]

local SLOT = "typedef Slot<%d, %s, %d, %d, %d, %s> %s;"

local LAYOUT = [[
  typedef $index Index;
  typedef Axes<0, $kept_axes> Kept;
  typedef Axes<$kept_axes, $reduced_axes> Reduced;
  static constexpr int N = $packet, TURNS = $turns;
  static constexpr bool TILED = $tiled, IN_STRIPS = $in_strips;]]

-- The header and the template that run each kind of formula.
local FRAMES = {
  map = { threads = { "map.h", "Map<Formula<Text>>" }, loops = { "cpu/loops.h", "MapLoops<Formula<Text>>" } },
  reduce = {
    threads = { "reduce.h", "Reduce<Formula<Text>, Later>" },
    loops = { "cpu/loops.h", "ReduceLoops<Formula<Text>>" },
  },
  rows = { threads = { "rows.h", "RowByRow<Formula<Text>>" }, loops = { "cpu/rows.h", "RowsInLoops<Formula<Text>>" } },
}

local ENTRIES = {
  gpu = [[
extern "C" __global__ void __launch_bounds__(lua_cuda_threads)
$name(const __grid_constant__ lua_cuda_arguments lua_cuda_p) { lua_cuda_run<lua_cuda_text, $later>(lua_cuda_p); }]],
  cpu = [[
extern "C" __attribute__((__visibility__("default"))) void
$name(const lua_cuda_arguments *lua_cuda_p) { lua_cuda_run<lua_cuda_text, $later>(*lua_cuda_p); }]],
}

---Adds a typedef for each value to `slots`.
---@param slots string[]
---@param stem string
---@param values cuda.Value[]
---@param variant cuda.Variant
---@return string names of those that each element has
---@return string names of those that each row has
local function add_slots(slots, stem, values, variant)
  local of_items, of_rows = {}, {}
  for number, value in ipairs(values) do
    local format, lanes = dtype.scalar(value.dtype).format, dtype.lanes(value.dtype)
    local name, mode, depth = stem .. number, variant[#slots + 1], value.level == "inner" and variant.depth or 1
    local is_steady = variant.steady >> #slots & 1 == 1
    table.insert(slots, SLOT:format(#slots, format, lanes, mode, depth, is_steady, name))
    table.insert(value.level == "row" and of_rows or of_items, name)
  end
  return table.concat(of_items, ", "), table.concat(of_rows, ", ")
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
  local frames = FRAMES[variant.by_rows and "rows" or graph.reducers and "reduce" or "map"]
  local header, runner = table.unpack(variant.in_loops and frames.loops or frames.threads)
  if variant.is_swept then
    return { header = header, runner = runner, arguments = "SweepHead", layout = "" }
  end
  local layout = setmetatable({ index = variant.wide and "uint64_t" or "uint32_t" }, { __index = variant })
  local axes = variant.kept_axes + variant.reduced_axes + (variant.depth > 1 and 1 or 0)
  local arguments = ("Arguments<%d, %d>"):format(axes, #variant)
  return { header = header, runner = runner, arguments = arguments, layout = text.fill(LAYOUT, layout) }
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
  if graph.reducers and not variant.by_rows and not variant.in_loops then
    names[2] = names[1] .. "_partials"
  end
  for i, name in ipairs(names) do
    entries[i] = text.fill(ENTRIES[kind], { name = name, later = i > 1 })
  end

  local frame, slots = frame_of(graph, variant), {}
  local inputs, row_inputs = add_slots(slots, "Leaf", graph.leaves, variant)
  local results, row_results = add_slots(slots, "Result", graph.outputs, variant)
  local source = text.fill(SOURCE, {
    includes = ("#include <lua-cuda/%s>\n%s\n%s"):format(frame.header, include_functions(graph), users.includes),
    slots = table.concat(slots, "\n"),
    inputs = inputs,
    results = results,
    row_inputs = row_inputs,
    row_results = row_results,
    depth = variant.depth,
    threads = variant.threads,
    lanes = lanes_of(graph),
    across = variant.across,
    layout = frame.layout,
    functions = formula.functions(graph, variant.by_rows),
    runner = frame.runner,
    arguments = frame.arguments,
    users_text = users.text,
    entries = table.concat(entries, "\n"),
  })
  return source, names
end

return generate
