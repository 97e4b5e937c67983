-- Which architecture NVRTC compiles for, and whether the GPU is then given the cubin or the PTX.
local check = require("cuda.support.check")
local core = require("cuda.core")

---@class cuda.Target
---@field architecture string such as "90" or "90a"
---@field runs_cubin boolean otherwise the driver compiles the PTX
---@field options string[] the user's other options

local target = {}

---@param options string[]
---@return string? named the value of -arch
---@return string[] others
local function split_options(options)
  local named, others, value_follows = nil, {}, false
  for _, option in ipairs(options) do
    local value = option:match("^%-arch%f[= \0].?(.*)") or option:match("^%-%-gpu%-architecture%f[= \0].?(.*)")
    if value_follows or value then
      named = value or option
    else
      others[#others + 1] = option
    end
    value_follows = value == ""
  end
  return named, others
end

---NVRTC's architectures have gaps.
---@param known table<integer, boolean>
---@param wanted integer
---@return integer
local function greatest_known(known, wanted)
  for architecture = wanted, 1, -1 do
    if known[architecture] then
      return architecture
    end
  end
  return check.fail("this NVRTC is too new for a GPU of architecture sm_%d; install one of CUDA 12", wanted)
end

---@param options string[] the user's
---@param device cuda.Device
---@param known table<integer, boolean> NVRTC's architectures
---@return cuda.Target
function target.choose(options, device, known)
  local own = tonumber(device.compute_capability:gsub("%.", ""), 10)
  local named, others = split_options(options)
  if not named or named == "native" then
    local architecture = greatest_known(known, own)
    return { architecture = tostring(architecture), runs_cubin = architecture == own, options = others }
  end
  local kind, digits, suffix = named:match("^(%l+)_(%d%d%d?)([af]?)$")
  if kind ~= "sm" and kind ~= "compute" then
    check.fail("%q is not an architecture; name one such as -arch=sm_%d, or none", named, own)
  end
  local number = tonumber(digits, 10)
  -- A cubin runs on the later GPUs of its family, except on Tegra.
  local runs_cubin = number == own
    or number < own and number // 10 == own // 10 and core.attributes(device).integrated == 0
  return { architecture = digits .. suffix, runs_cubin = runs_cubin, options = others }
end

return target
