-- The tables that hold the public names, by the name of their owner.
local core = require("cuda.core")
local cuda = require("cuda")

local CLASSES = [[device buffer vector complex stream event graph array texture surface module kernel gl_resource writer
  groups tensor_map profile world plot saver sparse]]

cuda.world() -- loads its methods

local owners = { cuda = cuda }
for name in ("gl linalg fft image table text date"):gmatch("%S+") do
  owners["cuda." .. name] = cuda[name]
end
for class in CLASSES:gmatch("%S+") do
  owners[class] = core.classes[class].members
end
return owners
