-- Correlation by Fourier transforms: the launcher of kernels/runtime/spectral.h.
local axes = require("cuda.memory.axes")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local stencils = require("cuda.numerics.stencils")
local templates = require("cuda.kernels.templates")
local transforms = require("cuda.numerics.transforms")
local types = require("cuda.arrays.types")
local volumes = require("cuda.numerics.volumes")

---Its lists are of depth, height and width.
---@class cuda.Blocks
---@field dimensions integer of the transforms
---@field counts integer[]
---@field strides integer[]
---@field extents integer[]

local KERNELS = templates.declare("spectral.h", {
  fill_blocks = {},
  mark_elements = {},
  spread_marks = {},
  find_large_weights = {},
  crop_blocks = {},
  recompute_inexact = {},
})

local spectral = { KERNELS = KERNELS }

local PIECE = 1024
local INEXACT_WORDS = 1024 -- of the struct InexactResults
local SPREAD = 8 -- how many times as wide the marks become in one launch
-- By dimensions: the least side of a block, and the windows that it should hold. Small transforms are the quickest.
local SHORTEST_SIDES, WINDOWS_IN_A_SIDE = { 4096, 256, 64 }, { 4, 6, 4 }
-- What an element costs by transforms of each number of dimensions, and what a call costs besides, in multiplications.
local ELEMENT_COSTS = { gpu = { 200, 420, 420 }, cpu = { 150, 400, 600 } }
local CALL_COSTS = { gpu = 3 << 30, cpu = 1 << 20 }
-- The direct way takes as long for fewer results than these, which fill the device or a tile.
local FEWEST_RESULTS = { gpu = 1 << 21, cpu = 1 << 11 }

templates.ready_made(KERNELS, function(add)
  add(KERNELS.spread_marks, SPREAD)
  for _, held in ipairs(dtype.INEXACT) do
    local format, ctype = dtype.scalar(held).format, types.ctype(held)
    add(KERNELS.fill_blocks, format, ctype)
    add(KERNELS.mark_elements, ctype)
    add(KERNELS.find_large_weights, ctype)
    add(KERNELS.crop_blocks, format, ctype)
    add(KERNELS.recompute_inexact, format, format, ctype)
  end
end)

local write_product = transforms.writer("correlate", "complex same number", "$1 * (conj($2) * $3)")

---@param least integer
---@return integer length a multiple of 4 with no prime factor over 7, and few but 2
local function quick_length(least)
  local best = math.maxinteger
  for _, odd in ipairs({ 1, 3, 5, 7, 9, 15, 25, 27, 35, 45, 75, 81, 125, 135 }) do
    local length = 4 * odd
    while length < least do
      length = 2 * length
    end
    best = math.min(best, length)
  end
  return best
end

---@param stencil cuda.Stencil
---@return cuda.Blocks
local function blocks_of(stencil)
  local window = stencil.window
  local blocks = { dimensions = stencils.dimensions(window), counts = {}, strides = {}, extents = {} }
  for axis, results in ipairs(stencil.results) do
    local extent = 1
    if axis > 3 - blocks.dimensions then
      local side, whole = SHORTEST_SIDES[blocks.dimensions], quick_length(results + window[axis] - 1)
      while side < WINDOWS_IN_A_SIDE[blocks.dimensions] * window[axis] do
        side = 2 * side
      end
      extent = 3 * side < whole and side or whole
    end
    blocks.extents[axis], blocks.strides[axis] = extent, extent - window[axis] + 1
    blocks.counts[axis] = (results - 1) // blocks.strides[axis] + 1
  end
  return blocks
end

---@param stencil cuda.Stencil
---@param kind string of device
---@return boolean
function spectral.is_quicker(stencil, kind)
  local planes, taps = 1.0 * stencil.source.count * stencil.source.lanes, axes.size(stencil.window)
  if taps < ELEMENT_COSTS[kind][1] then
    return false
  end
  local blocks = blocks_of(stencil)
  local elements = (planes * axes.size(blocks.counts) + 0.5) * axes.size(blocks.extents) -- the weights go only one way
  local directly = math.max(planes * axes.size(stencil.results), FEWEST_RESULTS[kind]) * taps
  return elements * ELEMENT_COSTS[kind][blocks.dimensions] + CALL_COSTS[kind] < directly
end

