-- Sums the grid of a plot's many points into the cells of one drawing.
local Workspace = require("cuda.arrays.workspace")
local api = require("cuda.support.api")

---A picture with a byte for each cell: 0 if it is empty, and otherwise from 1 to 255 by the logarithm of its count.
---@alias cuda.Levels {bytes: string, width: integer, height: integer, most?: integer, filled?: integer}

---@param totals cuda.Buffer the summed-area table of a square grid
---@param width integer
---@param height integer
---@return cuda.Levels
return function(totals, width, height)
  local work <close> = Workspace.open():use(totals.device)
  local side = #totals - 1
  local counts, areas = totals, 1 ---@type cuda.Buffer, any
  for axis, cells in ipairs({ math.min(height, side), math.min(width, side) }) do
    local corners, sizes = { 1 }, {}
    for cell = 1, cells do
      corners[cell + 1] = 1 + (cell * side + cells // 2) // cells
      sizes[cell] = (corners[cell + 1] - corners[cell]) * cells / side
    end
    counts = work:keep(work:keep(counts:take(work:operand(corners, "the corners", "i64"), axis)):diff(axis))
    areas = work:keep(work:operand(sizes, "the sizes", "f32"):reshape(axis == 1 and { -1, 1 } or { 1, -1 }) * areas)
  end
  -- The sums are of unequal numbers of cells, which would show as stripes. A lone point stays one.
  local densities = work:keep(api.maximum(work:keep(work:keep(counts:astype("f32")) / areas), 1))
  local most = math.max(counts:max(), 1)
  local scaled = work:keep(work:keep(densities:log()) * (254 / math.log(math.max(most, 2))))
  local levels = work:keep(work:keep(work:keep(api.minimum(scaled, 254)):astype("u8")) + 1)
  local is_filled = work:keep(counts:gt(0))
  levels = work:keep(api.where(is_filled, levels, 0))
  return {
    bytes = levels:bytes(),
    height = counts.shape[1],
    width = counts.shape[2],
    most = most,
    filled = is_filled:sum(),
  }
end
