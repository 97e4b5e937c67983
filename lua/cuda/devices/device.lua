-- What devices say about themselves.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local core = require("cuda.core")
local nvrtc = require("cuda.kernels.compiler.nvrtc")
local scope = require("cuda.devices.scope")
local text = require("cuda.support.text")

local Device = class.methods("device")

api.device = core.device
api.device_count = core.device_count
api.set_device = core.set_device

-- The fields that are attributes under another name, or the same.
local ATTRIBUTE_FIELDS = {
  multiprocessor_count = "multiprocessor_count",
  warp_size = "warp_size",
  shared_memory_per_block = "max_shared_memory_per_block",
  shared_memory_per_multiprocessor = "max_shared_memory_per_multiprocessor",
  shared_memory_per_block_optin = "max_shared_memory_per_block_optin",
  total_constant_memory = "total_constant_memory",
  pci_domain_id = "pci_domain_id",
  pci_bus_id = "pci_bus_id",
  pci_device_id = "pci_device_id",
}

---@param device cuda.Device
---@return table<string, any>
local function read_properties(device)
  local p = core.attributes(device)
  p.kind, p.id, p.name, p.uuid, p.total_memory = core.identify(device)
  for field, attribute in pairs(ATTRIBUTE_FIELDS) do
    p[field] = p[attribute] or -1
  end
  p.compute_capability = p.compute_capability_major .. "." .. p.compute_capability_minor
  local architecture = p.kind == "gpu" and ", sm_" .. p.compute_capability:gsub("%.", "") or ""
  p.description = ("%s:%d %s%s, %s"):format(p.kind, p.id, p.name, architecture, text.bytes(p.total_memory))
  return p
end

local known = {} ---@type table<cuda.Device, table<string, any>>
local fields = { "kind", "id", "name", "uuid", "description", "total_memory", "compute_capability" }
for field in pairs(ATTRIBUTE_FIELDS) do
  fields[#fields + 1] = field
end
class.compute("device", fields, function(device, field)
  known[device] = known[device] or read_properties(device)
  return known[device][field]
end)

class.extend("device", {
  __tostring = function(device)
    return device.description
  end,
})

---@return table<string, any>
function Device:properties()
  return text.record(read_properties(self))
end

---@return table<string, integer>
function Device:memory_info()
  local free, used, cached = core.measure_memory(self)
  return text.record({ total = self.total_memory, free = free, used = used, cached = cached })
end

---@param f function
---@return any ...
function Device:with(f, ...)
  check.callable(f, "what runs on a device")
  return scope.run(check.type(self, "the receiver", "device"), f, ...)
end

local DEVICE_LIST = {
  __tostring = function(devices)
    return #devices == 0 and "no GPUs" or text.join(devices, "\n")
  end,
}

---@return cuda.Device[]
function api.devices()
  local devices = {}
  for id = 0, core.device_count() - 1 do
    devices[id + 1] = core.device(id)
  end
  return setmetatable(devices, DEVICE_LIST)
end

function api.synchronize()
  core.device():synchronize()
end

---@return table<string, string>
function api.versions()
  local toolkit, driver = core.versions()
  return text.record({
    module = api._VERSION,
    toolkit = text.version(toolkit),
    driver = text.version(driver),
    nvrtc = text.version(nvrtc.version()),
  })
end
