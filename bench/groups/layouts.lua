-- The fills and copies with targets: on the GPU, at odd sizes, and on the CPU device at a 16th of the size.
local run_layout = require("bench.layout")

local function interior(base)
  return base:slice(table.unpack({ { 2, -2 }, { 2, -2 }, { 2, -2 } }, 1, base.ndim))
end

local function transposed(base)
  return base:transpose()
end

local function planar(base)
  return base:permute(3, 1, 2)
end

local function from_second(base)
  return base:slice({ 2, -1 })
end

-- `size` is the length of each of `axes` axes; `%s` in the name is where the shape goes.
local WORKLOADS = {
  { "fill %s f32", 0.98, size = 1 << 28, axes = 1, dtype = "f32", fill = 1.5 },
  { "fill the interior of %s f32", 0.70, size = 640, axes = 3, dtype = "f32", fill = 1.5, view = interior },
  { "fill the interior of %s u8", 0.90, size = 32768, axes = 2, dtype = "u8", fill = 7, view = interior },
  { "fill %s u8x3 with one colour", 0.96, size = 16384, axes = 2, channels = 3, dtype = "u8", fill = { 1, 2, 3 } },
  { "copy %s f32", 0.98, size = 1 << 28, axes = 1, dtype = "f32" },
  { "copy %s u8 from an odd address", 0.92, size = 1 << 30, axes = 1, extra = 1, dtype = "u8", view = from_second },
  { "copy the interior of %s u8", 0.90, size = 32768, axes = 2, dtype = "u8", view = interior },
  { "copy the interior of %s f32", 0.88, size = 640, axes = 3, dtype = "f32", view = interior },
  { "transpose %s f32", 0.90, size = 16384, axes = 2, dtype = "f32", view = transposed },
  { "transpose %s u8", 0.88, size = 32768, axes = 2, dtype = "u8", view = transposed },
  { "reverse the axes of %s f32", 0.78, size = 640, axes = 3, dtype = "f32", view = transposed },
  { "%s × 3 u8, interleaved to planar", 0.88, size = 16384, axes = 2, channels = 3, dtype = "u8", view = planar },
  {
    "%s × 3 u8, interleaved to planar f32",
    0.88,
    size = 8192,
    axes = 2,
    channels = 3,
    dtype = "u8",
    to = "f32",
    view = planar,
  },
  { "%s f32 to f16", 0.96, size = 1 << 28, axes = 1, dtype = "f32", to = "f16" },
  { "%s u8 to f32", 0.90, size = 1 << 28, axes = 1, dtype = "u8", to = "f32" },
}

---@param workload table
---@param size integer
---@param less integer
---@param row table its group and targets
---@return bench.Row
local function sized(workload, size, less, row)
  local power = ("2^%.0f"):format(math.log(size, 2)) .. (less > 0 and " - " .. less or "")
  row.name = workload[1]:format(workload.axes == 1 and power or (size - less) .. (workload.axes == 2 and "²" or "³"))
  row.unit = "GB/s"
  function row.run()
    local shape = {}
    for axis = 1, workload.axes do
      shape[axis] = size - less + (workload.extra or 0)
    end
    shape[#shape + 1] = workload.channels
    return run_layout(setmetatable({ shape = shape }, { __index = workload }))
  end
  return row
end

local rows = {}
for _, workload in ipairs(WORKLOADS) do
  rows[#rows + 1] = sized(workload, workload.size, 0, { group = "layouts", of_c = workload[2], of_peer = 0.9 })
end
for _, workload in ipairs(WORKLOADS) do
  for _, less in ipairs({ 1, 37 }) do
    rows[#rows + 1] = sized(workload, workload.size, less, { group = "odd", of_c = 0.6, of_peer = 1 })
  end
end
for _, workload in ipairs(WORKLOADS) do
  local size = math.floor(workload.size / 16 ^ (1 / workload.axes) + 0.5)
  rows[#rows + 1] = sized(workload, size, 0, { group = "cpu", on_cpu = true, of_peer = 1 / 1.5 })
end
return rows
