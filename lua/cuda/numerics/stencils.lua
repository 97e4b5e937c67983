-- Cuts a filter's work into the tiles of kernels/runtime/stencil.h, and launches those of filter.h.
local axes = require("cuda.memory.axes")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local templates = require("cuda.kernels.templates")
local types = require("cuda.arrays.types")
local volumes = require("cuda.numerics.volumes")

---One pass of a filter. Its lists are of depth, height and width.
---@class cuda.Stencil
---@field source cuda.Volumes
---@field edge string
---@field constant cuda.Buffer|userdata
---@field window integer[]
---@field before integer[]
---@field results integer[] extents
---@field held string the scalar of the tiles
---@field only_replaces_nan? boolean

---@class cuda.Tiling
---@field rows integer of results
---@field piece integer[] of the window
---@field bytes integer of shared memory

local KERNELS = templates.declare("filter.h", { filter_untiled = {}, filter_dense = {}, filter_separable = {} })

local stencils = { KERNELS = KERNELS, SUM = "WeightedSum<%s>", GENERAL_FORM = "Form<0, 0>" }

local COLUMNS, THREADS, RUN = 96, 192, 8
local SHARED_BYTES = 48 << 10 -- which every GPU gives a block
local USUAL_ROWS, LONGEST_SMALL, LONGEST_ROW_PIECE = 32, 41, 128
local DENSE_COLUMN_BYTES = 128 -- in a tile of filter_dense
local FEW_COLUMNS, MANY_ROWS = 16, 256
local FEW_IN_A_TILE, MANY_TILES, MOST_UNROLLED_TAPS = 512, 128, 128

---@param is_greatest boolean
---@return string filter a class of filter.h, with %s for its type
function stencils.outermost(is_greatest)
  return ("Outermost<%%s, %s>"):format(is_greatest)
end

---@param filter string
---@param held string
---@param from string a scalar
---@param to string
---@param form string
---@return string ... the arguments of a template
local function arguments_of(filter, held, from, to, form)
  return dtype.scalar(from).format, dtype.scalar(to).format, filter:format(types.ctype(held)), form
end

