-- The general kernels, which are ready-made and stand in for the tuned ones of expressions. Each node of an operation
-- is one case of such a kernel: its code as a function of held types. kernels/runtime/cases.h is their side.
--
-- For example, `x + y` for any of bool, i8, u8, i16, u16 and i32 is the one case `wrapping(a1) + wrapping(a2)` of two
-- ints. The kernel widens what it loads, and narrows the sum to the result's dtype.
local check = require("cuda.support.check")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local formula = require("cuda.arrays.formula")
local job = require("cuda.kernels.compiler.job")
local ready_made = require("cuda.kernels.ready_made")
local text = require("cuda.support.text")
local types = require("cuda.arrays.types")

---@class cuda.Case
---@field source string the members of its struct
---@field key string in a ready-made set
---@field held (string|false)[] the scalar that it takes each input as, if it uses that
---@field cell_bytes? integer
---@field reduces boolean
---@field is_long boolean its code is out of line

---compute/general.h explains these. Its list is the case's `held`.
---@class cuda.General
---@field entry any
---@field number integer
---@field elements integer

local general = {}

-- These are the cases of a unit. Each reduction is a large kernel, and a GPU's driver takes about 4 ms to load a MiB.
local MOST_CASES = { gpu = { map = 48, reduce = 5 }, cpu = { map = 48, reduce = 20 } }
local INPUT_BYTES = 64 -- of a thread's cells, in a map. With more, registers spill; with fewer, narrow dtypes are slow

local APPLY = "    static $inlining auto apply($parameters) { return $code; }\n"

local SOURCE = "namespace lua_cuda {\n$cases\n$entries\n}\n"

local ENTRIES = {
  gpu = 'extern "C" __global__ void __launch_bounds__($runner::THREADS, $runner::BLOCKS)\n'
    .. "$name(const __grid_constant__ $parameter p) { $runner::run(p); }",
  cpu = 'extern "C" __attribute__((__visibility__("default"))) void $name(const $parameter *p) { $runner::run(*p); }',
}

-- Code that calls any other function is long, so a GPU's thread calls one copy of it for each of its elements.
local SHORT_FUNCTIONS = check.names([[
  T absolute ceil compare complex_of conj copysign decltype distance_from double fabs floor greatest has_sign int64_t
  isfinite isinf isnan least moments_of rint sign size_of squared_size trunc uint64_t wrapping
]])

---Whether converting straight to the held type of `wanted` gives the value that converting to `wanted` does.
---@param given string
---@param wanted string
---@return boolean
local function converts_directly(given, wanted)
  if dtype.holds(wanted, given) then
    return true
  end
  local is_rounded = dtype.is_whole(given) and not dtype.is_whole(wanted)
  return is_rounded and dtype.held(wanted) == wanted and dtype.size(given) <= dtype.size(dtype.scalar(wanted).part)
end

---@param node cuda.Node
---@return cuda.Case
local function case_of(node)
  local held, as_given, reducer = {}, {}, node --[[@as cuda.Reducer]]
  for number in node.code:gmatch("%$(%d)") do
    as_given[math.tointeger(number)] = true
  end
  local code = formula.spell(node, "T", function(i, is_converted)
    local given = dtype.split(node.inputs[i].dtype)
    local is_direct = is_converted and not as_given[i] and converts_directly(given, node.works_in)
    held[i] = dtype.held(is_direct and node.works_in or given)
    return is_converted and not is_direct and formula.cast("a" .. i, node.works_in) or "a" .. i
  end)
  local parameters, inlining = { "long long i" }, "DEVICE"
  for i = 1, #node.inputs do
    held[i] = held[i] or false
    parameters[i + 1] = ("%s a%d"):format(types.ctype(held[i] or "i32"), i)
  end
  for name in code:gmatch("([%w_]+)>?%(") do
    inlining = SHORT_FUNCTIONS[name] and inlining or "OUT_OF_LINE"
  end
  local finish = reducer.total and formula.with_canonical_nan(reducer.finish or "a", node)
  code = finish and code or formula.with_canonical_nan(code, node)
  local source = text.fill(APPLY, { inlining = inlining, parameters = table.concat(parameters, ", "), code = code })
  if finish then
    local members = setmetatable({ finish = finish }, { __index = reducer })
    source = ("    typedef %s T;\n%s%s"):format(reducer.total, text.fill(formula.REDUCER_MEMBERS, members), source)
  end
  return {
    source = source,
    key = core.hash(source):sub(1, 16),
    held = held,
    reduces = reducer.total ~= nil,
    is_long = inlining ~= "DEVICE",
  }
