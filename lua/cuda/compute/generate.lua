-- The two generators: source for elementwise kernels, and for reductions.
local compiler = require("cuda.compiler.init")
local core = require("cuda.core")
local dtype = require("cuda.dtype")
local job = require("cuda.compiler.job")
local types = require("cuda.compute.types")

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

-- The user's text stands on lines of its own, under its own name in error messages.
local COMMON = [[
#include <lua-cuda/operators.h>
$vector_math
#line 1 "preamble"
$preamble
namespace lua_cuda_job {
typedef $index Index;
constexpr int N = $packet, LANES = $lanes;
struct Arguments {
  $fields
};
__device__ __forceinline__ $mapped apply($parameters long long i) {
  return $convert(
#line 1 "expression"
$expression
  );
}
]]

local ELEMENTWISE = [[
template <bool Whole>
__device__ __forceinline__ void work(const Arguments &p, Index first) {
  const int valid = Whole ? N : int(p.kept.size - first);
  $loads
  $result_pack;
#pragma unroll
  for (int k = 0; k < N; k++)
#pragma unroll
    for (int l = 0; l < LANES; l++)
      if (k < valid) result.$put apply($values first + k));
  result.transfer<true, lua_cuda::$result_mode>(p.operand0.data, p.operand0.strides, p.kept, first, valid);
}
}
extern "C" __global__ void __launch_bounds__(lua_cuda::KERNEL_THREADS)
first_pass(const __grid_constant__ lua_cuda_job::Arguments p) {
  using namespace lua_cuda_job;
  Index first = (Index(blockIdx.x) * lua_cuda::KERNEL_THREADS + threadIdx.x) * N;
  if (first + N <= Index(p.kept.size)) return work<true>(p, first);
  if (first < Index(p.kept.size)) work<false>(p, first);
}
]]

local REDUCTION = [[
typedef $total T;
__device__ __forceinline__ T start() {
  return lua_cuda::as<T>(
#line 1 "identity"
$identity
  );
}
__device__ __forceinline__ T merge(T a, T b) {
  return lua_cuda::as<T>(
#line 1 "reduce"
$combine
  );
}
struct Job {
  typedef lua_cuda_job::Arguments Arguments;
  typedef lua_cuda_job::Index Index;
  static constexpr int N = lua_cuda_job::N;
  static constexpr bool across = $across;
  struct Total {
    T lanes[LANES];
  };
  static __device__ __forceinline__ Total identity() {
    Total total;
    for (int l = 0; l < LANES; l++) total.lanes[l] = start();
    return total;
  }
  static __device__ __forceinline__ Total combine(Total a, Total b) {
    for (int l = 0; l < LANES; l++) a.lanes[l] = merge(a.lanes[l], b.lanes[l]);
    return a;
  }
  static __device__ __forceinline__ void map(const Arguments &p, Index output, Index item, int valid,
                                             Total (&mapped)[N]) {
    $loads
#pragma unroll
    for (int k = 0; k < N; k++)
      for (int l = 0; l < LANES; l++)
        mapped[k].lanes[l] = k < valid ? apply($values item + (across ? 0 : k)) : start();
  }
  static __device__ __forceinline__ void finish(const Arguments &p, Index output, Total total) {
    $result_pack;
    const long long count = p.reduced.size;
    for (int k = 0, l = 0; l < LANES; l++) {
      T a = total.lanes[l];
      result.$put $finish);
    }
    result.transfer<true, lua_cuda::STEPPED>(p.operand0.data, p.operand0.strides, p.kept, output, 1);
  }
};
}
extern "C" __global__ void __launch_bounds__(lua_cuda::KERNEL_THREADS)
first_pass(const __grid_constant__ lua_cuda_job::Arguments p) {
  lua_cuda::reduce<lua_cuda_job::Job, false>(p);
}
extern "C" __global__ void __launch_bounds__(lua_cuda::KERNEL_THREADS)
later_pass(const __grid_constant__ lua_cuda_job::Arguments p) {
  lua_cuda::reduce<lua_cuda_job::Job, true>(p);
}
]]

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
  local users_text = table.concat({ plan.expression, plan.preamble or "", plan.combine or "" }, " ")
  local needs_math = not plan.lanewise
    and (has_vectors or users_text:find("clamp") or users_text:find("lerp") or users_text:find("make_"))
  local source = (COMMON .. (reduced == 0 and ELEMENTWISE or REDUCTION)):gsub("%$([%w_]+)", {
    vector_math = needs_math and "#include <vector_math.h>" or "",
    preamble = plan.preamble or "",
    index = wide == 1 and "uint64_t" or "uint32_t",
    packet = packet,
    lanes = plan.lanewise and dtype.lanes(plan[0]) or 1,
    fields = table.concat(fields, "\n  "),
    parameters = table.concat(parameters),
    mapped = plan.total or "auto",
    convert = plan.total and "lua_cuda::as<" .. plan.total .. ">" or "",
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
  })

  local described = job.new(source, { name = "generated.cu", options = { plan.lanewise and "-fmad=false" or nil } })
  described.entries = { "first_pass", reduced > 0 and "later_pass" or nil }
  local artifact = compiler.build(described, device)
  local code, entries = compiler.load(artifact, device), {}
  for i, name in ipairs(described.entries) do
    entries[i] = core.find_entry(code, artifact.kernels[name].symbol)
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
