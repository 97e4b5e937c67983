-- Element types.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local core = require("cuda.core")
local text = require("cuda.support.text")

local dtype = {}

---Splits "u8x3" into "u8" and 3.
---@param name string
---@return string scalar
---@return integer lanes
function dtype.split(name)
  local scalar, lanes = name:match("^(.-)x(%d)$")
  return scalar or name, math.tointeger(lanes) or 1
end

---@param name string
---@return integer
function dtype.lanes(name)
  return (select(2, dtype.split(name)))
end

---@param scalar string
---@param lanes integer
---@return string
function dtype.join(scalar, lanes)
  return lanes == 1 and scalar or scalar .. "x" .. lanes
end

---@param name string
---@return boolean
function dtype.is_float(name)
  return name:find("^b?f") ~= nil
end

---@param name string
---@return table
function api.dtype(name)
  return text.record(core.dtype(name))
end

local PREFIXES = { signed = "i", unsigned = "u", float = "f" }
local SCALARS = check.names("i8 u8 i16 u16 i32 u32 i64 u64 f16 f32 f64")

---@param x integer
---@param y integer
---@param z integer
---@param w integer
---@param kind string
---@return string
function api.channel_format(x, y, z, w, kind)
  local bits, lanes = { x, y, z, w }, 0
  for i = 1, 4 do
    bits[i] = check.integer(bits[i], "the bits of a channel")
    lanes = bits[i] == bits[1] and lanes == i - 1 and i or lanes
    if i > lanes and bits[i] ~= 0 then
      check.fail("channels must have equal bits and come first, which %s, %s, %s, %s do not", x, y, z, w)
    end
  end
  if kind == "bool" and bits[1] == 8 and lanes == 1 then
    return kind
  elseif not PREFIXES[kind] then
    core.raise_unknown("channel kind", kind, PREFIXES)
  elseif not SCALARS[PREFIXES[kind] .. bits[1]] then
    check.fail("there is no %s type of %d bits", kind, bits[1])
  end
  return dtype.join(PREFIXES[kind] .. bits[1], lanes)
end

return dtype
