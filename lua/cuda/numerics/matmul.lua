-- Matrix products: by a library for floats, by kernels/runtime/matmul.h for integers and many tiny matrices, and
-- as a reduction where that is quicker than either.
local api = require("cuda.support.api")
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local libraries = require("cuda.numerics.libraries")
local products = require("cuda.numerics.products")
local registry = require("cuda.arrays.registry")
local takes = require("cuda.arrays.takes")
local templates = require("cuda.kernels.templates")
local text = require("cuda.support.text")
local types = require("cuda.arrays.types")

local KERNELS = templates.declare("matmul.h", { multiply_tiny = {}, multiply_integers = {} })
local LONGEST = libraries.LONGEST
local TILE, FEWEST_TILES = 64, 16
-- A reduction costs the host less than a library's call, and a library is slow at many tiny matrices.
local SMALL_PRODUCT, TINY_SIDE = 1 << 16, 8
local UNROLLED_DTYPES = check.names("f32 f64 c64 c128")

templates.ready_made(KERNELS, function(add)
  add(KERNELS.multiply_integers, templates.SIZES, false)
  add(KERNELS.multiply_integers, 1, true)
  for name in pairs(UNROLLED_DTYPES) do
    add(KERNELS.multiply_tiny, types.ctype(name), 0, 0, 0, 1)
  end
end)

---The sizes of a product of m by k and k by n.
---@class cuda.Product
---@field m integer
---@field k integer
---@field n integer
---@field count integer of matrices
---@field shape integer[] of the result, with both axes of its matrices
---@field dtype string of the result
---@field factors string the dtype that both have, after promotion

