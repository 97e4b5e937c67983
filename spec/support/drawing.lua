-- A canvas that records what the layout puts on it, for the specs of plots.
local core = require("cuda.core")
local layout = require("cuda.plots.layout")

local Recorder = { letter = 1, line = 2, margin = 0, tick = 0, grain = 1, sparse_grain = 1 }
Recorder.__index = Recorder

-- Text takes no room, so the box is as wide as the canvas.
function Recorder.measure()
  return 0
end

function Recorder:text(words)
  table.insert(self.texts, words)
end

function Recorder:axes(box)
  self.box = box
end

for _, name in ipairs({ "lines", "points", "bars" }) do
  Recorder[name] = function(self, pen, marks)
    self.marks[pen.number] = marks
  end
end

function Recorder:levels(pen, _, levels)
  self.marks[pen.number] = levels
end

-- Draws in a box of this size, if the plot has no title, labels or key.
return function(plot, width, height)
  local recorder = setmetatable({ width = width, height = height + Recorder.line, texts = {}, marks = {} }, Recorder)
  layout.draw(recorder, core.state_of_object(plot, "plot"))
  return recorder
end
