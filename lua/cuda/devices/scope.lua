-- Running a function with a stream or a device current.
local core = require("cuda.core")

local scope = {}

---Ctrl-C raises an error at any instruction, even as a __close starts. So the scope is marked for closing before
---it is entered, and twice.
---@param target cuda.Stream|cuda.Device
---@param f function
---@return any ...
function scope.run(target, f, ...)
  local made <close> = core.new_scope(target)
  local _ <close> = made
  core.enter(made)
  return f(...)
end

return scope
