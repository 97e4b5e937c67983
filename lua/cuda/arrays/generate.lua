-- The two generators: source for elementwise kernels, and for reductions.
local compiler = require("cuda.kernels.compiler.init")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local job = require("cuda.kernels.compiler.job")
local types = require("cuda.arrays.types")
local vector_math = require("cuda.arrays.vector_math")

---An operation for certain types of operand. [0] is the dtype of the result, and [i] that of operand i.
---@class cuda.Plan
---@field [integer] string
---@field names string[] of the operands
---@field expression string of the operands and `i`
---@field lanewise? boolean the expressions see one lane at a time
---@field bounds? ("none"|"lower"|"upper")[] for each operand: a bound may lie past the range of its type
---@field preamble? string
---@field total? string for a reduction: the C++ type of `a` and `b`
---@field identity? string
---@field combine? string of `a` and `b`
---@field finish? string of `a` and `count`

local generate = {}

local MODES = { [0] = "CONSTANT", "FLAT", "DENSE", "SAME", "STEPPED", "GATHERED" }

-- Our code comes first, as templates of the user's expressions. So the user's text sees none of its names, and the
-- user's macros touch none of it.
local COMMON = [[
#include <lua-cuda/operators.h>
$vector_math
namespace lua_cuda::job {
typedef $index Index;
constexpr int N = $packet, LANES = $lanes;
struct Arguments {
  $fields
};
]]

local ELEMENTWISE = [[
template <class Text, bool Whole>
DEVICE void work(const Arguments &p, Index first) {
  const int valid = Whole ? N : int(p.kept.size - first);
  $loads
  $result_pack;
#pragma unroll
  for (int k = 0; k < N; k++)
#pragma unroll
    for (int l = 0; l < LANES; l++)
      if (k < valid) result.$put Text::lua_cuda_map($values first + k));
  result.transfer<true, $result_mode>(p.operand0.data, p.operand0.strides, p.kept, first, valid);
}
template <class Text, bool>
DEVICE void lua_cuda_run(const Arguments &p) {
  Index first = (Index(blockIdx.x) * KERNEL_THREADS + threadIdx.x) * N;
  if (first + N <= Index(p.kept.size)) return job::work<Text, true>(p, first);
  if (first < Index(p.kept.size)) job::work<Text, false>(p, first);
}
]]

local REDUCTION = [[
typedef $total T;
template <class Text>
struct Job {
  typedef job::Arguments Arguments;
  typedef job::Index Index;
  static constexpr int N = job::N;
  static constexpr bool across = $across;
  struct Total {
    T lanes[LANES];
  };
  static DEVICE T start() { return lua_cuda::as<T>(Text::lua_cuda_identity()); }
  static DEVICE Total identity() {
    Total total;
    for (int l = 0; l < LANES; l++) total.lanes[l] = start();
    return total;
  }
  static DEVICE Total combine(Total a, Total b) {
    for (int l = 0; l < LANES; l++) a.lanes[l] = lua_cuda::as<T>(Text::lua_cuda_reduce(a.lanes[l], b.lanes[l]));
    return a;
  }
  static DEVICE void map(const Arguments &p, Index output, Index item, int valid, Total (&mapped)[N]) {
    $loads
#pragma unroll
    for (int k = 0; k < N; k++)
      for (int l = 0; l < LANES; l++)
        mapped[k].lanes[l] =
            k < valid ? lua_cuda::as<T>(Text::lua_cuda_map($values item + (across ? 0 : k))) : start();
  }
  static DEVICE void finish(const Arguments &p, Index output, Total total) {
    $result_pack;
    const long long count = p.reduced.size;
    for (int k = 0, l = 0; l < LANES; l++) {
      T a = total.lanes[l];
      result.$put $finish);
    }
    result.transfer<true, STEPPED>(p.operand0.data, p.operand0.strides, p.kept, output, 1);
  }
};
template <class Text, bool FromPartials>
DEVICE void lua_cuda_run(const Arguments &p) {
  lua_cuda::reduce<Job<Text>, FromPartials>(p);
}
]]

-- Each piece of the user's text stands on lines of its own, under its own name in error messages.
local USERS_TEXT = [[
}
using lua_cuda::job::lua_cuda_run;
typedef lua_cuda::job::Arguments lua_cuda_arguments;
constexpr int lua_cuda_threads = lua_cuda::KERNEL_THREADS;
$undefine
#line 1 "preamble"
$preamble

#line 1 "generated.cu"
struct lua_cuda_text {
  static __device__ __forceinline__ auto lua_cuda_map($parameters long long i) {
    return (
#line 1 "expression"
$expression
    );
  }
]]

local USERS_REDUCTION = [[
  static __device__ __forceinline__ auto lua_cuda_identity() {
    return (
#line 1 "identity"
$identity
    );
  }
  static __device__ __forceinline__ auto lua_cuda_reduce($total a, $total b) {
    return (
#line 1 "reduce"
$combine
    );
  }
]]

local ENTRY = [[
extern "C" __global__ void __launch_bounds__(lua_cuda_threads)
%s(const __grid_constant__ lua_cuda_arguments lua_cuda_p) { lua_cuda_run<lua_cuda_text, %s>(lua_cuda_p); }
]]
local FIRST_PASS, LATER_PASS = "lua_cuda_first_pass", "lua_cuda_later_pass"
local ELEMENTWISE_SOURCE = COMMON .. ELEMENTWISE .. USERS_TEXT .. "};\n" .. ENTRY:format(FIRST_PASS, false)
local REDUCTION_SOURCE = table.concat({
  COMMON,
  REDUCTION,
  USERS_TEXT,
  USERS_REDUCTION,
  "};\n",
  ENTRY:format(FIRST_PASS, false),
  ENTRY:format(LATER_PASS, true),
})