end

---General kernels leave those out, which keeps them small.
---@param node cuda.Node
---@return boolean
local function has_float8(node)
  for _, value in ipairs({ node, table.unpack(node.inputs) }) do
    if dtype.is_float8(value.dtype) then
      return true
    end
  end
  return false
end

local found = setmetatable({}, { __mode = "k" }) ---@type table<cuda.Expression, table<any, cuda.General|false>>

---@param graph cuda.Expression of an operation
---@param device cuda.Device
---@param in_loops boolean
---@return cuda.General|false
function general.find(graph, device, in_loops)
  if graph.user_code or #graph.nodes > 1 or has_float8(graph.nodes[1]) or not ready_made.exists(device, in_loops) then
    return false
  end
  found[graph] = found[graph] or {}
  local place = ("%p %s"):format(device, in_loops)
  if found[graph][place] == nil then
    local case = case_of(graph.nodes[1])
    local unit, details = ready_made.find(case.key, device, in_loops)
    local name, number, elements = (details or ""):match("(%S+) (%d+) (%d+)")
    found[graph][place] = unit
        and {
          entry = core.find_entry(unit.code, name, nil, { [0] = graph.label }),
          number = math.tointeger(number),
          elements = math.tointeger(elements),
          table.unpack(case.held),
        }
      or false
  end
  return found[graph][place]
end

local declared = {} ---@type {operands: string, express: function}[]

---Says that an operation has general kernels for these operands. Each word is a scalar, "same" for that of the first
---operand, or a key of KINDS.
---@param operands string such as "real i64"
---@param express fun(operands: cuda.Operand[], wanted?: string): cuda.Expression
function general.declare(operands, express)
  table.insert(declared, { operands = operands, express = express })
end

local KINDS = {
  integer = "i32 u32 i64 u64",
  float = "f32 f64",
  complex = "c64 c128",
  inexact = table.concat(dtype.INEXACT, " "),
  real = table.concat(dtype.HELD_REALS, " "),
  total = "i64 u64 f64",
  label = "i32 i64",
  sample = "u8 i32 u32 i64 u64 f32 f64",
  held = table.concat(dtype.HELD, " "),
  scalar = table.concat(dtype.REALS, " ") .. " c64 c128",
  number = "Lua:float",
}
KINDS.operand = KINDS.scalar
  .. " Lua:boolean Lua:integer Lua:float Lua:complex Lua:float:f32 Lua:float:f64 Lua:complex:f64"

---@param word string
---@return cuda.Operand
local function operand_of(word)
  local weak, needs = word:match("^Lua:(%a+):?(.*)")
  return {
    scalar = not weak and word or nil,
    weak = weak,
    needs = needs ~= "" and needs or nil,
    lanes = 1,
    is_buffer = not weak,
  }
end

---Calls `use` with the node for each combination of operands that the operation takes.
---@param operation {operands: string, express: function}
---@param use fun(node: cuda.Node)
local function each_node(operation, use)
  local choices = {}
  for word in operation.operands:gmatch("%S+") do
    table.insert(choices, text.sorted_keys(check.names(KINDS[word] or word)))
  end
  for _, words in ipairs(text.combinations(choices)) do
    local operands = {}
    for i, word in ipairs(words) do
      operands[i] = operand_of(word == "same" and words[1] or word)
    end
    -- A reduction's total is wider if its result is.
    for _, wanted in ipairs({ false, "f64", "c128" }) do
      local is_taken, graph = check.attempt(operation.express, operands, wanted or nil)
      if is_taken then
        use(graph.nodes[1])
      end
      if not (is_taken and graph.reducers) then
        break
      end
    end
  end
end