-- Bytes and halves are so narrow that converting them would take most of the time. The smallest windows gain the most
-- from being compiled in.
templates.ready_made(KERNELS, function(add, in_loops)
  local function add_filter(filter, held, from, ...)
    for _, template in ipairs({ ... }) do
      add(template, arguments_of(filter, held, from, from, stencils.GENERAL_FORM))
    end
  end
  for _, filter in ipairs({ stencils.SUM, stencils.outermost(false), stencils.outermost(true) }) do
    local is_sum = filter == stencils.SUM
    for _, held in ipairs(is_sum and dtype.INEXACT or dtype.HELD_REALS) do
      add_filter(filter, held, held, KERNELS.filter_untiled, KERNELS.filter_dense, KERNELS.filter_separable)
    end
    add_filter(filter, is_sum and "f32" or "i32", "u8", KERNELS.filter_separable)
    add_filter(filter, "f32", "f16", KERNELS.filter_separable)
  end
  for _, from in ipairs({ "i32", "i64" }) do
    add_filter(stencils.SUM, "f64", from, KERNELS.filter_separable)
  end
  for _, from in ipairs(in_loops and {} or { "u8", "f16", "f32", "f64" }) do
    local to = types.real(from)
    local held = dtype.held(to)
    for _, side in ipairs({ 3, 5 }) do
      local form = ("Form<1, %d, 1, %d, %d>"):format(DENSE_COLUMN_BYTES // dtype.size(held), side, side)
      add(KERNELS.filter_dense, arguments_of(stencils.SUM, held, from, to, form))
    end
  end
end)

---A pass whose results have the source's extents, and whose window is centred as SciPy centres it.
---@param source cuda.Volumes
---@param window integer[]
---@param held string
---@param edge string
---@param constant? cuda.Buffer|userdata
---@return cuda.Stencil
function stencils.centred(source, window, held, edge, constant)
  local before = { window[1] // 2, window[2] // 2, window[3] // 2 }
  return {
    source = source,
    window = window,
    before = before,
    results = source.extents,
    held = held,
    edge = edge,
    constant = constant,
  }
end

---@param stencil cuda.Stencil
---@param rows integer
---@param piece integer[]
---@param more_columns? integer beside the tile
---@return cuda.Tiling
function stencils.tiling(stencil, rows, piece, more_columns)
  local pitch = COLUMNS + (piece[3] - 1) * stencil.source.lanes | 1
  local elements = piece[1] * (rows + piece[2] - 1) * (pitch + (more_columns or 0))
  return { rows = rows, piece = piece, bytes = elements * dtype.size(stencil.held) }
end

---@param tiling cuda.Tiling
---@return boolean
function stencils.fits(tiling)
  return tiling.bytes <= SHARED_BYTES
end

---@param stencil cuda.Stencil
---@param rows integer of a tile
---@return boolean whether a tile's rows are pieces of one long row
local function folds(stencil, rows)
  local results = stencil.results
  return stencil.window[2] == 1 and results[2] < 4 * rows and results[3] * stencil.source.lanes > COLUMNS * results[2]
end

---Whether there would be many tiles, each of them mostly empty, and the kernel without tiles can do the work.
---@param stencil cuda.Stencil
---@return boolean
function stencils.wastes_tiles(stencil)
  local source, results = stencil.source, stencil.results
  local used = math.min(results[2], USUAL_ROWS) * math.min(results[3] * source.lanes, COLUMNS)
  local all = source.count * axes.size(results) * source.lanes
  if used > FEW_IN_A_TILE or all < used * MANY_TILES or folds(stencil, USUAL_ROWS) or stencil.only_replaces_nan then
    return false
  end
  return all < 1 << 32 and math.max(table.unpack(stencil.window)) <= LONGEST_SMALL
end

---@param stencil cuda.Stencil
---@param tiling cuda.Tiling
---@return string packed
---@return cuda.LaunchConfig
function stencils.pack(stencil, tiling)
  local source, results, before, window, piece =
    stencil.source, stencil.results, stencil.before, stencil.window, tiling.piece
  local columns, is_folded = results[3] * source.lanes, folds(stencil, tiling.rows)
  local across = (columns - 1) // (is_folded and COLUMNS * tiling.rows or COLUMNS) + 1
  local down = is_folded and results[2] or (results[2] - 1) // tiling.rows + 1
  local packed = volumes.pack(source, stencil.edge)
    .. ("jjjjjj"):pack(results[1], results[2], results[3], before[1], before[2], before[3])
    .. ("iiiiii"):pack(window[1], window[2], window[3], piece[1], piece[2], piece[3])
    .. ("iiII"):pack(tiling.rows, is_folded and 1 or 0, across & 0xffffffff, down & 0xffffffff)
  return packed, { grid = source.count * results[1] * down * across, block = THREADS, shared = tiling.bytes }
end

---For kernels that have no tiles.
---@param stencil cuda.Stencil
---@return string packed
function stencils.describe(stencil)
  return (stencils.pack(stencil, stencils.tiling(stencil, RUN, stencil.window)))
end

---@param stencil cuda.Stencil
---@param tiling cuda.Tiling
---@param is_small boolean whether to compile the window's sizes in
---@return string
function stencils.form(stencil, tiling, is_small)
  local sizes = is_small and ", " .. table.concat(stencil.window, ", ") or ""
  return ("Form<%d, %d%s>"):format(stencil.source.lanes, tiling.rows, sizes)
end

---@param work cuda.Workspace
---@param template cuda.Template
---@param stencil cuda.Stencil
---@param tiling cuda.Tiling
---@param filter string a class of filter.h, with %s for its type
---@param result cuda.Buffer
---@param ... cuda.Buffer|userdata weights
local function launch(work, template, stencil, tiling, filter, result, ...)
  local window, held, weights = stencil.window, stencil.held, { ... }
  local function run(kernel, out, pass)
    local source, packed, config = pass.source, stencils.pack(pass, tiling)
    if template == KERNELS.filter_untiled then
      work:launch(kernel, out.size * source.lanes, out, source.buffer, pass.constant, packed, weights[1])
    else
      local only_replaces_nan = pass.only_replaces_nan or false
      work:launch(kernel, config, out, source.buffer, pass.constant, packed, only_replaces_nan, table.unpack(weights))
    end
  end
  local is_whole = tiling.piece[2] == window[2] and tiling.piece[3] == window[3]
  -- The host's compiler gains too little from the sizes to be worth its time.
  local is_small = work.device.kind == "gpu" and is_whole and math.max(table.unpack(window)) <= LONGEST_SMALL
  local from, to = stencil.source.scalar.name, dtype.scalar(result.dtype).name
  local form = stencils.form(stencil, tiling, is_small)
  local kernel = template(arguments_of(filter, held, from, to, form))
  local taps = template == KERNELS.filter_separable and window[2] + window[3] or axes.size(window)
  if work:has(result.size * dtype.lanes(result.dtype) * (16 + taps // 4), kernel) then
    return run(kernel, result, stencil)
  end
  kernel = template(arguments_of(filter, held, from, to, stencils.GENERAL_FORM))
  if work:has_ready_made(kernel) then
    return run(kernel, result, stencil)
  end
  kernel = template(arguments_of(filter, held, held, held, form))
  if not work:has_ready_made(kernel) then
    kernel = template(arguments_of(filter, held, held, held, stencils.GENERAL_FORM))
  end
  volumes.run_converted(work, held, result, stencil.source.buffer, function(out, source)
    run(kernel, out, setmetatable({ source = volumes.of(work, source) }, { __index = stencil }))
  end, stencil.only_replaces_nan)
end

---@param work cuda.Workspace
---@param stencil cuda.Stencil
---@param filter string
---@param out cuda.Buffer
---@param weights? cuda.Buffer
local function run_untiled(work, stencil, filter, out, weights)
  local tiling = stencils.tiling(stencil, RUN, stencil.window)
  launch(work, KERNELS.filter_untiled, stencil, tiling, filter, out, weights or core.null)
end

---@param work cuda.Workspace
---@param stencil cuda.Stencil
---@param filter string
---@param out cuda.Buffer
---@param weights? cuda.Buffer of the window's shape
function stencils.run_dense(work, stencil, filter, out, weights)
  if stencils.wastes_tiles(stencil) and axes.size(stencil.window) <= MOST_UNROLLED_TAPS then
    return run_untiled(work, stencil, filter, out, weights)
  end
  local rows, height, width =
    DENSE_COLUMN_BYTES // dtype.size(stencil.held), math.min(stencil.window[2], 128), math.min(stencil.window[3], 128)
  while not stencils.fits(stencils.tiling(stencil, rows, { 1, height, width })) do
    if height > width then
      height = (height + 1) // 2
    else
      width = (width + 1) // 2
    end
  end
  local tiling = stencils.tiling(stencil, rows, { 1, height, width })
  launch(work, KERNELS.filter_dense, stencil, tiling, filter, out, weights or core.null)
end

---@param stencil cuda.Stencil whose window has no depth
---@return cuda.Tiling? tiling nil if a tile would be mostly border. A window of one row always has one
function stencils.separable_tiling(stencil)
  local height, width = stencil.window[2], math.min(stencil.window[3], LONGEST_ROW_PIECE // stencil.source.lanes)
  for rows = USUAL_ROWS, RUN, -RUN do
    local tiling = stencils.tiling(stencil, rows, { 1, height, width }, COLUMNS + 1)
    if stencils.fits(tiling) and 2 * rows >= height then
      return tiling
    end
  end
end

---@param work cuda.Workspace
---@param stencil cuda.Stencil that has a separable tiling
---@param filter string
---@param out cuda.Buffer
---@param across? cuda.Buffer weights
---@param down? cuda.Buffer
function stencils.run_separable(work, stencil, filter, out, across, down)
  if stencil.window[2] == 1 and stencils.wastes_tiles(stencil) then
    return run_untiled(work, stencil, filter, out, across)
  end
  local tiling = assert(stencils.separable_tiling(stencil))
  launch(work, KERNELS.filter_separable, stencil, tiling, filter, out, across or core.null, down or core.null)
end

---@param window integer[]
---@return integer count of the last axes that it spans
function stencils.dimensions(window)
  if window[1] > 1 then
    return 3
  end
  return window[2] > 1 and 2 or 1
end

---A view in which all the axes before the window's are one, if they merge. Its tiles are then full.
---@param buffer cuda.Buffer
---@param count integer of the window's axes
---@return cuda.Buffer
function stencils.with_one_batch_axis(buffer, count)
  if buffer.ndim <= count + 1 or not buffer.contiguous then
    return buffer
  end
  return axes.stacked(buffer, count)
end

---Whether a window goes down a few long columns, which would leave tiles mostly empty. It pays to transpose those.
---@param buffer cuda.Buffer
---@param window integer[]
---@return boolean
function stencils.goes_down_few_columns(buffer, window)
  if window[2] == 1 or window[3] > 1 then
    return false
  end
  local rows, columns = table.unpack(buffer.shape, buffer.ndim - 1)
  return rows >= MANY_ROWS and columns * dtype.lanes(buffer.dtype) <= FEW_COLUMNS
end

---@param work cuda.Workspace which frees it
---@param result cuda.Buffer of a transposed buffer
---@return cuda.Buffer
function stencils.transposed_back(work, result)
  return work:keep(result):transpose(-1, -2):clone()
end

return stencils