local UNDEFINE = ("DEVICE KERNEL DYNAMIC_SHARED PHASES BLOCKS_PER_SM SIZED FOR_EACH_SCALAR FOR_EACH_SIZE_PAIR"):gsub(
  "%S+",
  "\n#undef %0"
)

---@param name string a dtype
---@param count string
---@return string
local function pack_type(name, count)
  local scalar, lanes = dtype.split(name)
  return ("lua_cuda::Pack<%s, %d, %s>"):format(types.format(scalar), lanes, count)
end

---The arguments of a load of operand `name`: where its packets run, and from where.
---@param name string
---@param kept integer
---@param reduced integer
---@param across boolean
---@return string
local function load_place(name, kept, reduced, across)
  local place = reduced == 0 and "@.data, @.strides, p.kept, first"
    or across and "@.data + p.reduced.offset(item, @.strides + #), @.strides, p.kept, output"
    or "@.data + p.kept.offset(output, @.strides), @.strides + #, p.reduced, item"
  return (place:gsub("[@#]", { ["@"] = "p." .. name, ["#"] = kept }))
end

---Compiles and loads the plan for one kind of layout. The C core calls it, and keeps the entries.
---@param plan cuda.Plan
---@param device cuda.Device
---@param modes integer[]
---@param packet integer
---@param kept integer
---@param reduced integer
---@param wide integer
---@param across integer
---@return any[] entries
function generate.build(plan, device, modes, packet, kept, reduced, wide, across)
  local strided = ("lua_cuda::Strided<%d>"):format(kept + reduced)
  local groups = reduced == 0 and "lua_cuda::Axes<%d> kept;"
    or "lua_cuda::Pass pass; lua_cuda::Axes<%d> kept; lua_cuda::Axes<%d> reduced;"
  local fields, parameters, loads, values = { groups:format(kept, reduced), strided .. " operand0;" }, {}, {}, {}
  local has_vectors = plan[0]:find("x") ~= nil
  for i, name in ipairs(plan.names) do
    local operand, constant = "operand" .. i, modes[i] == 0
    local ctype = types.ctype(plan.lanewise and dtype.split(plan[i]) or plan[i])
    local load = constant and "hold(p." .. operand .. ")"
      or ("transfer<false, lua_cuda::%s>(%s, valid)"):format(
        MODES[modes[i]],
        load_place(operand, kept, reduced, across == 1)
      )
    fields[#fields + 1] = (constant and "lua_cuda::Constant" or strided) .. " " .. operand .. ";"
    parameters[i] = ctype .. " " .. name .. ", "
    loads[i] = ("%s %s; %s.%s;"):format(pack_type(plan[i], "N"), operand, operand, load)
    values[i] = operand .. (plan.lanewise and ".lane(k, l), " or ".whole<" .. ctype .. ">(k), ")
    has_vectors = has_vectors or plan[i]:find("x") ~= nil
  end
  local parts = {
    undefine = UNDEFINE,
    preamble = plan.preamble or "",
    index = wide == 1 and "uint64_t" or "uint32_t",
    packet = packet,
    lanes = plan.lanewise and dtype.lanes(plan[0]) or 1,
    fields = table.concat(fields, "\n  "),
    parameters = table.concat(parameters),
    expression = plan.expression,
    loads = table.concat(loads, "\n  "),
    values = table.concat(values),
    result_pack = pack_type(plan[0], reduced == 0 and "N" or "1") .. " result",
    result_mode = MODES[modes[0]],
    put = plan.lanewise and "put_lane(k, l," or "put_whole(k,",
    across = across,
    total = plan.total,
    identity = plan.identity,
    combine = plan.combine,
    finish = plan.finish or "a",
  }
  local names = { FIRST_PASS, reduced > 0 and LATER_PASS or nil }
  local artifact = vector_math.compile_with(plan, has_vectors, function(inclusion)
    parts.vector_math = inclusion
    local source = (reduced == 0 and ELEMENTWISE_SOURCE or REDUCTION_SOURCE):gsub("%$([%w_]+)", parts)
    local described = job.new(source, { name = "generated.cu", options = { plan.lanewise and "-fmad=false" or nil } })
    described.entries = names
    return compiler.build(described, device)
  end)
  local code, entries = compiler.load(artifact, device), {}
  for i, name in ipairs(names) do
    entries[i] = core.find_entry(code, artifact.kernels[name].symbol, nil, { [0] = name })
  end
  return entries
end

generate.NEEDS_ELEMENTS, generate.IN_ORDER = 1, 2

---Gives a function that binds the operation to each form of call. They share its kernels.
---@param arity integer
---@param plan fun(operands: cuda.Operand[], wanted?: string): cuda.Plan
---@param details? {flags?: integer, usage?: string} `usage` is a right call, for errors
---@return fun(form: string): function
function generate.operation(arity, plan, details)
  details = details or {}
  local plans = {}
  local descriptor = {
    build = generate.build,
    usage = details.usage,
    plan = function(spelled, wanted)
      return plan(types.parse(spelled), wanted)
    end,
  }
  return function(form)
    return core.bind_operation(descriptor, plans, form, arity, details.flags or 0)
  end
end

return generate
