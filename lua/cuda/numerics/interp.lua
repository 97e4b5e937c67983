-- Interpolation between known points: the launcher of kernels/runtime/interp.h.
local check = require("cuda.support.check")
local counting = require("cuda.arrays.counting")
local dtype = require("cuda.memory.dtype")
local registry = require("cuda.arrays.registry")
local searching = require("cuda.arrays.searching")
local takes = require("cuda.arrays.takes")
local templates = require("cuda.kernels.templates")
local types = require("cuda.arrays.types")
local volumes = require("cuda.numerics.volumes")

local KERNELS = templates.declare("interp.h", { list_segments = {}, interpolate_line = {} })
local PER_THREAD = 4

templates.ready_made(KERNELS, function(add)
  add(KERNELS.list_segments, { "float", "double" })
  add(KERNELS.interpolate_line, { "float", "double" }, types.ctype("i32"), PER_THREAD)
end)

---The dtype of `ys` as floats. A list has none, so it takes that of `x`.
---@param ys cuda.Buffer
---@param is_list boolean
---@param x cuda.Buffer
---@return string
local function result_dtype(ys, is_list, x)
  local scalar, lanes = dtype.split(is_list and x.dtype or ys.dtype)
  return dtype.join(types.fractional(scalar), lanes)
end

---@param work cuda.Workspace
---@param out cuda.Buffer
---@param x cuda.Buffer
---@param xs cuda.Buffer
---@param ys cuda.Buffer
local function interpolate(work, out, x, xs, ys)
  local held = volumes.floats_for(out.dtype)
  held = dtype.holds(held, x.dtype) and dtype.holds(held, xs.dtype) and held or "f64"
  x, xs = work:packed(x, held), work:packed(xs, held)
  local counts = searching.search(work, work:temporary(x.shape, counting.label_dtype(#xs)), xs, x, 0, true)
  local kernel = KERNELS.interpolate_line(types.ctype(held), types.ctype(counts.dtype), PER_THREAD)
  volumes.run_converted(work, held, volumes.as_reals(work, out), volumes.as_reals(work, ys), function(result, known)
    local lanes = dtype.lanes(known.dtype)
    local segments = work:temporary({ (#xs + 1) * lanes, 4 }, held)
    work:launch(KERNELS.list_segments(types.ctype(held)), #segments, segments, xs, work:packed(known), #xs, lanes)
    work:launch(kernel, (x.size - 1) // PER_THREAD + 1, result, x, counts, x.size, segments, lanes)
  end)
end

registry.define("cuda.interp", {
  required = 3,
  kernels = { KERNELS, searching.KERNELS },
  run = function(work, given_x, given_xs, given_ys)
    check.type(given_x, "x", "buffer", "table", "number")
    check.type(given_xs, "xs", "buffer", "table")
    check.type(given_ys, "ys", "buffer", "table")
    work:use_device_of(given_x, given_xs, given_ys)
    local x, xs = work:operand(given_x, "x", "f64"), work:operand(given_xs, "xs", "f64")
    local ys = work:operand(given_ys, "ys", "f64")
    takes.real_scalars("interp", x.dtype)
    takes.real_scalars("interp", xs.dtype)
    if xs.ndim ~= 1 or xs.shape ~= ys.shape or #xs == 0 then
      check.fail("xs and ys must be 1-D, equally long and not empty; their shapes are %s and %s", xs.shape, ys.shape)
    end
    searching.check_rising(work, given_xs, xs, "xs")
    local out = work:result(x.shape, result_dtype(ys, type(given_ys) == "table", x))
    if out.size > 0 then
      interpolate(work, out, x, xs, ys)
    end
    if type(given_x) == "number" then
      return work:deliver(out, {})
    end
    return out
  end,
})
