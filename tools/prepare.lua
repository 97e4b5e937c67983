-- Builds the ready-made kernels for make. Its arguments are a folder, and then any architectures, or "none".
require("cuda")
local architectures = arg[2] and { table.unpack(arg, arg[2] == "none" and 3 or 2) }
require("cuda.kernels.prepare").all(arg[1], architectures)
