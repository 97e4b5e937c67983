-- The median filter: the launcher of kernels/runtime/median.h.
local api = require("cuda.support.api")
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local dtype = require("cuda.memory.dtype")
local edges = require("cuda.memory.edges")
local filters = require("cuda.numerics.filters")
local order = require("cuda.arrays.order")
local registry = require("cuda.arrays.registry")
local stencils = require("cuda.numerics.stencils")
local takes = require("cuda.arrays.takes")
local templates = require("cuda.kernels.templates")
local types = require("cuda.arrays.types")
local volumes = require("cuda.numerics.volumes")

local KERNELS = templates.declare("median.h", { median_untiled = {}, median_of_few = {}, median_of_many = {} })
local BYTES_IN_REGISTERS, LARGEST_WINDOW = 512, 1 << 20

---@param stencil cuda.Stencil
---@return cuda.Tiling? tiling nil if the window is too large for registers or for shared memory
local function tiling_of_few(stencil)
  if axes.size(stencil.window) * dtype.size(stencil.held) > BYTES_IN_REGISTERS then
    return nil
  end
  for _, rows in ipairs({ 32, 16, 8 }) do
    local tiling = stencils.tiling(stencil, rows, stencil.window)
    if stencils.fits(tiling) then
      return tiling
    end
  end
end

registry.define("cuda.image.median", {
  operands = { "the picture" },
  required = 1,
  options = "edge value",
  takes = takes.reals,
  kernels = { KERNELS },
  run = function(work, picture, size, options)
    local window, edge = filters.read_window(picture, size), edges.read(options, "symmetric")
    if axes.size(window) > LARGEST_WINDOW then
      check.fail("a median's window has a limit of 2^20 elements, and this has %d", axes.size(window))
    elseif picture.size == 0 then
      return picture:clone()
    elseif stencils.goes_down_few_columns(picture, window) then
      local sizes = window[1] > 1 and { window[1], 1, window[2] } or { window[2] }
      return stencils.transposed_back(work, api.image.median(picture:transpose(-1, -2), sizes, options))
    end
    local count = stencils.dimensions(window)
    local source, held =
      volumes.of(work, stencils.with_one_batch_axis(picture, count)), volumes.exact_for(picture.dtype)
    local stencil, scalar = stencils.centred(source, window, held, edge, nil), source.scalar
    local tiling = tiling_of_few(stencil)
    local constant = volumes.constant(work, options, picture.dtype, tiling and held or scalar.name)
    local out = work:result(picture.shape, picture.dtype)
    if tiling then
      local packed, config = stencils.pack(stencil, tiling)
      local is_untiled = stencils.wastes_tiles(stencil)
      local template = is_untiled and KERNELS.median_untiled or KERNELS.median_of_few
      local kernel = template(scalar.format, types.ctype(held), stencils.form(stencil, tiling, true))
      work:launch(kernel, is_untiled and out.size * source.lanes or config, out, source.buffer, constant, packed)
    else
      local kernel, packed = KERNELS.median_of_many(scalar.bits // 8), stencils.describe(stencil)
      work:launch(kernel, out.size * source.lanes, out, source.buffer, constant, order.of(scalar.name), packed)
    end
    return out
  end,
})
