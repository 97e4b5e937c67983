-- correlate and convolve, directly or by Fourier transforms.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local edges = require("cuda.memory.edges")
local registry = require("cuda.arrays.registry")
local spectral = require("cuda.numerics.spectral")
local stencils = require("cuda.numerics.stencils")
local volumes = require("cuda.numerics.volumes")

local MODES = check.names("same valid full")
local MOST_WEIGHTS = 1 << 30

---@param buffer cuda.Buffer
---@param options table
---@return string mode
---@return string edge
local function read_mode(buffer, options)
  if options.mode == nil and buffer.ndim == 1 then
    check.fail('a 1-D buffer must name its mode, since NumPy and SciPy differ: "same", "valid" or "full"')
  end
  local mode = check.choice(options.mode == nil and "same" or options.mode, "mode", MODES)
  if mode ~= "same" and (options.edge ~= nil or options.value ~= nil) then
    check.fail('edge and value go with mode = "same"')
  end
  return mode, mode == "same" and edges.read(options, "symmetric") or "constant"
end

---A table's numbers are weak, as Lua's numbers are.
---@param work cuda.Workspace
---@param buffer cuda.Buffer
---@param given any
---@return cuda.Buffer weights
---@return string dtype of the result
local function read_weights(work, buffer, given)
  local weights = check.type(given, "the weights", "buffer", "table")
  local name
  if type(given) == "table" then
    local is_complex = dtype.is_complex((select(2, core.measure_table(given))))
    name = api.promote(buffer, is_complex and core.complex(0, 1) or 0.5)
    weights = work:operand(given, "the weights", dtype.scalar(name).works_in)
  else
    name = api.promote(buffer, work:admit(given, "the weights"), 0.5)
  end
  if dtype.lanes(weights.dtype) > 1 then
    check.fail("the weights serve every lane, and cannot be vectors")
  elseif weights.ndim > math.min(buffer.ndim, volumes.MOST_AXES) or weights.size == 0 then
    local rule = "have 1 to 3 axes, no more than the data, and are not empty"
    check.fail("the weights %s; their shape is %s, and the data's %s", rule, weights.shape, buffer.shape)
  elseif weights.size > MOST_WEIGHTS then
    check.fail("there are %d weights, and the limit is 2^30", weights.size)
  end
  return weights, name
end

---With "valid", either of the two lies wholly within the other.
---@param mode string
---@param shape integer[]
---@param sizes integer[] of the weights
---@param flips boolean
---@return integer[] shape of the result
---@return integer[] before for each axis of the weights
local function measure(mode, shape, sizes, flips)
  local result, before, is_longer, is_shorter = { table.unpack(shape) }, {}, false, false
  for i, size in ipairs(sizes) do
    local axis = #shape - #sizes + i
    local extent = shape[axis]
    if mode == "same" then
      before[i] = flips and (size - 1) // 2 or size // 2
    elseif extent == 0 then
      check.fail('axis %d of the data is empty, which only mode = "same" allows', axis)
    elseif mode == "full" then
      result[axis], before[i] = extent + size - 1, size - 1
    else
      result[axis], before[i] = math.abs(extent - size) + 1, math.max(size - extent, 0)
      is_longer, is_shorter = is_longer or size > extent, is_shorter or size < extent
    end
  end
  if is_longer and is_shorter then
    check.fail('with mode = "valid" one of the shapes %s and %s must fit within the other', shape, sizes)
  end
  return result, before
end

---The weights as the kernels' sums take them.
---@param work cuda.Workspace
---@param weights cuda.Buffer
---@param name string
---@param flips boolean
---@return cuda.Buffer
local function prepared(work, weights, name, flips)
  if flips then
    for axis = 1, weights.ndim do
      weights = weights:flip(axis)
    end
  elseif dtype.is_complex(weights.dtype) then
    weights = work:keep(weights:conj())
  end
  return work:packed(weights, name)
end

---@param work cuda.Workspace
---@param stencil cuda.Stencil
---@param out cuda.Buffer
---@param weights cuda.Buffer
local function run(work, stencil, out, weights)
  if spectral.is_quicker(stencil, work.device.kind) then
    spectral.run(work, stencil, out, weights)
    stencil.only_replaces_nan = true
  end
  if stencil.window[1] == 1 and stencil.window[2] == 1 then
    stencils.run_separable(work, stencil, stencils.SUM, out, weights)
  else
    stencils.run_dense(work, stencil, stencils.SUM, out, weights)
  end
end

for method, flips in pairs({ correlate = false, convolve = true }) do
  registry.define("buffer." .. method, {
    required = 1,
    options = "edge value mode",
    kernels = { stencils.KERNELS, spectral.KERNELS },
    run = function(work, x, given, options)
      local mode, edge = read_mode(x, options)
      local weights, name = read_weights(work, x, given)
      local held, shape, before = dtype.scalar(name).works_in, measure(mode, x.shape, weights.shape, flips)
      local constant = volumes.constant(work, options, dtype.join(held, dtype.lanes(name)), held)
      local is_transposed = stencils.goes_down_few_columns(x, volumes.three(weights.shape, 1))
      if is_transposed then
        x, weights = x:transpose(-1, -2), weights:transpose(-1, -2)
        shape, before = measure(mode, x.shape, weights.shape, flips)
      end
      local out = work:result(shape, name)
      if out.size > 0 then
        local source = volumes.of(work, stencils.with_one_batch_axis(x, weights.ndim))
        local stencil = stencils.centred(source, volumes.three(weights.shape, 1), held, edge, constant)
        stencil.before = volumes.three(before, 0)
        stencil.results = table.move(shape, #shape - #before + 1, #shape, 4 - #before, { table.unpack(source.extents) })
        run(work, stencil, out, prepared(work, weights, held, flips))
      end
      return is_transposed and stencils.transposed_back(work, out) or out
    end,
  })
end
