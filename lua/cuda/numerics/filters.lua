-- The filters that go axis by axis: blur, minimum and maximum.
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local dtype = require("cuda.memory.dtype")
local edges = require("cuda.memory.edges")
local registry = require("cuda.arrays.registry")
local stencils = require("cuda.numerics.stencils")
local takes = require("cuda.arrays.takes")
local templates = require("cuda.kernels.templates")
local types = require("cuda.arrays.types")
local volumes = require("cuda.numerics.volumes")

local filters = {}

local KERNELS = templates.declare("filter.h", { write_gaussian = {} })
local LONGEST_WINDOW = 1 << 20
local SIGMAS_IN_A_RADIUS = 4

templates.ready_made(KERNELS, function(add)
  add(KERNELS.write_gaussian, { "float", "double" })
end)

---@class cuda.SeparableFilter
---@field class string of filter.h
---@field window integer[] depth, height and width
---@field weights cuda.Buffer[] by axis, if it has any
---@field held string the scalar that it works in
---@field between string the scalar of the results between its passes
---@field edge string
---@field constant cuda.Buffer|userdata

---@param work cuda.Workspace
---@param filter cuda.SeparableFilter
---@param buffer cuda.Buffer
---@param window integer[]
---@return cuda.Stencil
local function stencil_of(work, filter, buffer, window)
  local source = volumes.of(work, stencils.with_one_batch_axis(buffer, stencils.dimensions(window)))
  return stencils.centred(source, window, filter.held, filter.edge, filter.constant)
end

---Each pass reads one buffer and writes another. Height and width share one, if their window is small enough.
---@param work cuda.Workspace
---@param filter cuda.SeparableFilter
---@param buffer cuda.Buffer
---@return fun(out: cuda.Buffer, source: cuda.Buffer)[]
local function passes_of(work, filter, buffer)
  local passes, depth, height, width = {}, table.unpack(filter.window)
  local first = width > 1 and stencil_of(work, filter, buffer, { 1, height, width })
  local takes_both = first and not stencils.wastes_tiles(first) and stencils.separable_tiling(first)
  if first then
    passes[1] = function(out)
      first.window[2], first.before[2] = takes_both and height or 1, takes_both and height // 2 or 0
      stencils.run_separable(work, first, filter.class, out, filter.weights[3], filter.weights[2])
    end
  end
  if height > 1 and not takes_both then
    passes[#passes + 1] = function(out, source)
      stencils.run_dense(work, stencil_of(work, filter, source, { 1, height, 1 }), filter.class, out, filter.weights[2])
    end
  end
  if depth > 1 then
    passes[#passes + 1] = function(out, source)
      local slices = work:packed(source):reshape({ axes.around(source.shape, source.ndim - 2) })
      stencils.run_dense(work, stencil_of(work, filter, slices, { 1, depth, 1 }), filter.class, out, filter.weights[1])
    end
  end
  return passes
end

---@param work cuda.Workspace
---@param filter cuda.SeparableFilter
---@param picture cuda.Buffer
---@return cuda.Buffer
local function run(work, filter, picture)
  if picture.size == 0 or axes.size(filter.window) == 1 then
    return picture:clone()
  elseif stencils.goes_down_few_columns(picture, filter.window) then
    filter.window, filter.weights[3] = { filter.window[1], 1, filter.window[2] }, filter.weights[2]
    return stencils.transposed_back(work, run(work, filter, picture:transpose(-1, -2)))
  end
  local source, result = volumes.as_reals(work, picture), work:result(picture.shape, picture.dtype)
  local passes, between = passes_of(work, filter, source), dtype.join(filter.between, dtype.lanes(source.dtype))
  for i, pass in ipairs(passes) do
    local out = i == #passes and volumes.as_reals(work, result) or work:temporary(picture.shape, between)
    pass(out, source)
    source = out
  end
  return result
end

---@param sigma any
---@return number
local function read_sigma(sigma)
  if not (check.type(sigma, "sigma", "number") >= 0 and sigma <= LONGEST_WINDOW // (2 * SIGMAS_IN_A_RADIUS)) then
    check.expected(sigma, "sigma", "from 0 to its limit of 2^17")
  end
  return sigma
end

registry.define("cuda.image.blur", {
  operands = { "the picture" },
  required = 1,
  options = "edge value",
  kernels = { KERNELS, stencils.KERNELS },
  run = function(work, picture, sigma, options)
    local sigmas, held =
      volumes.three(volumes.per_axis(picture, sigma, "sigmas", read_sigma), 0), volumes.floats_for(picture.dtype)
    local filter = {
      class = stencils.SUM,
      window = {},
      weights = {},
      held = held,
      between = held,
      edge = edges.read(options, "symmetric"),
    }
    filter.constant = volumes.constant(work, options, volumes.floating(picture.dtype), held)
    for axis, spread in ipairs(sigmas) do
      local radius = math.floor(SIGMAS_IN_A_RADIUS * spread + 0.5)
      filter.window[axis] = 2 * radius + 1
      if spread == sigmas[axis - 1] then
        filter.weights[axis] = filter.weights[axis - 1]
      elseif radius > 0 then
        filter.weights[axis] = work:temporary(2 * radius + 1, held)
        local kernel = KERNELS.write_gaussian(types.ctype(held))
        work:launch(kernel, { grid = 1, block = 32 }, filter.weights[axis], radius, spread)
      end
    end
    return run(work, filter, picture)
  end,
})

---The window of a filter that compares values.
---@param picture cuda.Buffer
---@param size any
---@return integer[]
function filters.read_window(picture, size)
  local sizes = volumes.per_axis(picture, size, "sizes", function(entry)
    local length = check.at_least(entry, "the size of a window", 1)
    if length > LONGEST_WINDOW then
      check.fail("a window of %d is past the limit of 2^20", length)
    end
    return length
  end)
  return volumes.three(sizes, 1)
end

for name, is_greatest in pairs({ minimum = false, maximum = true }) do
  registry.define("cuda.image." .. name, {
    operands = { "the picture" },
    required = 1,
    options = "edge value",
    takes = takes.reals,
    kernels = { stencils.KERNELS },
    run = function(work, picture, size, options)
      local held = volumes.exact_for(picture.dtype)
      return run(work, {
        class = stencils.outermost(is_greatest),
        window = filters.read_window(picture, size),
        weights = {},
        held = held,
        between = dtype.scalar(picture.dtype).name,
        edge = edges.read(options, "symmetric"),
        constant = volumes.constant(work, options, picture.dtype, held),
      }, picture)
    end,
  })
end

return filters
