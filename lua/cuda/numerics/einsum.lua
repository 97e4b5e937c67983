-- einsum, as matrix products of two operands at a time. The pair with the smallest result goes first.
require("cuda.numerics.matmul")
local api = require("cuda.support.api")
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local registry = require("cuda.arrays.registry")
local subscripts = require("cuda.numerics.subscripts")
local takes = require("cuda.arrays.takes")

local MOST_OPERANDS = 32

---A buffer with one axis for each of its labels, which all differ. With no labels it has one element.
---@class cuda.Factor
---@field buffer cuda.Buffer
---@field labels cuda.Labels
---@field axis_of table<string|integer, integer>
---@field is_ours? boolean it is new and packed

---@class cuda.Contraction
---@field work cuda.Workspace
---@field extents table<string|integer, integer> by label
---@field dtype string of its steps
local Contraction = {}
Contraction.__index = Contraction

---@param buffer cuda.Buffer
---@param labels cuda.Labels
---@param is_ours? boolean
---@return cuda.Factor
local function factor_of(buffer, labels, is_ours)
  local axis_of = {}
  for axis, label in ipairs(labels) do
    axis_of[label] = axis
  end
  return { buffer = buffer, labels = labels, axis_of = axis_of, is_ours = is_ours }
end

---@param labels cuda.Labels
---@param test fun(label: string|integer): any
---@return cuda.Labels
local function those(labels, test)
  local chosen = {}
  for _, label in ipairs(labels) do
    if test(label) then
      chosen[#chosen + 1] = label
    end
  end
  return chosen
end

---@param ... cuda.Labels
---@return cuda.Labels
local function joined(...)
  local all = {}
  for _, labels in ipairs({ ... }) do
    table.move(labels, 1, #labels, #all + 1, all)
  end
  return all
end

---@param operands cuda.Buffer[]
---@param inputs cuda.Labels[]
---@return table<string|integer, integer>
local function find_extents(operands, inputs)
  local extents = {}
  for i, labels in ipairs(inputs) do
    local own = {}
    for axis, extent in ipairs(operands[i].shape) do
      local label = labels[axis]
      local known = own[label] or extent ~= 1 and extents[label] ~= 1 and extents[label] or extent
      if known ~= extent then
        check.fail(
          "the subscript %s has the extents %d and %d",
          type(label) == "string" and label or "...",
          known,
          extent
        )
      end
      own[label], extents[label] = extent, extent == 1 and extents[label] or extent
    end
  end
  return extents
end

---@param labels cuda.Labels
---@return integer[]
function Contraction:shape_of(labels)
  local shape = {}
  for axis, label in ipairs(labels) do
    shape[axis] = self.extents[label]
  end
  return shape
end

---A view that has the diagonal of repeated labels, and no axis of one element.
---@param buffer cuda.Buffer
---@param given cuda.Labels
---@return cuda.Factor
function Contraction:view_of(buffer, given)
  local shape, strides, labels, steps, axis_of = buffer.shape, buffer.strides, {}, {}, {}
  for axis, label in ipairs(given) do
    if shape[axis] ~= 1 then
      axis_of[label] = axis_of[label] or #labels + 1
      labels[axis_of[label]], steps[axis_of[label]] = label, (steps[axis_of[label]] or 0) + strides[axis]
    end
  end
  if #labels == 0 then
    return factor_of(buffer:reshape(1), labels)
  end
  return factor_of(core.restride(buffer, self:shape_of(labels), steps), labels)
end

---@param factor cuda.Factor
---@param is_needed fun(label: string|integer): any
---@return cuda.Factor
function Contraction:sum_the_rest(factor, is_needed)
  local kept, summed = those(factor.labels, is_needed), {}
  for axis, label in ipairs(factor.labels) do
    if not is_needed(label) then
      summed[#summed + 1] = axis
    end
  end
  if #summed == 0 then
    return factor
  end
  local options = { dtype = dtype.scalar(self.dtype).works_in, keepdims = #kept == 0 }
  local total = self.work:keep(factor.buffer:sum(summed, options))
  return factor_of(#kept == 0 and total:reshape(1) or total, kept)
end

---A view with the axes in the order of these labels, which are all that it has.
---@param factor cuda.Factor
---@param labels cuda.Labels
---@return cuda.Buffer
local function arranged(factor, labels)
  local order = {}
  for axis, label in ipairs(labels) do
    order[axis] = factor.axis_of[label]
  end
  return #order > 1 and factor.buffer:permute(order) or factor.buffer
end

---A factor with one axis for each group of labels. It is copied only if they do not merge.
---@param factor cuda.Factor
---@param ... cuda.Labels
---@return cuda.Buffer
function Contraction:grouped(factor, ...)
  local view, shape = arranged(factor, joined(...)), {}
  if view.dtype ~= self.dtype and view.dtype ~= dtype.scalar(self.dtype).works_in then
    view = self.work:packed(view, self.dtype)
  end
  for axis, labels in ipairs({ ... }) do
    shape[axis] = axes.size(self:shape_of(labels))
  end
  local merges, merged = check.attempt(view.reshape, view, shape)
  return merges and merged or self.work:packed(view):reshape(shape)
end

---@param a cuda.Factor
---@param b cuda.Factor
---@param is_needed fun(label: string|integer): any
---@return cuda.Factor
function Contraction:multiply(a, b, is_needed)
  local function of(factor, other, is_shared, is_kept)
    return those(factor.labels, function(label)
      return (other.axis_of[label] ~= nil) == is_shared and is_needed(label) == is_kept
    end)
  end
  local batch, rows, inner, columns =
    of(a, b, true, true), of(a, b, false, true), of(a, b, true, false), of(b, a, false, true)
  local labels = joined(batch, rows, columns)
  if #labels > axes.LIMIT then
    check.fail("a step of this einsum has %d axes, and the limit is %d", #labels, axes.LIMIT)
  end
  local product = self:grouped(a, batch, rows, inner):matmul(self:grouped(b, batch, inner, columns))
  return factor_of(core.reshape_result(product, #labels > 0 and self:shape_of(labels) or 1), labels, true)
end

---@param factors cuda.Factor[]
---@param output cuda.Factor
---@param first integer
---@param second? integer
---@return fun(label: string|integer): boolean is_needed by the output, or by a factor other than these
local function needs_beyond(factors, output, first, second)
  return function(label)
    for i, factor in ipairs(factors) do
      if i ~= first and i ~= second and factor.axis_of[label] then
        return true
      end
    end
    return output.axis_of[label] ~= nil
  end
end

---@param factors cuda.Factor[]
---@param output cuda.Factor
---@return integer first
---@return integer second
function Contraction:cheapest_pair(factors, output)
  if #factors == 2 then
    return 1, 2
  end
  local least, first, second = math.huge, 1, 2
  for i = 1, #factors do
    for j = i + 1, #factors do
      local size, counted, labels = 1.0, {}, joined(factors[i].labels, factors[j].labels)
      for _, label in ipairs(those(labels, needs_beyond(factors, output, i, j))) do
        if not counted[label] then
          size, counted[label] = size * self.extents[label], true
        end
      end
      if size < least then
        least, first, second = size, i, j
      end
    end
  end
  return first, second
end

---@param factors cuda.Factor[]
---@param output cuda.Factor
---@return cuda.Factor
function Contraction:run(factors, output)
  for i, factor in ipairs(factors) do
    factors[i] = self:sum_the_rest(factor, needs_beyond(factors, output, i))
  end
  while #factors > 1 do
    local i, j = self:cheapest_pair(factors, output)
    local a, b = factors[i], factors[j]
    local _ <close> = a.is_ours and a.buffer or nil
    local _ <close> = b.is_ours and b.buffer or nil
    factors[i] = self:multiply(a, b, needs_beyond(factors, output, i, j))
    table.remove(factors, j)
  end
  return factors[1]
end

registry.define("cuda.einsum", {
  required = -1,
  run = function(work, given, ...)
    local operands, count = { ... }, select("#", ...)
    if count > MOST_OPERANDS then
      check.fail("einsum has a limit of %d operands", MOST_OPERANDS)
    end
    for i = 1, math.max(count, 1) do
      takes.scalars("einsum", work:admit(operands[i], ("operand %d"):format(i)).dtype)
    end
    local inputs, labels = subscripts.read(given, operands)
    if #labels == 0 then
      core.check_not_recording("read results into Lua")
    end
    local name, factors = api.promote(...), {}
    local steps = count > 2 and dtype.scalar(name).works_in or name -- so that halves are rounded once
    local contraction =
      setmetatable({ work = work, extents = find_extents(operands, inputs), dtype = steps }, Contraction)
    for i, operand in ipairs(operands) do
      factors[i] = contraction:view_of(operand, inputs[i])
    end
    local last = contraction:run(factors, factor_of(operands[1], labels))
    local view = arranged(
      last,
      those(labels, function(label)
        return last.axis_of[label]
      end)
    )
    local is_finished = last.is_ours and view.contiguous and view.dtype == name
    local _ <close> = last.is_ours and not is_finished and last.buffer or nil
    return work:deliver(is_finished and last.buffer or view:astype(name), contraction:shape_of(labels))
  end,
})
