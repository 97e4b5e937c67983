-- Specs that need BLAS and LAPACK, or NVIDIA's libraries.
local busted = require("busted")
local cuda = require("cuda")
local libraries = require("cuda.numerics.libraries")
local support = require("spec.support")

local known = {}

-- Gives `it` if this kind of device has all its libraries, and otherwise `pending`.
return function(kind, it)
  kind = kind == "gpu" and "gpu" or "cpu"
  if known[kind] == nil then
    known[kind] = kind == "cpu" or support.has_gpu
    for _, job in ipairs({ "products", "decompositions", "transforms", "sparse" }) do
      known[kind] = known[kind] and pcall(libraries.open, cuda.device(kind), job)
    end
  end
  return known[kind] and it or busted.pending
end
