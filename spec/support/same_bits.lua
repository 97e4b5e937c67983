-- Holds general kernels against tuned ones, bit for bit.
local cuda = require("cuda")
local in_batches = require("spec.support.batches")
local only_general = require("bench.only_general")

local function bits_of(...)
  local parts = {}
  for i, value in ipairs({ ... }) do
    if cuda.type(value) == "groups" then
      value = value.inverse
    end
    parts[i] = cuda.type(value) == "buffer" and value.dtype .. tostring(value.shape) .. value:bytes()
      or math.type(value) == "float" and string.pack("d", value)
      or tostring(value)
  end
  return table.concat(parts, " ")
end

local function outcome_of(draw)
  return bits_of(draw.bind()())
end

-- Each draw has a name, and a `bind` that makes its operands and gives its call. They all run with only the ready-made
-- kernels, and then again with tuned ones. It gives what differs, and how many were not refused.
return function(draws)
  local outcomes, problems, computed = {}, {}, 0
  do
    local _ <close> = only_general()
    for _, draw in ipairs(draws) do
      local succeeded, outcome = pcall(outcome_of, draw)
      outcomes[draw], computed = outcome, computed + (succeeded and 1 or 0)
    end
  end
  cuda.set_tuning("always")
  in_batches(draws, "the call is put off", outcome_of, function(draw, succeeded, outcome)
    if outcome ~= outcomes[draw] then
      local errors = outcomes[draw]:find("^[%g ]+$") and outcomes[draw] or not succeeded and outcome
      table.insert(problems, draw.name .. ": " .. (errors or "other bits"))
    end
  end)
  cuda.set_tuning("auto")
  return problems, computed
end
