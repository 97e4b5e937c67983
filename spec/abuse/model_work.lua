-- The kinds of work in the model test. Each takes two parts of one shape, and gives what lua-cuda is to do and the
-- function from an element's old value, its source's, its position and all the sources to its new value; or nothing,
-- if it does not apply to these parts.
local cuda = require("cuda")

local random = math.random
local SOURCE = [[
  __global__ void step(int *y, const int *x, int columns, int2 y_strides, int2 x_strides) {
    int row = threadIdx.x / columns, column = threadIdx.x % columns;
    int &own = y[(row * y_strides.x + column * y_strides.y) / 4];
    own = ((own & 1023) + (x[(row * x_strides.x + column * x_strides.y) / 4] & 1023) + 1) % 1000;
  }
  __global__ void paint(cudaSurfaceObject_t surface, int x, int y, int value) {
    surf2Dwrite(value, surface, 4 * (x + threadIdx.x), y + threadIdx.y);
  }]]
local step, paint = cuda.device("cpu"):with(function()
  local module = cuda.compile(SOURCE)
  return module:kernel("step"), module:kernel("paint")
end)

local function is_computable(part, device)
  return cuda.type(part.view) == "buffer" and part.view.memory == "device" and part.view.device == device
end

local function are_plain(dst, src)
  local device = dst.view.device
  return is_computable(dst, device)
    and is_computable(src, device)
    and dst.view.dtype == "i32"
    and src.view.dtype == "i32"
end

local function source_value(_, x)
  return x
end

local function constant(value)
  return function()
    return value
  end
end

local work = {}

function work.copy(dst, src)
  return function()
    dst.view:copy(src.view)
  end, source_value
end

function work.clone(dst, src)
  return function()
    dst.view:copy(cuda.from(src.view, { device = dst.view.device, pitched = true }))
  end,
    source_value
end

function work.fill(dst)
  local value = random(0, 99)
  return function()
    dst.view:fill(value)
  end, constant(value)
end

function work.upload(dst)
  local columns, row = dst.view.shape[2], {}
  for k = 1, columns do
    row[k] = dst.view.dtype == "f32" and random(-2000, 2000) / 4 or random(0, 127)
  end
  return function()
    dst.view:copy(row)
  end, function(_, _, k)
    return row[(k - 1) % columns + 1]
  end
end

function work.kernel(dst, src)
  if are_plain(dst, src) and dst.slot ~= src.slot then
    local y, x = dst.view, src.view
    return function()
      step({ grid = 1, block = y.size }, y:unchecked(), x:unchecked(), y.shape[2], y.strides, x.strides)
    end, function(old, value)
      return ((old & 1023) + (value & 1023) + 1) % 1000
    end
  end
end

-- Flat operands, because each kind of layout would be another kernel to compile.
local function flattened(part)
  return part.view:clone():reshape(-1)
end

function work.operator(dst, src)
  if are_plain(dst, src) then
    return function()
      dst.view:copy((flattened(dst) ~ flattened(src)):reshape(dst.view.shape))
    end, function(old, value)
      return old ~ value
    end
  end
end

function work.reduce(dst, src)
  if are_plain(dst, src) then
    return function()
      dst.view:copy(flattened(src):max({ keepdims = true }))
    end, function(_, _, _, sources)
      return math.max(table.unpack(sources))
    end
  end
end

function work.sort(dst, src)
  if are_plain(dst, src) then
    local columns = dst.view.shape[2]
    return function()
      dst.view:copy(src.view:sort())
    end, function(_, _, k, sources)
      local before = k - 1 - (k - 1) % columns
      local row = { table.unpack(sources, before + 1, before + columns) }
      table.sort(row)
      return row[k - before]
    end
  end
end

-- Positions of rows, with repeats, and the number of columns.
local function random_rows(part)
  local rows, count, columns = {}, table.unpack(part.view.shape)
  for i = 1, count do
    rows[i] = random(count)
  end
  return rows, columns
end

-- A check would wait for the device, which hides faults of order.
local UNCHECKED = { outside = "clamp" }

function work.take(dst, src)
  if are_plain(dst, src) then
    local rows, columns = random_rows(dst)
    return function()
      dst.view:copy(src.view:take(rows, 1, UNCHECKED))
    end, function(_, _, k, sources)
      return sources[(rows[(k - 1) // columns + 1] - 1) * columns + (k - 1) % columns + 1]
    end
  end
end

function work.put(dst, src)
  if are_plain(dst, src) then
    local rows, columns = random_rows(dst)
    return function()
      dst.view:put(rows, src.view, 1, UNCHECKED)
    end, function(value, _, k, sources)
      for i, row in ipairs(rows) do
        if row == (k - 1) // columns + 1 then
          value = sources[(i - 1) * columns + (k - 1) % columns + 1]
        end
      end
      return value
    end
  end
end

function work.texture(dst, src)
  if cuda.type(src.view) == "array" and src.view.device == dst.view.device then
    local points = {}
    for k, position in ipairs(src.positions) do
      points[k] = { (position - 1) % src.slot.columns + 0.5, (position - 1) // src.slot.columns + 0.5 }
    end
    return function()
      local texture <close> = cuda.texture(src.slot.memory)
      dst.view:copy(texture:sample(cuda.from(points, "f32x2", { shape = dst.view.shape })))
    end,
      source_value
  end
end

function work.surface(dst)
  if cuda.type(dst.view) == "array" and dst.view.dtype == "i32" then
    local corner, columns, shape, value = dst.positions[1] - 1, dst.slot.columns, dst.view.shape, random(-999, 999)
    return function()
      local surface <close> = cuda.surface(dst.slot.memory)
      paint({ grid = 1, block = { shape[2], shape[1] } }, surface, corner % columns, corner // columns, value)
    end,
      constant(value)
  end
end

-- The stand-in driver runs only the prebuilt kernels, and has no texture units.
if os.getenv("STAND_IN_CARD") then
  return { work.copy, work.copy, work.clone, work.fill, work.upload }
end
return {
  work.copy,
  work.copy,
  work.clone,
  work.fill,
  work.upload,
  work.kernel,
  work.kernel,
  work.operator,
  work.reduce,
  work.sort,
  work.take,
  work.put,
  work.texture,
  work.surface,
}