---@param work cuda.Workspace
---@param kernel cuda.Instance
---@param stencil cuda.Stencil
---@param blocks cuda.Blocks
---@param ... cuda.Buffer|userdata the kernel's first arguments
local function launch(work, kernel, stencil, blocks, ...)
  local source, extents, packed = stencil.source, blocks.extents, ""
  for _, list in ipairs({ blocks.counts, blocks.strides, extents }) do
    packed = packed .. ("jjj"):pack(table.unpack(list))
  end
  local rows = source.count * source.lanes * axes.size(blocks.counts) * extents[1] * extents[2]
  local arguments = { ... }
  table.move({ packed, stencils.describe(stencil) }, 1, 2, #arguments + 1, arguments)
  work:launch(kernel, 32 * rows * ((extents[3] - 1) // PIECE + 1), table.unpack(arguments))
end

---@param work cuda.Workspace
---@param stencil cuda.Stencil
---@param blocks cuda.Blocks
---@return cuda.Buffer spectrum
---@return cuda.Buffer filled the blocks
local function spectrum_of(work, stencil, blocks)
  local source = stencil.source
  local shape = { source.count * source.lanes * axes.size(blocks.counts), table.unpack(blocks.extents) }
  local filled = work:temporary(shape, stencil.held)
  local kernel = KERNELS.fill_blocks(source.scalar.format, types.ctype(stencil.held))
  launch(work, kernel, stencil, blocks, filled, source.buffer, stencil.constant)
  shape[4] = dtype.is_complex(stencil.held) and shape[4] or shape[4] // 2 + 1
  return transforms.run(work:temporary(shape, types.complex(stencil.held)), filled, blocks.dimensions, false), filled
end

---Marks each element of the blocks whose window holds a large value, or any but 0.
---@param work cuda.Workspace
---@param stencil cuda.Stencil
---@param filled cuda.Buffer
---@return cuda.Buffer
local function mark_windows(work, stencil, filled)
  local norms = work:keep(filled:norm({ 2, 3, 4 }, { dtype = "f64" }))
  local words = ((filled.size - 1) // PIECE + 1) * PIECE // 32
  local marks, spread = work:temporary(words, "u64"), work:temporary(words, "u64")
  local kernel = KERNELS.mark_elements(types.ctype(stencil.held))
  work:launch(kernel, words, marks, filled, norms, #filled, filled.size // #filled)
  for axis, window in ipairs(stencil.window) do
    local stride, covered = axes.size(filled.shape, axis + 2), 1
    while covered < window do
      local farthest = math.min((SPREAD - 1) * covered, window - covered)
      kernel = KERNELS.spread_marks(SPREAD)
      work:launch(kernel, words, spread, marks, words, covered * stride, farthest * stride)
      marks, spread, covered = spread, marks, covered + farthest
    end
  end
  return marks
end

---@param work cuda.Workspace
---@param stencil cuda.Stencil
---@param weights cuda.Buffer packed
---@return cuda.Buffer
local function reach_of_large_weights(work, stencil, weights)
  local reach, norm = work:zeros(6, "i32"), work:keep(weights:norm({ keepdims = true, dtype = "f64" }))
  local kernel = KERNELS.find_large_weights(types.ctype(stencil.held))
  work:launch(kernel, weights.size, reach, weights, norm, stencils.describe(stencil))
  return reach
end

---@param work cuda.Workspace
---@param stencil cuda.Stencil
---@param out cuda.Buffer
---@param weights cuda.Buffer packed, and of the window's shape
local function correlate(work, stencil, out, weights)
  local blocks = blocks_of(stencil)
  local one_block =
    { dimensions = blocks.dimensions, counts = { 1, 1, 1 }, strides = blocks.strides, extents = blocks.extents }
  local conjugate = volumes.of(work, dtype.is_complex(weights.dtype) and work:keep(weights:conj()) or weights)
  local of_weights = stencils.centred(conjugate, { 1, 1, 1 }, stencil.held, "constant", core.null)
  local response = spectrum_of(work, of_weights, one_block)
  local spectrum, filled = spectrum_of(work, stencil, blocks)
  local marks = mark_windows(work, stencil, filled)
  local reach = stencil.edge == "constant" and reach_of_large_weights(work, stencil, weights) or core.null
  write_product(nil, spectrum, spectrum, response, 1 / axes.size(blocks.extents))
  transforms.run(filled, spectrum, blocks.dimensions, true)
  local source, inexact = stencil.source, work:zeros(INEXACT_WORDS, "i64")
  local format, ctype = dtype.scalar(out.dtype).format, types.ctype(stencil.held)
  launch(work, KERNELS.crop_blocks(format, ctype), stencil, blocks, out, inexact, filled, marks, reach)
  local kernel = KERNELS.recompute_inexact(source.scalar.format, format, ctype)
  local packed = stencils.describe(stencil)
  work:launch(kernel, 32 * INEXACT_WORDS, out, inexact, source.buffer, stencil.constant, weights, packed)
end

---May leave NaN where a result must be made directly, as kernels/runtime/spectral.h explains.
---@param work cuda.Workspace
---@param stencil cuda.Stencil
---@param out cuda.Buffer
---@param weights cuda.Buffer packed, and of the window's shape
function spectral.run(work, stencil, out, weights)
  local from, to, ctype = stencil.source.scalar.format, dtype.scalar(out.dtype).format, types.ctype(stencil.held)
  local fill, crop = KERNELS.fill_blocks(from, ctype), KERNELS.crop_blocks(to, ctype)
  if work:has(4 * out.nbytes, fill, crop, KERNELS.recompute_inexact(from, to, ctype)) then
    return correlate(work, stencil, out, weights)
  end
  volumes.run_converted(work, stencil.held, out, stencil.source.buffer, function(wide, source)
    correlate(work, setmetatable({ source = volumes.of(work, source) }, { __index = stencil }), wide, weights)
  end)
end

return spectral
