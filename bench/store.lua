-- Figures that outlive a run: a line for each, with a tab after its key.
---@class bench.Store
---@field private path string
---@field private values table<string, string>
local Store = {}
Store.__index = Store

---@param path string which need not exist
---@return bench.Store
function Store.open(path)
  local file <close>, values = io.open(path), {}
  for key, value in (file and file:read("a") or ""):gmatch("([^\t\n]+)\t([^\n]*)\n") do
    values[key] = value
  end
  return setmetatable({ path = path, values = values }, Store)
end

---@param key string
---@return string?
function Store:get(key)
  return self.values[key]
end

---The file is replaced in one step, so an interrupted run leaves it whole.
---@param key string
---@param value string|number
function Store:set(key, value)
  self.values[key] = tostring(value)
  local lines = {}
  for name, text in pairs(self.values) do
    lines[#lines + 1] = ("%s\t%s\n"):format(name, text)
  end
  table.sort(lines)
  assert(assert(assert(io.open(self.path .. ".new", "w")):write(table.concat(lines))):close())
  assert(os.rename(self.path .. ".new", self.path))
end

function Store:remove()
  os.remove(self.path)
  self.values = {}
end

return Store
