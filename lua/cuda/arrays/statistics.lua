-- Variances and norms. Their totals are doubles.
local Reducing = require("cuda.arrays.reducing")
local Workspace = require("cuda.arrays.workspace")
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local expression = require("cuda.arrays.expression")
local operation = require("cuda.arrays.operation")
local templates = require("cuda.kernels.templates")
local text = require("cuda.support.text")
local types = require("cuda.arrays.types")

local statistics = {}

local Buffer = class.methods("buffer")

local KERNELS = templates.declare("variance.h", { vary_rows = {} })
local SPREAD_OPTIONS, NORM_OPTIONS = Reducing.names("ddof skip_nan"), Reducing.names("p skip_nan")
local SAMPLED_SHARE = 16
local WORD_BYTES, WORDS_PER_LANE = 8, 8
local HELD_NARROW_WORDS = 2 -- at a time in a lane's registers; doubles are all held
local LONGEST_ROW = SAMPLED_SHARE * 32 * WORDS_PER_LANE -- so that a warp's first part is a large enough sample
local LONGEST_HELD_ROW = 1 << 14

local operations = {} ---@type table<string, function> by their code

---In the reducer's C++, $double is double, or its complex type.
---@param label string
---@param reducer table<string, string> its total, code, identity, combine and finish
---@param form string
---@param arity integer
---@param result? string a dtype; without one, the destination's
---@return function
local function operation_of(label, reducer, form, arity, result)
  local key = table.concat({ reducer.code, reducer.combine, reducer.finish, form, result })
  local function express(operands, wanted)
    local double = types.ctype(dtype.is_complex(operands[1].scalar) and "c128" or "f64")
    local node = { dtype = result or wanted, inputs = expression.leaves(operands, "f64") }
    for field, code in pairs(reducer) do
      node[field] = code:gsub("%$double", double)
    end
    return expression.of_reducer(label, node)
  end
  operations[key] = operations[key]
    or operation.new({ arity = arity, express = express, is_gathered = result ~= nil })(form)
  return operations[key]
end

---@param label string
---@param reducer table<string, string>
---@param target cuda.Buffer
---@param ... cuda.Buffer
local function reduce_into(label, reducer, target, ...)
  operation_of(label, reducer, "reduce into", select("#", ...))(nil, target, ...)
end

---Gives a new result, which cuda.fuse can gather.
---@param label string
---@param reducer table<string, string>
---@param reducing cuda.Reducing
---@param result {dtype: string, keepdims?: boolean}
---@param ... cuda.Buffer
---@return any
local function reduce_anew(label, reducer, reducing, result, ...)
  local form = result.keepdims and "reduce keeping" or "reduce along"
  return operation_of(label, reducer, form, select("#", ...), result.dtype)(
    nil,
    text.sorted_keys(reducing.reduced),
    ...
  )
end

