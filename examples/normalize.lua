-- Gives each column of a file a mean of 0 and a standard deviation of 1, in two passes.
-- The file may be larger than the GPU.
--   lua5.4 examples/normalize.lua IN.npy OUT.npy
local cuda = require("cuda")

local from, to = ...
if not to then
  io.stderr:write("usage: normalize.lua IN.npy OUT.npy\n")
  os.exit(2)
end

-- Summing distances from the first row keeps the variance exact when the mean is large.
local in_doubles = { reduce = "a + b", identity = "0", dtype = "f64", map = "x - origin" }
local sum = cuda.reduction("x, origin", in_doubles)
in_doubles.map = "(x - origin) * (x - origin)"
local sum_of_squares = cuda.reduction("x, origin", in_doubles)

local info = cuda.info(from)
local rows, row = info.shape[1], { 1, table.unpack(info.shape, 2) }
local origin, total, squares = cuda.zeros(row, "f64"), cuda.zeros(row, "f64"), cuda.zeros(row, "f64")
local part = cuda.empty_like(total)
for chunk, first in cuda.chunks(from, { progress = true }) do
  if first == 1 then
    origin:copy(chunk:slice({ 1, 1 }))
  end
  total = total + sum:into(part, chunk, origin)
  squares = squares + sum_of_squares:into(part, chunk, origin)
end
local shift = total / rows
local mean, variance = origin + shift, squares / rows - shift * shift
local scale = cuda.where(variance:gt(0), 1 / variance:sqrt(), 0)

local dtype = info.dtype == "f64" and "f64" or "f32"
local standardise = cuda.elementwise("x, mean, scale", "(x - mean) * scale", { dtype = dtype })
local writer <close> = cuda.writer(to, { dtype = dtype, row_shape = { table.unpack(row, 2) } })
for chunk in cuda.chunks(from, { progress = true }) do
  local result <close> = standardise(chunk, mean, scale)
  writer:write(result)
end
writer:close()
