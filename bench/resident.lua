-- The process's resident memory. It requires nothing, so that a process that is being measured can load it.
local resident = {}

---@param field string
---@return number
local function status_mib(field)
  local status <close> = assert(io.open("/proc/self/status"))
  return status:read("a"):match(field .. ":%s*(%d+)") / 1024
end

---@return number
function resident.mib()
  return status_mib("VmRSS")
end

---@return number
function resident.peak_mib()
  return status_mib("VmHWM")
end

return resident
