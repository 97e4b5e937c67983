-- Several Lua states at once, on their own threads. `make sanitize` runs it under TSan.
local folder = os.tmpname()
require("spec.native.host").run_states(
  ([[
  local cuda = require("cuda")
  cuda.set_device("cpu")
  require("spec.abuse.model")("cpu", 1, 500)
  local path = %q .. ("%%p"):format(cuda):gsub("%%W", "") .. ".npy"
  cuda.save(path, cuda.ones(1 << 21):to("cpu:1"))
  assert(cuda.load(path)[-1] == 1 and not pcall(cuda.zeros, -1))
  os.remove(path)]]):format(folder),
  4
)
os.remove(folder)
print("four Lua states ran at once")
