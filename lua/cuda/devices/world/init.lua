-- cuda.world. Most scripts never call it, so the rest is loaded when one does.
local api = require("cuda.support.api")
local arity = require("cuda.support.arity")
local core = require("cuda.core")

local world ---@type cuda.World?

---@return cuda.World
function api.world()
  if not world then
    core.check_not_recording("start the world")
    require("cuda.devices.world.methods")
    arity.limit("world", core.classes.world.members)
    world = core.new_object("world", require("cuda.devices.world.start")())
  end
  return world
end
