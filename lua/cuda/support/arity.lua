-- Lua drops the arguments that a function does not name, so options given to one that has none would be ignored.
local core = require("cuda.core")

local arity = {}

---The most arguments of the functions that do not declare them, because they are in C or take `...`. A method's count
---includes its receiver. Those that are not here take any number, or count their own.
-- stylua: ignore
local MOST = {
  cuda = {
    arange = 5, concat = 2, current_stream = 0, device = 1, device_count = 0, empty = 3, event = 1, eye = 4,
    from_dlpack = 2, full = 4, full_like = 4, graph = 1, ones = 3, set_device = 1, stack = 2, stream = 1,
    surface = 1, tensor_map = 3, texture = 2, type = 1, wrap = 4, zeros = 3,
  },
  buffer = {
    astype = 2, broadcast = 2, bytes = 1, clone = 2, copy = 3, dlpack = 2, event = 1, fill = 3, flip = 2,
    imag = 1, join_lanes = 1, keep = 1, lane = 2, memset = 3, readonly = 1, ready = 1, real = 1,
    reshape = 2, split_lanes = 1, synchronize = 1, totable = 1, transpose = 3, unchecked = 1,
    view = 2,
  },
  array = { bytes = 1, copy = 3, fill = 3, flat = 3, level = 2, totable = 1 },
  device = { reset = 1, set_memory_limit = 2, synchronize = 1, trim = 1 },
  event = { elapsed = 2, query = 1, record = 2, synchronize = 1 },
  graph = { launch = 2 },
  kernel = { configure = 2, max_grid = 3, occupancy = 3 },
  stream = { event = 1, query = 1, synchronize = 1, wait = 2 },
}

---Makes each function of a table refuse more arguments than it takes.
---@param owner string "cuda", one of its namespaces, or a class
---@param members table<string, any>
function arity.limit(owner, members)
  local is_class = core.classes[owner] ~= nil
  for name, member in pairs(members) do
    if type(member) == "function" then
      local declared = debug.getinfo(member, "u")
      local most = (MOST[owner] or {})[name] or name == "free" and 1 or not declared.isvararg and declared.nparams
      if most then
        members[name] = core.limit_arguments(member, most, owner .. (is_class and ":" or ".") .. name, is_class)
      end
    end
  end
end

return arity
