-- Which architecture NVRTC compiles for, and whether the GPU is then given the cubin or the PTX.
local check = require("cuda.support.check")
local core = require("cuda.core")

---@class cuda.Target
---@field own integer the GPU's architecture, such as 90
---@field named? string the one that the options name, such as "90a"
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

---What the compiler needs of a GPU that may not be present.
---@param arch string such as "sm_90a"
---@return any device
function target.stand_in(arch)
  local major, minor = arch:match("(%d+)(%d)")
  return { kind = "gpu", compute_capability = major .. "." .. minor }
end

---@param options string[] the user's
---@param device cuda.Device
---@return cuda.Target
function target.choose(options, device)
  local own = tonumber(device.compute_capability:gsub("%.", ""), 10)
  local named, others = split_options(options)
  if not named or named == "native" then
    return { own = own, runs_cubin = true, options = others }
  end
  local kind, digits, suffix = named:match("^(%l+)_(%d%d%d?)([af]?)$")
  if kind ~= "sm" and kind ~= "compute" then
    check.fail("%q is not an architecture; name one such as -arch=sm_%d, or none", named, own)
  end
  local number = tonumber(digits, 10)
  -- A cubin runs on the later GPUs of its family, except on Tegra.
  local runs_cubin = number == own
    or number < own and number // 10 == own // 10 and core.attributes(device).integrated == 0
  return { own = own, named = digits .. suffix, runs_cubin = runs_cubin, options = others }
end

return target
