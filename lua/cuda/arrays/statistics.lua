-- Variances and norms. Their totals are doubles.
local Reducing = require("cuda.arrays.reducing")
local Workspace = require("cuda.arrays.workspace")
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local expression = require("cuda.arrays.expression")
local general = require("cuda.arrays.general")
local operation = require("cuda.arrays.operation")
local registry = require("cuda.arrays.registry")
local types = require("cuda.arrays.types")

local statistics = {}

local SAMPLED_SHARE, LONGEST_HELD_ROW = 16, 1 << 14

---A reducer's C++, in which $double is double or its complex type, and A and B have been converted to that.
---@class cuda.Statistic
---@field label string
---@field fields table<string, string> its total, code, identity, combine and finish
---@field operations table<string, function> by form and dtype

---@param statistic cuda.Statistic
---@param operands cuda.Operand[]
---@param result string
---@return cuda.Expression
local function express(statistic, operands, result)
  local wide = dtype.is_complex(operands[1].scalar) and "c128" or "f64"
  local node = { dtype = result, inputs = expression.leaves(operands, "f64"), works_in = wide }
  for field, code in pairs(statistic.fields) do
    node[field] = code:gsub("%$double", types.ctype(wide))
  end
  return expression.of_reducer(statistic.label, node)
end

---@param label string
---@param ready_for string
---@param fields table<string, string>
---@return cuda.Statistic
local function define(label, ready_for, fields)
  local statistic = { label = label, fields = fields, operations = {} }
  general.declare(ready_for, function(operands)
    return express(statistic, operands, "f64")
  end)
  return statistic
end

---@param statistic cuda.Statistic
---@param form string
---@param result string a dtype
---@param ... any the destination or the axes, and then the operands
---@return any
local function run(statistic, form, result, ...)
  local operations, key = statistic.operations, form .. result
  operations[key] = operations[key]
    or operation.new({
      arity = select("#", ...) - 1,
      express = function(operands)
        return express(statistic, operands, result)
      end,
      fuses = true,
      ends_launcher = true,
    })(form)
  return operations[key](nil, ...)
end

---Gives the result of the user's call. One that the reduction makes for itself can stay inside a fused kernel.
---@param work cuda.Workspace
---@param statistic cuda.Statistic
---@param reducing cuda.Reducing
---@param ... cuda.Buffer|number the operands
---@return any
local function reduce(work, statistic, reducing, ...)
  local x = reducing.x
  if not reducing.out and dtype.lanes(reducing.dtype) == 1 then
    local form = #reducing.shape == x.ndim and "reduce keeping" or "reduce along"
    return run(statistic, form, reducing.dtype, reducing.axes, ...)
  end
  local kept, operands = x.shape, { ... }
  for _, axis in ipairs(reducing.axes) do
    kept[axis] = 1
  end
  return reducing:deliver(work, function(target)
    run(statistic, "reduce into", target.dtype, target:reshape(kept), table.unpack(operands))
  end)
end

---@param code string
---@param finish string
---@param total? string
---@return table<string, string>
local function of_moments(code, finish, total)
  return { total = total or "Moments<$double>", code = code, identity = "T{}", combine = "a + b", finish = finish }
end

local MEAN_OF_NUMBERS = define("mean", "inexact", of_moments("moments_of(A, A == A)", "a.sum / a.count"))

---The mean with `skip_nan`.
---@param buffer cuda.Buffer
---@param given any the axes
---@param options table
---@return any
function statistics.mean_of_numbers(buffer, given, options)
  local work <close> = Workspace.open(true)
  work:admit(buffer, "the operand")
  local reducing = Reducing.new(buffer, given, options, dtype.scalar(buffer.dtype).name)
  return reduce(work, MEAN_OF_NUMBERS, reducing, reducing.x)
end

