-- lua-cuda: CUDA for Lua 5.4. The C core holds the types and the hot paths; each file below adds one topic.
local core = require("cuda.core")
core.set_folder(debug.getinfo(1, "S").source:match("^(.*[/\\])"))

local api = require("cuda.api")
api._VERSION = "0.1.0"
api.empty = core.unwritten
for _, name in ipairs({ "zeros", "ones", "full", "wrap", "type" }) do
  api[name] = core[name]
end

require("cuda.dtype")
require("cuda.vector")
require("cuda.device")
require("cuda.stream")
require("cuda.create")
require("cuda.sequence")
require("cuda.grid")
require("cuda.texture")
require("cuda.module")
require("cuda.compute.operators")
require("cuda.compute.reductions")
require("cuda.compute.custom")
require("cuda.compute.random")
require("cuda.files")
require("cuda.files.chunks")
require("cuda.files.writer")
require("cuda.gl")
require("cuda.show")
require("cuda.help.init")

core.set_public(api)
return setmetatable(api, {
  __index = function(_, name)
    if type(core.classes.buffer.members[name]) == "function" then
      core.raise(("unknown cuda function '%s'; it is a method of buffers: x:%s()"):format(name, name))
    end
    core.raise_unknown("cuda function", name, api)
  end,
})
