-- The type rules of launchers' rows. Each refuses the dtypes that a function cannot take.
local check = require("cuda.support.check")
local dtype = require("cuda.memory.dtype")

local takes = {}

---@param what string the function
---@param name string a dtype
function takes.scalars(what, name)
  if dtype.lanes(name) > 1 then
    check.fail("%s does not take vectors; use a :lane, or :split_lanes()", what)
  end
end

---@param what string the function
---@param name string a dtype
function takes.reals(what, name)
  if dtype.is_complex(name) then
    check.fail("%s does not take complex numbers, which have no order; use their :real(), :imag() or :abs()", what)
  end
end

---@param what string the function
---@param name string a dtype
function takes.real_scalars(what, name)
  takes.scalars(what, name)
  takes.reals(what, name)
end

return takes
