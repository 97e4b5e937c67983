-- Element types.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local core = require("cuda.core")
local text = require("cuda.support.text")

---A row of the table in src/base/scalar.h.
---@class cuda.Scalar
---@field name string
---@field kind "bool"|"signed"|"unsigned"|"float"|"complex"
---@field bits integer
---@field format string
---@field vector_stem? string
---@field npy_code? string
---@field works_in string
---@field part string
---@field digits integer
---@field top_exponent integer
---@field shown_digits integer

local dtype = {
  SCALARS = core.scalars, ---@type table<string, cuda.Scalar>
}

---Splits "u8x3" into "u8" and 3.
---@param name string
---@return string scalar
---@return integer lanes
function dtype.split(name)
  if dtype.SCALARS[name] then -- far quicker than the match
    return name, 1
  end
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

---@param name string a dtype, by its own name
---@return cuda.Scalar
function dtype.scalar(name)
  return dtype.SCALARS[(dtype.split(name))]
end

---@param name string
---@return integer bytes
function dtype.size(name)
  return dtype.scalar(name).bits // 8 * dtype.lanes(name)
end

---@param name string
---@return boolean
function dtype.is_float(name)
  return dtype.scalar(name).kind == "float"
end

---@param name string
---@return boolean
function dtype.is_float8(name)
  return dtype.is_float(name) and dtype.scalar(name).bits == 8
end

---@param name string
---@return boolean
function dtype.is_complex(name)
  return dtype.scalar(name).kind == "complex"
end

---@param name string
---@return boolean
function dtype.is_integer(name)
  local kind = dtype.scalar(name).kind
  return kind == "signed" or kind == "unsigned"
end

---@param name string
---@return boolean is_integer_or_bool
function dtype.is_whole(name)
  return dtype.is_integer(name) or name == "bool"
end

dtype.INTEGERS = { "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64" }
dtype.REALS = { "bool", "f16", "bf16", "f32", "f64", table.unpack(dtype.INTEGERS) }
dtype.INEXACT = { "f32", "f64", "c64", "c128" }
---The scalars of 32 bits or more. General kernels hold every value as one of them.
dtype.HELD = { "i32", "u32", "i64", "u64", "f32", "f64", "c64", "c128" }
dtype.HELD_REALS = { "i32", "u32", "i64", "u64", "f32", "f64" }

---@param name string
---@return string scalar the one of dtype.HELD that C++ promotes its values to
function dtype.held(name)
  local scalar = dtype.scalar(name)
  return scalar.kind ~= "float" and scalar.bits < 32 and "i32" or scalar.works_in
end

---Whether the first scalar has every value of the second.
---@param wide string
---@param narrow string
---@return boolean
function dtype.holds(wide, narrow)
  local outer, inner = dtype.scalar(wide), dtype.scalar(narrow)
  if inner.kind == "complex" and outer.kind ~= "complex" then
    return false
  elseif inner.kind == "bool" or outer.kind == "bool" then
    return inner.kind == "bool"
  end
  outer, inner = dtype.SCALARS[outer.part], dtype.SCALARS[inner.part]
  if outer.kind == "float" then
    local is_in_range = inner.kind ~= "float" or inner.top_exponent <= outer.top_exponent
    return is_in_range and (inner.kind == "float" and inner.digits or inner.bits) <= outer.digits
  elseif outer.kind == inner.kind then
    return inner.bits <= outer.bits
  end
  return inner.kind == "unsigned" and inner.bits < outer.bits
end

---The scalar of a kind and size. Of two floats, it is the one with more digits.
---@param kind string
---@param bits integer
---@return string?
function dtype.find(kind, bits)
  local found
  for _, scalar in pairs(dtype.SCALARS) do
    if scalar.kind == kind and scalar.bits == bits and (not found or scalar.digits > found.digits) then
      found = scalar
    end
  end
  return found and found.name
end

---@param scalar cuda.Scalar
---@return table<string, number|boolean>
local function limits(scalar)
  if scalar.kind == "bool" then
    return { min = false, max = true }
  elseif scalar.kind == "signed" then
    return { min = -1 << scalar.bits - 1, max = ~(-1 << scalar.bits - 1) }
  elseif scalar.kind == "unsigned" then
    return { min = 0, max = ~(-1 << scalar.bits) }
  end
  local epsilon = 2.0 ^ (1 - scalar.digits)
  if scalar.name == "f8e4m3" then -- It uses its last exponent for numbers too, where others have infinity.
    return { min = -448.0, max = 448.0, epsilon = epsilon, tiny = 2.0 ^ -6 }
  end
  local max = (2 - epsilon) * 2.0 ^ (scalar.top_exponent - 1)
  return { min = -max, max = max, epsilon = epsilon, tiny = 2.0 ^ (2 - scalar.top_exponent) }
end

---@param name string
---@return cuda.DType
function api.dtype(name)
  local described = core.dtype(name)
  for field, value in pairs(limits(dtype.scalar(described.name))) do
    described[field] = value
  end
  return text.record(described)
end

local CHANNEL_KINDS = check.names("signed unsigned float")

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
    if bits[i] == bits[1] and lanes == i - 1 then
      lanes = i
    end
    if i > lanes and bits[i] ~= 0 then
      check.fail("channels must have equal bits and come first, which %s, %s, %s, %s do not", x, y, z, w)
    end
  end
  if kind == "bool" and bits[1] == 8 and lanes == 1 then
    return kind
  elseif not CHANNEL_KINDS[kind] then
    core.raise_unknown("channel kind", kind, CHANNEL_KINDS)
  end
  local scalar = dtype.find(kind, bits[1])
  scalar = scalar and not dtype.is_float8(scalar) and scalar
    or check.fail("there is no %s type of %d bits", kind, bits[1])
  return dtype.join(scalar, lanes)
end

return dtype
