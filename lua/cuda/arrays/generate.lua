-- The C++ of an expression: a Formula for the templates of kernels/runtime, and its entry points.
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local expression = require("cuda.arrays.expression")
local formula = require("cuda.arrays.formula")
local job = require("cuda.kernels.compiler.job")
local text = require("cuda.support.text")

---What Lua needs of a variant. compute/variant.h declares it, and writes all the rest of it as C++.
---@class cuda.Variant
---@field layout string the definition of the struct Layout
---@field in_loops boolean
---@field by_rows boolean a team of threads takes each row

local generate = {}

-- The formula comes first, as a template whose parameter is the user's code. So that code sees none of our names, and
-- its macros touch none of ours. The names end with a hash of the formula, so that formulas can share a translation
-- unit.
local FORMULA = [[
$layout
$slots
template <class Text>
struct Formula : Layout {
  typedef Slots<$inputs> Inputs;
  typedef Slots<$results> Results;
  typedef Slots<$row_inputs> RowInputs;
  typedef Slots<$row_results> RowResults;
  static constexpr int LANES = $lanes;
$functions
};
template <class Text, bool Later>
DEVICE void run(const Layout::Parameter &arguments) { $runner::run(arguments); }]]

local SOURCE = [[
$includes
namespace lua_cuda::formula_$id {
$formula
}
typedef lua_cuda::formula_$id::Layout::Parameter lua_cuda_arguments_$id;
constexpr int lua_cuda_threads_$id = lua_cuda::formula_$id::Layout::MOST_THREADS;
template <class Text, bool Later>
DEVICE void lua_cuda_run_$id(const lua_cuda_arguments_$id &p) { lua_cuda::formula_$id::run<Text, Later>(p); }
$user_code
$entries
]]

local SLOT = "typedef Slot<%d, %s, %d, Layout, %s> %s;"

-- The header and the template that run each kind of formula.
local RUNNERS = {
  map = { threads = { "map.h", "Map<Formula<Text>>" }, loops = { "cpu/loops.h", "MapLoops<Formula<Text>>" } },
  reduce = {
    threads = { "reduce.h", "Reduce<Formula<Text>, Later>" },
    loops = { "cpu/loops.h", "ReduceLoops<Formula<Text>>" },
  },
  rows = { threads = { "rows.h", "RowByRow<Formula<Text>>" }, loops = { "cpu/rows.h", "RowsInLoops<Formula<Text>>" } },
}

local ENTRIES = {
  gpu = [[
extern "C" __global__ void __launch_bounds__(lua_cuda_threads_$id)
$name(const __grid_constant__ lua_cuda_arguments_$id lua_cuda_p) {
  lua_cuda_run_$id<lua_cuda_text, $later>(lua_cuda_p);
}]],
  cpu = [[
extern "C" __attribute__((__visibility__("default"))) void
$name(const lua_cuda_arguments_$id *lua_cuda_p) { lua_cuda_run_$id<lua_cuda_text, $later>(*lua_cuda_p); }]],
}

---Adds a typedef for each value to `slots`.
---@param slots string[]
---@param stem string
---@param values cuda.Value[]
---@return string names of those that each element has
---@return string names of those that each row has
local function add_slots(slots, stem, values)
  local of_items, of_rows = {}, {}
  for number, value in ipairs(values) do
    local format, lanes = dtype.scalar(value.dtype).format, dtype.lanes(value.dtype)
    local name = stem .. number
    table.insert(slots, SLOT:format(#slots, format, lanes, value.level == "inner", name))
    table.insert(value.level == "row" and of_rows or of_items, name)
  end
  return table.concat(of_items, ", "), table.concat(of_rows, ", ")
end

---How many times `apply` is called for each element.
---@param graph cuda.Expression
---@return integer
local function lanes_of(graph)
  local lanes = 1
  for _, output in ipairs(graph.user_code and {} or graph.outputs) do
    lanes = math.max(lanes, dtype.lanes(output.dtype))
  end
  return lanes
end

---@param graph cuda.Expression
---@param variant cuda.Variant
---@param runner string
---@return string
local function formula_of(graph, variant, runner)
  local parts, slots = { layout = variant.layout, runner = runner, lanes = lanes_of(graph) }, {}
  parts.inputs, parts.row_inputs = add_slots(slots, "Leaf", graph.leaves)
  parts.results, parts.row_results = add_slots(slots, "Result", graph.outputs)
  parts.slots, parts.functions = table.concat(slots, "\n"), formula.functions(graph, variant.by_rows)
  return text.fill(FORMULA, parts)
end

---@param graph cuda.Expression
---@param variant cuda.Variant
---@param kind string of the device
---@param users? cuda.UserText
---@return cuda.Job
---@return string[] entries the first reads the operands; a second reads a reduction's partial results
function generate.job(graph, variant, kind, users)
  local runners = RUNNERS[variant.by_rows and "rows" or graph.reducers and "reduce" or "map"]
  local header, runner = table.unpack(variant.in_loops and runners.loops or runners.threads)
  local parts = { formula = formula_of(graph, variant, runner) }
  parts.id = core.hash(graph.label .. parts.formula):sub(1, 16)
  parts.includes, parts.user_code = users and users.includes or "", users and users.text or "struct lua_cuda_text;"

  local names, entries = { ("lua_cuda_%s_%s"):format(graph.label, parts.id) }, {}
  if graph.reducers and not variant.by_rows and not variant.in_loops then
    names[2] = names[1] .. "_partials"
  end
  for i, name in ipairs(names) do
    entries[i] = text.fill(ENTRIES[kind], { name = name, id = parts.id, later = i > 1 })
  end
  parts.entries = table.concat(entries, "\n")

  -- A product that is fused with a sum would not be rounded, as a node must be.
  local made = job.new(text.fill(SOURCE, parts), { name = "generated.cu", options = users and {} or { "-fmad=false" } })
  made.includes = { header, expression.has_dtype(graph, dtype.is_complex) and "complex.h" or "operators.h" }
  made.is_ours, made.is_emulated, made.may_share_unit = true, not variant.in_loops, not users
  made.is_minimal = not users or users.is_minimal
  return made, names
end

return generate
