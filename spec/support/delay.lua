local cuda = require("cuda")

-- Queues work that outlasts the next few calls. The CPU device is late by itself.
return function(stream)
  if stream.device.kind == "gpu" then
    stream:with(function()
      local ballast <close> = cuda.empty(1 << 26)
      for _ = 1, os.getenv("SLOW_DEVICE") and 1 or 100 do
        ballast:fill(1.5)
      end
    end)
  end
end
