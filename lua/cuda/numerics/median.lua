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

---@param window integer[]
---@return string
local function general_form(window)
  return ("Form<0, 0, %s>"):format(table.concat(window, ", "))
end

-- median_of_many stands in for any other window, but is many times slower than a network.
templates.ready_made(KERNELS, function(add)
  add(KERNELS.median_of_many, templates.SIZES)
  for _, name in ipairs({ "u8", "u16", "i32", "i64", "f16", "f32", "f64" }) do
    local forms = { general_form({ 1, 3, 3 }), general_form({ 1, 5, 5 }) }
    add(KERNELS.median_of_few, dtype.scalar(name).format, types.ctype(volumes.exact_for(name)), forms)
  end
end)

---@param work cuda.Workspace
---@param stencil cuda.Stencil
---@param tiling cuda.Tiling
---@param bytes integer of the picture
---@return cuda.Instance? kernel nil if none with a network is there yet
---@return boolean? is_untiled
local function network_for(work, stencil, tiling, bytes)
  local format, ctype, is_untiled =
    stencil.source.scalar.format, types.ctype(stencil.held), stencils.wastes_tiles(stencil)
  local template = is_untiled and KERNELS.median_untiled or KERNELS.median_of_few
  local tuned = template(format, ctype, stencils.form(stencil, tiling, true))
  if work:has(bytes * axes.size(stencil.window), tuned) then
    return tuned, is_untiled
  end
  local general = KERNELS.median_of_few(format, ctype, general_form(stencil.window))
  return tiling.rows % 16 == 0 and not is_untiled and work:has_ready_made(general) and general or nil
end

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
    local network, is_untiled
    if tiling then
      network, is_untiled = network_for(work, stencil, tiling, picture.nbytes)
    end
    local constant = volumes.constant(work, options, picture.dtype, network and held or scalar.name)
    local out = work:result(picture.shape, picture.dtype)
    if network then
      local packed, config = stencils.pack(stencil, tiling --[[@as cuda.Tiling]])
      work:launch(network, is_untiled and out.size * source.lanes or config, out, source.buffer, constant, packed)
    else
      local kernel, packed = KERNELS.median_of_many(scalar.bits // 8), stencils.describe(stencil)
      work:launch(kernel, out.size * source.lanes, out, source.buffer, constant, order.of(scalar.name), packed)
    end
    return out
  end,
})