---@param a cuda.Buffer
---@param b cuda.Buffer both of two axes or more
---@return cuda.Product?
local function measure(a, b)
  local left, right = a.shape, b.shape
  local k, m, n = table.remove(left), table.remove(left), table.remove(right)
  if table.remove(right) ~= k then
    return nil
  end
  local shape = #right == 0 and left or axes.joint({ left, right })
  local count = axes.size(shape)
  shape[#shape + 1] = m
  shape[#shape + 1] = n
  local name = a.dtype == b.dtype and a.dtype or api.promote(a, b)
  return { m = m, k = k, n = n, count = count, shape = shape, dtype = name, factors = name }
end

---@param product cuda.Product
---@return boolean
local function suits_reduction(product)
  local m, k, n = product.m, product.k, product.n
  local each = 1.0 * m * k * n
  if each <= TINY_SIDE ^ 3 or each * product.count <= SMALL_PRODUCT or m * n == 1 or math.max(m, k, n) > LONGEST then
    return true
  end
  local is_thin = math.min(m, n) < TILE // 8 or product.count * m * n < FEWEST_TILES * TILE * TILE
  return is_thin and dtype.is_whole(product.dtype)
end

---Whether there are many tiny matrices, and packing the factors would repeat none.
---@param product cuda.Product
---@param a cuda.Buffer
---@param b cuda.Buffer
---@return boolean
local function suits_unrolling(product, a, b)
  local m, k, n, count = product.m, product.k, product.n, product.count
  if
    math.max(m, k, n) > TINY_SIDE
    or 1.0 * count * m * k * n <= SMALL_PRODUCT
    or not UNROLLED_DTYPES[product.dtype]
  then
    return false
  end
  return (a.size == m * k or a.size == count * m * k) and (b.size == k * n or b.size == count * k * n)
end

---Whether a library can reach the matrices where they lie: their rows or their columns are dense, and apart.
---@param buffer cuda.Buffer
---@return boolean
local function suits_library(buffer)
  if buffer.contiguous then
    return true
  end
  local size, shape, strides = dtype.size(buffer.dtype), buffer.shape, buffer.strides
  for axis, stride in ipairs(strides) do
    if shape[axis] > 1 and (stride < 0 or stride % size ~= 0 or axis >= #shape - 1 and stride // size > LONGEST) then
      return false
    end
  end
  local function is_dense(inner, outer)
    return (shape[inner] == 1 or strides[inner] == size)
      and (shape[outer] == 1 or strides[outer] >= shape[inner] * size)
  end
  return is_dense(#shape, #shape - 1) or is_dense(#shape - 1, #shape)
end

---@param work cuda.Workspace
---@param buffer cuda.Buffer
---@param name string
---@return cuda.Buffer
local function for_library(work, buffer, name)
  if buffer.dtype == name and suits_library(buffer) then
    return buffer:readonly()
  end
  return work:keep(buffer:astype(name)):readonly()
end

---@param work cuda.Workspace
---@param product cuda.Product
---@param a cuda.Buffer
---@param b cuda.Buffer
---@param out? cuda.Buffer
---@param tf32 boolean
---@return cuda.Buffer
local function by_library(work, product, a, b, out, tf32)
  libraries.open(work.device, "products")
  local name = product.dtype
  if work.device.kind == "cpu" or dtype.is_float8(name) then
    name = dtype.scalar(name).works_in
  end
  -- A GPU's tensor cores take halves, and add up in f32.
  local factors = dtype.is_float8(product.factors) and "f16" or product.factors
  if work.device.kind == "cpu" or name ~= "f32" or dtype.size(factors) ~= 2 or not dtype.is_float(factors) then
    factors = name
  end
  local left, right = for_library(work, a, factors), for_library(work, b, factors)
  local is_direct = out and out.dtype == name and suits_library(out)
  if not is_direct or core.may_overlap(out, left) or core.may_overlap(out, right) then
    out = work:result(product.shape, name)
  end
  core.run_routine(work.device, "matmul", out, left, right, tf32 and 1 or 0)
  ---@cast out cuda.Buffer
  return name == product.dtype and out or work:keep(out):astype(product.dtype)
end

---@param work cuda.Workspace
---@param rows cuda.Buffer
---@param multiple integer of the rows' count
---@return cuda.Buffer padded with zeros, which also make the rows a multiple of 16 long
local function pad_bytes(work, rows, multiple)
  local shape, last = rows.shape, rows.ndim
  shape[last - 1], shape[last] = shape[last - 1] + -shape[last - 1] % multiple, shape[last] + -shape[last] % 16
  if shape == rows.shape and rows.contiguous and core.address(rows) % 16 == 0 then
    return rows:readonly()
  end
  local padded = shape == rows.shape and work:temporary(shape, "i8") or work:zeros(shape, "i8")
  axes.part(axes.part(padded, last, 1, rows.shape[last]), last - 1, 1, rows.shape[last - 1]):copy(rows)
  return padded:readonly()
end

---The tensor cores take bytes only with both factors dense along the sum, and in aligned rows.
---@param work cuda.Workspace
---@param product cuda.Product
---@param a cuda.Buffer
---@param b cuda.Buffer
---@return cuda.Buffer
local function of_bytes(work, product, a, b)
  libraries.open(work.device, "products")
  local left, right = pad_bytes(work, a, 1), pad_bytes(work, b:transpose(-2, -1), 16):transpose(-2, -1)
  local last = #product.shape
  local out = work:result(axes.replace(product.shape, last, right.shape[right.ndim]), "i32")
  core.run_routine(work.device, "matmul", out, left, right, 0)
  return out.shape[last] == product.n and out or axes.part(work:keep(out), last, 1, product.n):clone()
end

---@param work cuda.Workspace
---@param product cuda.Product
---@param factor cuda.Buffer
---@return cuda.Buffer packed one matrix, or one for each of the product's
---@return integer step in elements, from one to the next
local function for_kernel(work, product, factor)
  local rows, columns = table.unpack(factor.shape, factor.ndim - 1)
  if factor.size == rows * columns then
    return work:packed(factor, product.dtype), 0
  end
  local shape = table.move({ rows, columns }, 1, 2, #product.shape - 1, { table.unpack(product.shape) })
  return work:packed(factor:broadcast(shape), product.dtype), rows * columns
end

---@param work cuda.Workspace
---@param product cuda.Product
---@param a cuda.Buffer
---@param b cuda.Buffer
---@return cuda.Buffer
local function by_unrolling(work, product, a, b)
  local left, left_step = for_kernel(work, product, a)
  local right, right_step = for_kernel(work, product, b)
  local out, run = work:result(product.shape, product.dtype), 16 // dtype.size(product.dtype)
  while product.n % run ~= 0 do
    run = run // 2
  end
  local kernel = KERNELS.multiply_tiny(types.ctype(product.dtype), product.m, product.k, product.n, run)
  if not work:has(product.k * out.nbytes, kernel) then
    kernel, run = KERNELS.multiply_tiny(types.ctype(product.dtype), 0, 0, 0, 1), 1
  end
  local m, k, n = product.m, product.k, product.n
  work:launch(kernel, out.size // run, out, left, right, product.count, left_step, right_step, m, k, n)
  return out
end

---@param work cuda.Workspace
---@param product cuda.Product
---@param a cuda.Buffer
---@param b cuda.Buffer
---@return cuda.Buffer
local function by_tiles(work, product, a, b)
  local m, k, n, count = product.m, product.k, product.n, product.count
  local left, left_step = for_kernel(work, product, a)
  local right, right_step = for_kernel(work, product, b)
  local out = work:result(product.shape, product.dtype)
  local config = { grid = count * ((m - 1) // TILE + 1) * ((n - 1) // TILE + 1), block = 256 }
  local kernel = KERNELS.multiply_integers(dtype.size(product.dtype), product.dtype == "bool")
  work:launch(kernel, config, out, left, right, count, m, k, n, left_step, right_step)
  return out
end

---@param work cuda.Workspace
---@param product cuda.Product
---@param a cuda.Buffer
---@param b cuda.Buffer
---@return cuda.Buffer
local function by_reduction(work, product, a, b)
  if product.dtype ~= product.factors then -- The other factor is then promoted as it is read.
    if a.size <= b.size then
      a = work:packed(a, product.dtype)
    else
      b = work:packed(b, product.dtype)
    end
  end
  return products.sum(-2, a:unsqueeze(-1), b.ndim == 2 and b or b:unsqueeze(-3))
end

---@param work cuda.Workspace
---@param out any
---@param shape integer[]
---@param name string
local function check_out(work, out, shape, name)
  core.check_writable(work:admit(out, "the destination"))
  if out.dtype ~= name then
    check.fail("the product is %s, and out is %s; give dtype, or convert the operands with :astype", name, out.dtype)
  elseif out.shape ~= text.list(shape) and (#shape > 0 or out.size ~= 1) then
    check.fail("the result has shape %s, and the destination has shape %s", text.list(shape), out.shape)
  end
end

---The result's shape without the axes that vectors were given.
---@param product cuda.Product
---@param a cuda.Buffer
---@param b cuda.Buffer
---@return integer[]
local function shape_of_result(product, a, b)
  local shape = { table.unpack(product.shape, 1, #product.shape - 2) }
  if a.ndim > 1 then
    shape[#shape + 1] = product.m
  end
  if b.ndim > 1 then
    shape[#shape + 1] = product.n
  end
  return shape
end

registry.define("buffer.matmul", {
  operands = { check.RECEIVER, "the second operand" },
  options = "out tf32 dtype",
  takes = takes.scalars,
  kernels = { KERNELS },
  run = function(work, left, right, options)
    local out, tf32 = options.out, check.flag(options.tf32, "tf32")
    local a, b = left.ndim == 1 and left:unsqueeze(1) or left, right.ndim == 1 and right:unsqueeze(2) or right
    local product = measure(a, b)
      or check.fail(
        "cannot multiply shapes %s and %s: the columns of the first must match the rows of the second",
        left.shape,
        right.shape
      )
    if options.dtype ~= nil then
      product.dtype = core.dtype(options.dtype).name
      if dtype.lanes(product.dtype) > 1 or not dtype.holds(product.dtype, product.factors) then
        check.fail(
          "a product of %s can give a dtype that holds all its values, and not %s",
          product.factors,
          product.dtype
        )
      end
    end
    local has_vector = left.ndim == 1 or right.ndim == 1
    local shape = has_vector and shape_of_result(product, left, right) or product.shape
    if out ~= nil then
      check_out(work, out, shape, product.dtype)
    elseif #shape == 0 then
      core.check_not_recording("read results into Lua (give the product an `out`)")
    end

    local target = out and has_vector and out:reshape(product.shape) or out
    local result
    if product.count * product.m * product.n == 0 or product.k == 0 then
      result = core.zeros(product.shape, product.dtype, { device = work.device })
    elseif suits_unrolling(product, a, b) then
      result = by_unrolling(work, product, a, b)
    elseif #product.shape < axes.LIMIT and suits_reduction(product) then
      result = by_reduction(work, product, a, b)
    elseif work.device.kind == "gpu" and product.dtype == "i32" and a.dtype == "i8" and b.dtype == "i8" then
      result = of_bytes(work, product, a, b)
    elseif dtype.is_whole(product.dtype) then
      result = by_tiles(work, product, a, b)
    else
      result = by_library(work, product, a, b, target, tf32)
    end

    if target then
      if not rawequal(result, target) then
        target:copy(work:keep(result))
      end
      return out
    elseif has_vector then
      return work:deliver(result, shape)
    end
    return result
  end,
})
