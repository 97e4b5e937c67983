-- Extends the userdata classes of the C core.
local core = require("cuda.core")

local class = {}

---The table in which a class keeps its methods.
---@param name string
---@return table<string, any>
function class.methods(name)
  return core.classes[name].members
end

---Sets metamethods on a class, and on its views.
---@param name string
---@param metamethods table<string, function>
function class.extend(name, metamethods)
  for _, metatable in ipairs(core.classes[name]) do
    for key, f in pairs(metamethods) do
      metatable[key] = f
    end
  end
end

---Adds fields that Lua computes.
---@param name string
---@param fields string[]
---@param get fun(object: any, field: string): any
function class.compute(name, fields, get)
  local members, index, computed = class.methods(name), core.classes[name][1].__index, {}
  for _, field in ipairs(fields) do
    computed[field] = true
    members[field] = true -- so that it is suggested for a misspelling
  end
  class.extend(name, {
    __index = function(object, key)
      if computed[key] then
        return get(object, key)
      end
      return index(object, key)
    end,
  })
end

---Prints a freed object as such, and any other with `describe`.
---@param name string
---@param describe fun(object: any): string
function class.prints(name, describe)
  class.extend(name, {
    __tostring = function(object)
      return object.freed and name .. " (freed)" or describe(object)
    end,
  })
end

---Gives a class that is written in Lua its `free`, `__close` and `freed`.
---@param name string
---@param release fun(state: table, object: any)
---@return fun(object: any): table state the private table of an object that is alive
function class.owns(name, release)
  local function free(object)
    local state = core.state_of_object(object, name)
    if not state.freed then
      state.freed = true
      release(state, object)
    end
  end
  local function is_freed(object)
    local state = core.state_of_object(object, name)
    return state.freed or state.parent and state.parent.freed or false
  end
  class.methods(name).free = free
  class.extend(name, { __close = free })
  class.compute(name, { "freed" }, is_freed)
  return function(object)
    if is_freed(object) then
      core.raise(("the %s has been freed"):format(name))
    end
    return core.state_of_object(object, name)
  end
end

---Makes a table of functions explain a name that it lacks.
---@generic T: table
---@param functions T
---@param title string such as "cuda.fft"
---@return T
function class.namespace(functions, title)
  return setmetatable(functions, {
    __tostring = function()
      return require("cuda.console.help.init").of_namespace(functions, title)
    end,
    __index = function(_, name)
      if type(class.methods("buffer")[name]) == "function" then
        core.raise(("unknown %s function '%s'; it is a method of buffers: x:%s()"):format(title, name, name))
      end
      core.raise_unknown(title .. " function", name, functions)
    end,
  })
end

return class
