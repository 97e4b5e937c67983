-- lua-cuda: CUDA for Lua. The C core holds the types and the hot paths; each file below adds one topic.
local core = require("cuda.core")
core.set_folder(debug.getinfo(1, "S").source:match("^(.*[/\\])"))

local api = require("cuda.support.api")
local arity = require("cuda.support.arity")
local class = require("cuda.support.class")
api._VERSION = "0.2.0"
api.empty = core.unwritten
for _, name in ipairs({ "zeros", "ones", "full", "wrap", "from_dlpack", "type" }) do
  api[name] = core[name]
end

require("cuda.memory.dtype")
require("cuda.memory.vector")
require("cuda.memory.complex")
require("cuda.devices.device")
require("cuda.devices.stream")
require("cuda.devices.world.init")
require("cuda.memory.create")
require("cuda.memory.sequence")
require("cuda.memory.views")
require("cuda.console.grid")
require("cuda.memory.mipmaps")
require("cuda.memory.texture")
require("cuda.kernels.module")
require("cuda.arrays.operators")
require("cuda.arrays.reductions")
require("cuda.arrays.custom")
require("cuda.arrays.fuse")
require("cuda.arrays.random")
require("cuda.arrays.gather")
require("cuda.arrays.masks")
require("cuda.arrays.rearrange")
require("cuda.arrays.scans")
require("cuda.arrays.topk")
require("cuda.arrays.quantiles")
require("cuda.arrays.histograms")
require("cuda.arrays.group_reductions")
require("cuda.numerics.einsum")
require("cuda.numerics.linalg")
require("cuda.numerics.fft")
require("cuda.numerics.correlate")
require("cuda.numerics.filters")
require("cuda.numerics.median")
require("cuda.numerics.resize")
require("cuda.numerics.warp")
require("cuda.numerics.grey")
require("cuda.tables.concat")
require("cuda.tables.missing")
require("cuda.tables.verbs")
require("cuda.tables.pivot")
require("cuda.tables.joins")
require("cuda.tables.group_statistics")
require("cuda.tables.rolling")
require("cuda.tables.to_numbers")
require("cuda.tables.text_tests")
require("cuda.tables.text_edits")
require("cuda.tables.dates")
require("cuda.tables.hashing")
require("cuda.console.frame_table")
require("cuda.files.whole")
require("cuda.files.find")
require("cuda.files.load_each")
require("cuda.files.chunks")
require("cuda.files.writer")
require("cuda.memory.gl")
require("cuda.console.show")
require("cuda.console.profile.init")
require("cuda.console.help.init")

for name, member in pairs(api) do
  if type(member) == "table" then
    arity.limit("cuda." .. name, member)
  end
end
arity.limit("cuda", api)
for name, described in pairs(core.classes) do
  arity.limit(name, described.members)
end

core.set_public(api)
return class.namespace(api, "cuda")
