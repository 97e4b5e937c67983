-- Several Lua states at once, on their own threads. `make sanitize` runs it under TSan.
require("spec.native.dlpack") -- so that no thread unloads it: TSan cannot see the loader's lock
require("cuda")
local folder = os.tmpname()
require("spec.native.host").run_states(
  ([[
  local cuda = require("cuda")
  cuda.set_device("cpu")
  require("spec.abuse.model")("cpu", 1, 500)
  local tunings, ones = require("spec.support.tunings"), cuda.ones(9)
  tunings.await(function() assert((ones + ones)[1] == 2) end)
  local path = %q .. ("%%p"):format(cuda):gsub("%%W", "") .. ".npy"
  cuda.save(path, cuda.ones(1 << 21):to("cpu:1"))
  assert(cuda.load(path)[-1] == 1 and not pcall(cuda.zeros, -1))
  local core, file = require("cuda.core"), io.open(path)
  local bytes = cuda.empty(1 << 23, "u8")
  local reading <close> = core.start_codec(core.parallel_read_codec, file, bytes, 0) -- Its workers serve the load too.
  assert(cuda.load(path)[-1] == 1 and not core.finish_codec(reading) and bytes:view("f32")[-1] == 1)
  os.remove(path)
  local streams, x = { cuda.stream(), cuda.stream() }, cuda.zeros(1 << 20)
  for i = 1, 50 do -- beside the CPU device's own thread, and deleters on others
    local copy <close> = streams[i %% 2 + 1]:with(x.clone, x:fill(i))
    assert(copy:event().pollfd and (copy:ready() or copy[-1] == i))
    require("spec.native.dlpack").delete(copy:dlpack())
  end
  tunings.start(function() return ones * ones end) -- It is still compiling when the state closes.]]):format(folder),
  4
)
os.remove(folder)

local tunings, ones = require("spec.support.tunings"), require("cuda").ones(9, "f32", { device = "cpu" })
tunings.start(function()
  return ones - ones
end)
assert((require("spec.native.host").fork() or os.exit(0)) == 0)
tunings.start(function() -- It is still compiling when the process ends.
  return ones / ones
end)
print("four Lua states ran at once")