---Gives the result of the user's call.
---@param label string
---@param reducer table<string, string>
---@param reducing cuda.Reducing
---@param natural string the result's scalar, unless another is asked for
---@param centre? fun(): cuda.Buffer a second operand
---@return any
local function reduce(label, reducer, reducing, natural, centre)
  local function operands()
    if centre then
      return reducing.x, centre()
    end
    return reducing.x
  end
  if reducing:may_be_gathered() then
    local result = { dtype = reducing:result_dtype(natural), keepdims = reducing.options.keepdims }
    return reduce_anew(label, reducer, reducing, result, operands())
  end
  return reducing:deliver(natural, function(target)
    reduce_into(label, reducer, target:reshape(reducing.kept), operands())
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
  local work <close> = Workspace.of(buffer)
  local reducing = Reducing.new(work, buffer, options, given)
  return reduce("mean", MEAN_OF_NUMBERS, reducing, reducing.x.dtype)
end

---What distances are measured from, without a pass over all the data. The mean of 1/n of the elements is within
---sqrt(n) standard deviations of theirs, so it costs the variance at most log2(n) bits. Totals of narrower numbers
---than doubles have so many to spare that the first element serves.
---@param reducing cuda.Reducing
---@param skips_nan boolean so that any part may have no number
---@return cuda.Buffer
local function centre_of(reducing, skips_nan)
  local x = reducing.x
  if not skips_nan and x.size > 0 then
    local first, longest = x, nil
    for axis in pairs(reducing.reduced) do
      first = axes.part(first, axis, 1, 1)
      if not longest or x.shape[axis] > x.shape[longest] then
        longest = axis
      end
    end
    if dtype.size(dtype.scalar(x.dtype).part) < 8 or x.size <= SAMPLED_SHARE * first.size then
      return first
    end
    -- A fused kernel holds such a row anyway, and a part of it would take another kernel.
    if not (reducing:may_be_gathered() and reducing.reduced[x.ndim] and x.size <= LONGEST_HELD_ROW * first.size) then
      x = axes.part(x, longest, 1, (x.shape[longest] - 1) // SAMPLED_SHARE + 1)
    end
  end
  local result = { dtype = dtype.is_complex(x.dtype) and "c128" or "f64", keepdims = true }
  return reducing.work:keep(reduce_anew("mean", MEAN_OF_NUMBERS, reducing, result, x))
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

---Whether kernels/runtime/variance.h serves. A general reduction spends too much on each of many short rows.
---@param reducing cuda.Reducing
---@return boolean
local function has_short_rows(reducing)
  local x = reducing.x
  local length = x.shape[x.ndim]
  for axis in pairs(reducing.reduced) do
    if axis < x.ndim and x.shape[axis] ~= 1 then
      return false
    end
  end
  local out, result = reducing.options.out, dtype.split(reducing:result_dtype(real_scalar(x)))
  local is_plain = x.contiguous and not dtype.is_complex(x.dtype) and result == real_scalar(x)
  local is_short = reducing.reduced[x.ndim] and length > 0 and length <= LONGEST_ROW
  return is_short and is_plain and not (out and core.may_overlap(x, out))
end

---@param reducing cuda.Reducing
---@param target cuda.Buffer
---@param ddof number
---@param takes_root boolean
local function vary_rows(reducing, target, ddof, takes_root)
  local x, rows, team_bits = reducing.x, target.size, 0
  local length, size = x.size // rows, dtype.size(x.dtype)
  local words, held = length * size // WORD_BYTES, size == WORD_BYTES and WORDS_PER_LANE or HELD_NARROW_WORDS
  while team_bits < 5 and WORDS_PER_LANE << team_bits < words do
    team_bits = team_bits + 1
  end
  local format, result_format = dtype.scalar(x.dtype).format, dtype.scalar(target.dtype).format
  local kernel = KERNELS.vary_rows(format, result_format, held)
  local config = { grid = ((rows << team_bits) - 1) // 256 + 1, block = 256 }
  reducing.work:launch(kernel, config, target, x, rows, length, team_bits, ddof, takes_root)
end

for name, finish in pairs({ var = "variance(a, %s)", std = "sqrt(variance(a, %s))" }) do
  Buffer[name] = function(self, ...)
    local options, given = check.optional(1, SPREAD_OPTIONS, ...)
    local skips_nan, ddof = check.flag(options.skip_nan, "skip_nan"), statistics.ddof(options)
    local work <close> = Workspace.of(self)
    local reducing = Reducing.new(work, self, options, given)
    if not (skips_nan or work.in_loops or reducing:may_be_gathered()) and has_short_rows(reducing) then
      return reducing:deliver(real_scalar(self), function(target)
        vary_rows(reducing, target, ddof, name == "std")
      end)
    end
    local code = ("moments_of(distance_from($double($2), $double($1)), %s)"):format(skips_nan and "$1 == $1" or "true")
    return reduce(name, of_moments(code, finish:format(text.literal(ddof))), reducing, real_scalar(self), function()
      return centre_of(reducing, skips_nan)
    end)
  end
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

---@param ... any axes?, opts?
---@return any
function Buffer:norm(...)
  local options, given = check.optional(1, NORM_OPTIONS, ...)
  local reducer = norm_reducer(options.p == nil and 2 or options.p, check.flag(options.skip_nan, "skip_nan"))
  local work <close> = Workspace.of(self)
  local reducing = Reducing.new(work, self, options, given)
  return reduce("norm", reducer, reducing, real_scalar(self))
end

return statistics
