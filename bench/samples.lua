-- What the benchmark puts in files.
local cuda = require("cuda")

local samples = {}

---@param rows integer
---@return cuda.Frame
function samples.numbers(rows)
  return cuda.frame({
    { "id", cuda.randint(rows, 1, 1000, { dtype = "i64", seed = 1 }) },
    { "x", cuda.rand(rows, { dtype = "f64", seed = 2 }) },
    { "y", (cuda.rand(rows, { dtype = "f64", seed = 3 }) * 1e6):round() / 1e3 },
  })
end

---The example's photograph, enlarged, with a sensor's grain.
---@param shape integer[]
---@return cuda.Buffer
function samples.photograph(shape)
  local smooth = cuda.image.resize(cuda.load("examples/data/cat.png", { channels = 3, normalized = true }), shape)
  return smooth + cuda.randn(shape, { seed = 1 }) * 0.02
end

return samples
