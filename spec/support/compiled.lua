-- Gives a list that gains the output of each request to the kernel service from now on, unless it was in the cache.
local core = require("cuda.core")

local compile, compiled = core.compile, {}

function core.compile(...)
  local outputs = compile(...)
  for _, output in ipairs(outputs) do
    if output.binary and not output.is_cached then
      table.insert(compiled, output)
    end
  end
  return outputs
end

return compiled