---@param cases cuda.Case[] that share a kernel
---@param in_loops boolean
---@return string runner the template of kernels/runtime that runs them
---@return integer elements that a GPU's thread takes at once
local function runner_of(cases, in_loops)
  local names, inputs, bytes = {}, 2, cases[1].cell_bytes
  for i, case in ipairs(cases) do
    names[i], inputs = "Case_" .. case.key, math.max(inputs, #case.held)
  end
  local listed = table.concat(names, ", ")
  if in_loops then
    return ("General%s<%s>"):format(cases[1].reduces and "Reduce" or "Map", listed), 0
  elseif cases[1].reduces then
    local elements = bytes * #cases[1].held >= 16 and 4 or 8
    return ("GeneralReduce<%d, %s>"):format(elements, listed), elements
  end
  local elements = INPUT_BYTES // bytes
  if inputs > 2 then
    elements = math.min(elements, 8)
  end
  return ("GeneralMap<%d, %d, %d, %s, %s>"):format(bytes, elements, inputs, cases[1].is_long, listed), elements
end

---On a GPU, each reduction has a kernel of its own, since the totals would not leave registers for several.
---@param cases cuda.Case[] of one kind and size
---@param kind string of the device
---@param in_loops boolean
---@return cuda.Batch
local function batch_of(cases, kind, in_loops)
  local structs, kernels, entries, details, reduces = {}, { cases }, {}, {}, cases[1].reduces
  for i, case in ipairs(cases) do
    structs[i] = ("  struct Case_%s {\n%s  };"):format(case.key, case.source)
    if reduces and not in_loops then
      kernels[i] = { case }
    end
  end
  for i, own in ipairs(kernels) do
    local runner, elements = runner_of(own, in_loops)
    local parts = { name = "lua_cuda_general_" .. own[1].key, runner = "Runner" .. i }
    parts.parameter = in_loops and "SweepHead" or "GeneralArguments"
    entries[i] = ("typedef %s %s;\n%s"):format(runner, parts.runner, text.fill(ENTRIES[kind], parts))
    for number, case in ipairs(own) do
      details[case.key] = ("%s %d %d"):format(parts.name, number - 1, elements)
    end
  end
  local source = text.fill(SOURCE, { cases = table.concat(structs, "\n"), entries = table.concat(entries, "\n") })
  local made = job.new(source, { name = "general.cu", options = { "-fmad=false" } })
  made.includes = { in_loops and "cpu/general.h" or reduces and "general_reduce.h" or "general_map.h" }
  made.is_ours, made.is_emulated = true, not in_loops
  return { job = made, details = details }
end

---A cell must hold each input, and the value of a map.
---@param case cuda.Case
---@param node cuda.Node
---@return integer
local function cell_bytes_of(case, node)
  local bytes = 4
  for _, scalar in ipairs(case.held) do
    bytes = math.max(bytes, dtype.size(scalar or "i32"))
  end
  if case.reduces then
    return bytes
  end
  local is_widened = case.source:find("double") or case.source:find("int64_t")
  return math.max(bytes, dtype.size(node.dtype), is_widened and 8 or 4)
end

---Every general kernel. A kernel has as many registers as its largest case needs, so its cases are of one size.
---@param kind string of the device
---@param in_loops boolean
---@return cuda.Batch[]
function general.batches(kind, in_loops)
  local by_key, groups, batches = {}, {}, {}
  for _, operation in ipairs(declared) do
    each_node(operation, function(node)
      local case = case_of(node)
      by_key[case.key] = by_key[case.key] or case
      by_key[case.key].cell_bytes = math.max(by_key[case.key].cell_bytes or 0, cell_bytes_of(case, node))
    end)
  end
  for _, key in ipairs(text.sorted_keys(by_key)) do
    local case = by_key[key]
    local name = case.reduces and "reduce" or ("map %s %s %d"):format(case.is_long, #case.held > 2, case.cell_bytes)
    groups[name] = groups[name] or {}
    table.insert(groups[name], case)
  end
  for _, name in ipairs(text.sorted_keys(groups)) do
    local cases = groups[name]
    local count = (#cases - 1) // MOST_CASES[kind][cases[1].reduces and "reduce" or "map"] + 1
    for i = 1, count do
      table.insert(
        batches,
        batch_of({ table.unpack(cases, #cases * (i - 1) // count + 1, #cases * i // count) }, kind, in_loops)
      )
    end
  end
  return batches
end

return general