---What distances are measured from, without a pass over all the data. The mean of 1/n of the elements is within
---sqrt(n) standard deviations of theirs, so it costs the variance at most log2(n) bits. Totals of narrower numbers
---than doubles have so many to spare that the first element serves.
---@param work cuda.Workspace
---@param reducing cuda.Reducing
---@param skips_nan boolean so that any part may have no number
---@return cuda.Buffer
local function centre_of(work, reducing, skips_nan)
  local x = reducing.x
  if not skips_nan and x.size > 0 then
    local first, longest = x, nil
    for _, axis in ipairs(reducing.axes) do
      first = axes.part(first, axis, 1, 1)
      if not longest or x.shape[axis] > x.shape[longest] then
        longest = axis
      end
    end
    if dtype.size(dtype.scalar(x.dtype).part) < 8 or x.size <= SAMPLED_SHARE * first.size then
      return first
    end
    -- A fused kernel holds such a row anyway, and a part of it would take another kernel.
    if not (reducing.axes[#reducing.axes] == x.ndim and x.size <= LONGEST_HELD_ROW * first.size) then
      x = axes.part(x, longest, 1, (x.shape[longest] - 1) // SAMPLED_SHARE + 1)
    end
  end
  local wide = dtype.is_complex(x.dtype) and "c128" or "f64"
  return work:keep(run(MEAN_OF_NUMBERS, "reduce keeping", wide, reducing.axes, x))
end

---@param options table
---@return number
function statistics.ddof(options)
  local ddof = check.type(options.ddof == nil and 0 or options.ddof, "ddof", "number")
  if not (ddof >= 0 and ddof < math.huge) then
    check.expected(ddof, "ddof", "finite, and 0 or more")
  end
  return ddof + 0.0
end

---@param buffer cuda.Buffer
---@return string
local function real_scalar(buffer)
  return types.fractional(dtype.scalar(buffer.dtype).part)
end

for name, finish in pairs({ var = "variance(%s)", std = "sqrt(variance(%s))" }) do
  local function define_for(counts)
    local code = ("moments_of(distance_from(B, A), %s)"):format(counts)
    -- The usual values of ddof are compiled in, which keeps the total smaller.
    return {
      [0] = define(name, "inexact same", of_moments(code, finish:format("a, 0"))),
      [1] = define(name, "inexact same", of_moments(code, finish:format("a, 1"))),
      other = define(
        name,
        "inexact same number",
        of_moments(("T{%s, $3}"):format(code), finish:format("a.total, a.number"), "WithNumber<Moments<$double>>")
      ),
    }
  end
  local plain, skipping = define_for("true"), define_for("A == A")
  registry.define("buffer." .. name, {
    optional = 1,
    options = Reducing.OPTIONS .. " ddof",
    fuses = true,
    -- It is always fused, since a kernel that holds a short row finds both its centre and its variance.
    run = core.fuse(function(work, x, given, options)
      local skips_nan, ddof = check.flag(options.skip_nan, "skip_nan"), statistics.ddof(options)
      local reducing, by_ddof = Reducing.new(x, given, options, real_scalar(x)), skips_nan and skipping or plain
      local centre = centre_of(work, reducing, skips_nan)
      if by_ddof[ddof] then
        return reduce(work, by_ddof[ddof], reducing, reducing.x, centre)
      end
      return reduce(work, by_ddof.other, reducing, reducing.x, centre, ddof)
    end),
  })
end

local NORMS = {
  [0] = { code = "double(A != 0)" },
  [1] = { code = "size_of(A)" },
  [2] = { code = "squared_size(A)", finish = "sqrt(a)" },
  [math.huge] = { code = "size_of(A)", combine = "greatest(a, b)" },
  [-math.huge] = { code = "size_of(A)", combine = "least(a, b)", identity = "HUGE_VAL" },
  other = {
    total = "WithNumber<double>",
    code = "T{pow(size_of(A), $2), $2}",
    identity = "T{0, -HUGE_VAL}",
    skipped = "T{0, $2}",
    finish = "pow(a.total, 1 / a.number)",
  },
}

local norms = { [false] = {}, [true] = {} } ---@type table<boolean, table<any, cuda.Statistic>> by skip_nan, and p
for p, norm in pairs(NORMS) do
  local identity = norm.identity or "0.0"
  for skips_nan, by_p in pairs(norms) do
    by_p[p] = define("norm", p == "other" and "inexact number" or "inexact", {
      total = norm.total or "double",
      code = skips_nan and ("A != A ? %s : %s"):format(norm.skipped or identity, norm.code) or norm.code,
      identity = identity,
      combine = norm.combine or "a + b",
      finish = norm.finish or "a",
    })
  end
end

registry.define("buffer.norm", {
  optional = 1,
  options = Reducing.OPTIONS .. " p",
  fuses = true,
  run = function(work, x, given, options)
    local p, by_p = options.p == nil and 2 or options.p, norms[check.flag(options.skip_nan, "skip_nan")]
    if check.type(p, "p", "number") ~= p then
      check.expected(p, "p", "a number")
    elseif x.size == 0 and not by_p[p] then -- No item would carry p to the end, and only its sign matters.
      p = p > 0 and 1 or -math.huge
    end
    local reducing = Reducing.new(x, given, options, real_scalar(x))
    if by_p[p] then
      return reduce(work, by_p[p], reducing, reducing.x)
    end
    return reduce(work, by_p.other, reducing, reducing.x, p + 0.0)
  end,
})

return statistics
