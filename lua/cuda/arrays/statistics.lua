-- Variances and norms. Their totals are doubles.
local Reducing = require("cuda.arrays.reducing")
local Workspace = require("cuda.arrays.workspace")
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local expression = require("cuda.arrays.expression")
local operation = require("cuda.arrays.operation")
local registry = require("cuda.arrays.registry")
local text = require("cuda.support.text")
local types = require("cuda.arrays.types")

local statistics = {}

local SAMPLED_SHARE, LONGEST_HELD_ROW = 16, 1 << 14

local operations = {} ---@type table<string, function> by their code

---In the reducer's C++, $double is double, or its complex type.
---@param label string
---@param reducer table<string, string> its total, code, identity, combine and finish
---@param form string
---@param result string a dtype
---@param ... any the destination or the axes, and then the operands
---@return any
local function run(label, reducer, form, result, ...)
  local key = table.concat({ reducer.code, reducer.combine, reducer.finish, form, result })
  local function express(operands)
    local double = types.ctype(dtype.is_complex(operands[1].scalar) and "c128" or "f64")
    local node = { dtype = result, inputs = expression.leaves(operands, "f64") }
    for field, code in pairs(reducer) do
      node[field] = code:gsub("%$double", double)
    end
    return expression.of_reducer(label, node)
  end
  operations[key] = operations[key]
    or operation.new({ arity = select("#", ...) - 1, express = express, fuses = true })(form)
  return operations[key](nil, ...)
end

---Gives the result of the user's call. One that the reduction makes for itself can stay inside a fused kernel.
---@param work cuda.Workspace
---@param label string
---@param reducer table<string, string>
---@param reducing cuda.Reducing
---@param ... cuda.Buffer the operands
---@return any
local function reduce(work, label, reducer, reducing, ...)
  local x = reducing.x
  if not reducing.out and dtype.lanes(reducing.dtype) == 1 then
    local form = #reducing.shape == x.ndim and "reduce keeping" or "reduce along"
    return run(label, reducer, form, reducing.dtype, reducing.axes, ...)
  end
  local kept, operands = x.shape, { ... }
  for _, axis in ipairs(reducing.axes) do
    kept[axis] = 1
  end
  return reducing:deliver(work, function(target)
    run(label, reducer, "reduce into", target.dtype, target:reshape(kept), table.unpack(operands))
  end)
end

---@param code string
---@param finish string
---@return table<string, string>
local function of_moments(code, finish)
  return { total = "Moments<$double>", code = code, identity = "T{}", combine = "a + b", finish = finish }
end

local MEAN_OF_NUMBERS = of_moments("moments_of($double($1), $1 == $1)", "a.sum / a.count")

---The mean with `skip_nan`.
---@param buffer cuda.Buffer
---@param given any the axes
---@param options table
---@return any
function statistics.mean_of_numbers(buffer, given, options)
  local work <close> = Workspace.open(true)
  work:admit(buffer, "the operand")
  local reducing = Reducing.new(buffer, given, options, dtype.scalar(buffer.dtype).name)
  return reduce(work, "mean", MEAN_OF_NUMBERS, reducing, reducing.x)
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
  return work:keep(run("mean", MEAN_OF_NUMBERS, "reduce keeping", wide, reducing.axes, x))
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

for name, finish in pairs({ var = "variance(a, %s)", std = "sqrt(variance(a, %s))" }) do
  registry.define("buffer." .. name, {
    optional = 1,
    options = Reducing.OPTIONS .. " ddof",
    fuses = true,
    -- It is always fused, since a kernel that holds a short row finds both its centre and its variance.
    run = core.fuse(function(work, x, given, options)
      local skips_nan, ddof = check.flag(options.skip_nan, "skip_nan"), statistics.ddof(options)
      local reducing = Reducing.new(x, given, options, real_scalar(x))
      local code = ("moments_of(distance_from($double($2), $double($1)), %s)"):format(
        skips_nan and "$1 == $1" or "true"
      )
      local reducer = of_moments(code, finish:format(text.literal(ddof)))
      return reduce(work, name, reducer, reducing, reducing.x, centre_of(work, reducing, skips_nan))
    end),
  })
end

local SIZE = "size_of($double($1))"
local NORMS = {
  [0] = { code = "double($1 != 0)" },
  [1] = { code = SIZE },
  [2] = { code = "squared_size($double($1))", finish = "sqrt(a)" },
  [math.huge] = { code = SIZE, combine = "greatest(a, b)" },
  [-math.huge] = { code = SIZE, combine = "least(a, b)", identity = "HUGE_VAL" },
}

---@param p any
---@param skips_nan boolean
---@return table<string, string>
local function norm_reducer(p, skips_nan)
  if check.type(p, "p", "number") ~= p then
    check.expected(p, "p", "a number")
  end
  local exponent = text.literal(p + 0.0)
  local norm = NORMS[p]
    or { code = ("pow(%s, %s)"):format(SIZE, exponent), finish = ("pow(a, 1 / %s)"):format(exponent) }
  local identity = norm.identity or "0.0"
  return {
    total = "double",
    code = skips_nan and ("$1 != $1 ? %s : %s"):format(identity, norm.code) or norm.code,
    identity = identity,
    combine = norm.combine or "a + b",
    finish = norm.finish or "a",
  }
end

registry.define("buffer.norm", {
  optional = 1,
  options = Reducing.OPTIONS .. " p",
  fuses = true,
  run = function(work, x, given, options)
    local reducer = norm_reducer(options.p == nil and 2 or options.p, check.flag(options.skip_nan, "skip_nan"))
    local reducing = Reducing.new(x, given, options, real_scalar(x))
    return reduce(work, "norm", reducer, reducing, reducing.x)
  end,
})

return statistics
