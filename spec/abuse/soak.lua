-- `make soak`: a million operations of the model test, and 500 fused programs, on each kind of device.
local cuda = require("cuda")
local fused_model = require("spec.abuse.fused_model")
local model = require("spec.abuse.model")

for _, kind in ipairs({ "cpu", cuda.device_count() > 0 and "gpu" or nil }) do
  for seed = 1, 10 do
    model(kind, 1000 + seed, 100000)
  end
  print("1000000 operations agree with the model on " .. cuda.device(kind).description)
  for seed = 1, 500 do
    cuda.device(kind):with(fused_model, 1000 + seed, 40)
  end
  print("500 programs give the same bytes inside cuda.fuse")
end
