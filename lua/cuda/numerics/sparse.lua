-- Sparse matrices, in compressed sparse row form. cuSPARSE or kernels/runtime/sparse.h multiplies them.
local Positions = require("cuda.arrays.positions")
local Workspace = require("cuda.arrays.workspace")
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local core = require("cuda.core")
local counting = require("cuda.arrays.counting")
local distinct = require("cuda.arrays.distinct")
local dtype = require("cuda.memory.dtype")
local libraries = require("cuda.numerics.libraries")
local registry = require("cuda.arrays.registry")
local searching = require("cuda.arrays.searching")
local selections = require("cuda.arrays.selections")
local sorting = require("cuda.arrays.sorting")
local takes = require("cuda.arrays.takes")
local templates = require("cuda.kernels.templates")
local text = require("cuda.support.text")
local types = require("cuda.arrays.types")

---Indices count from 0, and a row's entries are in the order of their columns.
---@class cuda.Csr
---@field shape integer[]
---@field starts cuda.Buffer where each row's entries start, and then where the last one's end
---@field columns cuda.Buffer of the same dtype
---@field values cuda.Buffer

local KERNELS = templates.declare("sparse.h", { sparse_product = {} })
local BUILDING = { KERNELS, selections.KERNELS, sorting.SHORT, sorting.LONG, searching.KERNELS }
local TOTALS = { f32 = "f64", f64 = "f64", c64 = "c128", c128 = "c128", u64 = "u64" }
local WARP, WARPS, RESULTS_OF_WARP = 32, 8, 8

---@param name string a key of TOTALS
---@param index string
---@param results integer that a warp takes
---@return any ... the template arguments
local function arguments_for(name, index, results)
  return types.ctype(name), types.ctype(TOTALS[name]), types.ctype(index), results
end

templates.ready_made(KERNELS, function(add, in_loops)
  for _, name in ipairs(in_loops and text.sorted_keys(TOTALS) or { "u64" }) do
    add(KERNELS.sparse_product, arguments_for(name, "i32", 1))
    add(KERNELS.sparse_product, arguments_for(name, "i32", RESULTS_OF_WARP))
  end
end)

---@type fun(object: any): cuda.Csr
local state_of = class.owns("sparse", function(state)
  state.starts:free()
  state.columns:free()
  state.values:free()
end)

local sparse = { state_of = state_of }

