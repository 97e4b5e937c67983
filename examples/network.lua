-- Trains a network of two layers to tell three spiral arms apart, and draws what it has learned.
-- One step is recorded as a graph, and then only launched.
local cuda = require("cuda")

local POINTS, CLASSES, HIDDEN, STEPS, RATE, MOMENTUM, SIDE = 600, 3, 64, 1500, 0.2, 0.9, 300

cuda.seed(1)
local labels, radii = cuda.arange(0, POINTS - 1) % CLASSES + 1, cuda.linspace(0.05, 1, POINTS)
local angles = labels:astype("f32") * (2 * math.pi / CLASSES) + 6 * radii + 0.15 * cuda.randn(POINTS)
local points = cuda.stack({ radii * angles:sin(), radii * angles:cos() }, 2)
local targets = labels:unsqueeze(2):eq(cuda.arange(1, CLASSES))

local weights =
  { 2 * cuda.randn({ 2, HIDDEN }), cuda.randn(HIDDEN), 0.1 * cuda.randn({ HIDDEN, CLASSES }), cuda.zeros(CLASSES) }
local velocities = {}
for i, weight in ipairs(weights) do
  velocities[i] = cuda.zeros_like(weight)
end

local predict = cuda.fuse(function(inputs)
  local hidden = (inputs:matmul(weights[1]) + weights[2]):tanh()
  local scores = hidden:matmul(weights[3]) + weights[4]
  local odds = (scores - scores:max(2, { keepdims = true })):exp()
  return odds / odds:sum(2, { keepdims = true }), hidden
end)

local step = cuda.graph(cuda.fuse(function()
  local chances, hidden = predict(points)
  local errors = (chances - targets) / POINTS
  local blame = errors:matmul(weights[3]:transpose()) * (1 - hidden * hidden)
  local slopes = { points:transpose():matmul(blame), blame:sum(1), hidden:transpose():matmul(errors), errors:sum(1) }
  for i, weight in ipairs(weights) do
    velocities[i]:copy(MOMENTUM * velocities[i] - RATE * slopes[i])
    weight:copy(weight + velocities[i])
  end
end))

local function accuracy()
  return predict(points):argmax(2):eq(labels):mean()
end

local before = accuracy()
for _ = 1, STEPS do
  step:launch()
end
print(("accuracy: %.2f before, %.2f after %d steps"):format(before, accuracy(), STEPS))

local line = cuda.linspace(-1.05, 1.05, SIDE)
local colours = predict(cuda.stack({ cuda.meshgrid(line, line) }, 3):reshape({ -1, 2 })) * 120 + 120
local pixels = ((points + 1.05) / 2.1 * (SIDE - 1)):round():astype("i64")
colours:put(pixels:slice({}, 1) * SIDE + pixels:slice({}, 2) + 1, targets:astype("f32") * 160, 1)
cuda.save(arg[1] or "network.png", colours:astype("u8"):reshape({ SIDE, SIDE, CLASSES }):join_lanes())

assert(accuracy() > 0.98)
print("correct")
