-- lua-cuda: CUDA for Lua. The C core holds the types and the hot paths; each file below adds one topic.
local core = require("cuda.core")
core.set_folder(debug.getinfo(1, "S").source:match("^(.*[/\\])"))

local api = require("cuda.support.api")
api._VERSION = "0.1.0"
api.empty = core.unwritten
for _, name in ipairs({ "zeros", "ones", "full", "wrap", "concat", "stack", "type" }) do
  api[name] = core[name]
end

require("cuda.memory.dtype")
require("cuda.memory.vector")
require("cuda.memory.complex")
require("cuda.devices.device")
require("cuda.devices.stream")
require("cuda.memory.create")
require("cuda.memory.sequence")
require("cuda.memory.views")
require("cuda.console.grid")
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
require("cuda.arrays.groups")
require("cuda.files.whole")
require("cuda.files.chunks")
require("cuda.files.writer")
require("cuda.memory.gl")
require("cuda.console.show")
require("cuda.console.help.init")

core.set_public(api)
return setmetatable(api, {
  __index = function(_, name)
    if type(core.classes.buffer.members[name]) == "function" then
      core.raise(("unknown cuda function '%s'; it is a method of buffers: x:%s()"):format(name, name))
    end
    core.raise_unknown("cuda function", name, api)
  end,
})