---Gives the product with a 2-D buffer, in the dtype `name`. Whole numbers wrap, so one unsigned kernel serves them all.
local multiply = Workspace.planned(function(work, starts, columns, values, dense, name)
  local held = dtype.is_whole(name) and "u64" or dtype.scalar(name).works_in
  local rows, width = #starts - 1, dense.shape[2]
  local out = work:result({ rows, width }, held)
  values, dense = work:packed(values, held), work:packed(dense, held)
  if out.size == 0 or #values == 0 then
    out:fill(0)
  elseif work.device.kind == "gpu" and held ~= "u64" then
    libraries.open(work.device, "sparse")
    local inputs = { starts:readonly(), columns:readonly(), values:readonly(), dense:readonly() }
    core.run_routine(work.device, "sparse_product", out, table.unpack(inputs))
  else
    local results = width == 1 and 1 or RESULTS_OF_WARP
    local config = { grid = (rows * ((width - 1) // results + 1) - 1) // WARPS + 1, block = WARPS * WARP }
    local kernel = KERNELS.sparse_product(arguments_for(held, starts.dtype, results))
    work:launch(kernel, config, out, starts, columns, values, dense, rows, width)
  end
  return held == name and out or work:keep(out):astype(name)
end)

---Adds up the runs of equal keys. That is a product with a matrix of ones, which has a row for each run.
---@param work cuda.Workspace
---@param is_first cuda.Buffer whether each value starts a run
---@param values cuda.Buffer
---@return cuda.Buffer
local function sum_runs(work, is_first, values)
  local index, place = counting.label_dtype(#values + 1), { device = work.device }
  local entries = work:keep(api.arange(0, #values - 1, index, place))
  local starts = work:keep(api.concat({ work:keep(entries[is_first]), work:operand(#values, "the count", index) }))
  local wide = dtype.is_whole(values.dtype) and values.dtype or api.promote(values.dtype, "f64")
  local ones = work:temporary(#values, wide):fill(1)
  return work:keep(multiply(starts, entries, ones, values:unsqueeze(2), wide)):reshape(-1):astype(values.dtype)
end

---@param work cuda.Workspace
---@param keys cuda.Buffer the flat index of each value, from 0, in any order
---@param values cuda.Buffer
---@param shape integer[]
---@return cuda.Sparse
local function build(work, keys, values, shape)
  local order = work:keep(sorting.along_last(work, keys, false, true))
  keys, values = work:keep(keys:take(order, { outside = "clamp" })), values:take(order, { outside = "clamp" })
  local is_first = distinct.changes(work, keys, true)
  if not is_first:all() then
    keys, values = work:keep(keys[is_first]), sum_runs(work, is_first, work:keep(values))
  end
  local index = counting.label_dtype(math.max(#keys, shape[1], shape[2]) + 1)
  local firsts = work:keep(work:range(0, shape[1]) * shape[2])
  return core.new_object("sparse", {
    shape = shape,
    starts = searching.search(work, work:result(shape[1] + 1, index), keys, firsts, 0, false),
    columns = work:keep(keys % shape[2]):astype(index),
    values = values,
  })
end

---The row of each entry, from 1.
---@param work cuda.Workspace
---@param starts cuda.Buffer as cuda.Csr has them
---@param count integer of the entries
---@return cuda.Buffer
function sparse.rows_of(work, starts, count)
  return searching.search(
    work,
    work:temporary(count, "i64"),
    work:packed(starts, "i64"),
    work:range(0, count - 1),
    0,
    true
  )
end

registry.define("cuda.sparse", {
  required = 4,
  kernels = BUILDING,
  run = function(work, rows, columns, given, given_shape)
    local shape = check.shape(given_shape)
    if #shape ~= 2 or (shape[1] + 1.0) * shape[2] >= 2 ^ 63 then
      check.fail("a sparse matrix has two axes, with a limit of 2^63 for their product, not shape %s", shape)
    end
    core.check_not_recording("make a result whose shape depends on the data")
    work:use_device_of(rows, columns, given)
    local places = {}
    for axis, positions in ipairs({ rows or false, columns or false }) do
      local place = axis == 1 and "the rows" or "the columns"
      check.type(positions, place, "buffer", "table")
      places[axis] = Positions.new(work, positions, { extent = shape[axis], origin = 1, place = place })
    end
    local values = work:operand(given, "the values", "f32")
    takes.scalars("sparse", values.dtype)
    local lengths = places[1].shape
    if #lengths > 1 or places[2].shape ~= lengths or values.shape ~= lengths and type(given) ~= "number" then
      local shapes = text.format("%s, %s and %s", lengths, places[2].shape, values.shape)
      check.fail("the rows, columns and values must be 1-D and equally long; their shapes are %s", shapes)
    end
    local keys = work:temporary(lengths, "i64")
    for axis, positions in ipairs(places) do
      selections.find_targets(work, keys, positions, axis == 1 and shape[2] or 1, axis == 2)
      positions:check()
    end
    return build(work, keys, values:broadcast(lengths), shape)
  end,
})

---@param work cuda.Workspace
---@param csr cuda.Csr
---@param row_step integer
---@param column_step integer
---@return cuda.Buffer keys a flat index for each entry, from 0
local function keys_of(work, csr, row_step, column_step)
  local rows = work:keep(sparse.rows_of(work:use(csr.values.device), csr.starts, #csr.values) - 1)
  return work:keep(work:keep(rows * row_step) + work:keep(work:packed(csr.columns, "i64") * column_step))
end

registry.define("sparse.transpose", {
  required = 1,
  kernels = BUILDING,
  run = function(work, matrix)
    local csr = state_of(matrix)
    core.check_not_recording("transpose a sparse matrix")
    return build(work, keys_of(work, csr, 1, csr.shape[1]), csr.values, text.list({ csr.shape[2], csr.shape[1] }))
  end,
})

registry.define("sparse.dense", {
  required = 1,
  kernels = { searching.KERNELS },
  run = function(work, matrix)
    local csr = state_of(matrix)
    local out = core.zeros(csr.shape, csr.values.dtype, { device = csr.values.device })
    out:reshape(-1):put(keys_of(work, csr, csr.shape[2], 1), csr.values, { origin = 0, outside = "fill" })
    return out
  end,
})

registry.define("sparse.matmul", {
  required = 2,
  kernels = { KERNELS },
  run = function(work, matrix, b)
    local csr = state_of(matrix)
    work:use(csr.values.device):admit(b, "the second operand")
    takes.scalars("matmul", b.dtype)
    if b.ndim > 2 or #b ~= csr.shape[2] then
      local advice = "the second is a vector or a matrix, with a row for each column of the first"
      check.fail("cannot multiply shapes %s and %s: %s", csr.shape, b.shape, advice)
    end
    local name = api.promote(csr.values, b)
    local product = multiply(csr.starts, csr.columns, csr.values, b.ndim == 1 and b:unsqueeze(2) or b, name)
    return b.ndim == 1 and work:deliver(product, { csr.shape[1] }) or product
  end,
})

class.compute("sparse", { "shape", "count", "dtype", "device" }, function(matrix, field)
  local csr = state_of(matrix)
  if field == "shape" then
    return check.shape(csr.shape)
  elseif field == "count" then
    return #csr.values
  end
  return csr.values[field]
end)

class.prints("sparse", function(matrix)
  return text.format("%s %s sparse matrix of %d entries on %s", matrix.dtype, matrix.shape, matrix.count, matrix.device)
end)

return sparse
