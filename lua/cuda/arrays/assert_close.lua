-- cuda.assert_close: an error that says how two buffers differ.
local Workspace = require("cuda.arrays.workspace")
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local text = require("cuda.support.text")

local OPTIONS = check.names("rtol atol")
-- PyTorch's rtol and atol, and for the 8-bit floats one step of their values. Others must be equal.
local TOLERANCES = {
  f8e5m2 = { 0.25, 1e-5 },
  f8e4m3 = { 0.125, 1e-5 },
  bf16 = { 1.6e-2, 1e-5 },
  f16 = { 1e-3, 1e-5 },
  f32 = { 1.3e-6, 1e-5 },
  f64 = { 1e-7, 1e-7 },
}

---@param options table
---@param ... cuda.Buffer
---@return number rtol
---@return number atol
local function tolerances_for(options, ...)
  local found = {}
  for i, name in ipairs({ "rtol", "atol" }) do
    found[i] = options[name]
    if found[i] == nil then
      found[i] = 0
      for _, buffer in ipairs({ ... }) do
        found[i] = math.max(found[i], (TOLERANCES[dtype.scalar(buffer.dtype).part] or { 0, 0 })[i])
      end
    elseif check.type(found[i], name, "number") < 0 or found[i] ~= found[i] then
      check.expected(found[i], name, "0 or more")
    end
  end
  return found[1], found[2]
end

---@param work cuda.Workspace
---@param a cuda.Buffer
---@param b any
---@return cuda.Buffer expected on the device
local function read_expected(work, a, b)
  local scalar, lanes = dtype.split(a.dtype)
  local exact = dtype.is_complex(scalar) and "c128" or dtype.join(dtype.is_float(scalar) and "f64" or scalar, lanes)
  local expected
  if core.type(b) == "buffer" then
    expected = work:local_copy(b)
  else
    expected = work:operand(b, "the second operand", math.type(b) == "float" and lanes == 1 and "f64" or exact)
  end
  if core.type(b) ~= "buffer" and type(b) ~= "table" then
    return expected:broadcast(a.shape)
  elseif expected.shape ~= a.shape or dtype.lanes(expected.dtype) ~= lanes then
    check.fail("the shapes differ: %s %s and %s %s", a.dtype, a.shape, expected.dtype, expected.shape)
  end
  return expected
end

---@param number integer from 1, in row-major order
---@param shape integer[]
---@return integer[]
local function position_of(number, shape)
  local position, rest = {}, number - 1
  for axis = #shape, 1, -1 do
    position[axis], rest = rest % shape[axis] + 1, rest // shape[axis]
  end
  return position
end

---@param buffer cuda.Buffer
---@param position integer[]
---@return string
local function spell(buffer, position)
  local value = buffer:get(table.unpack(position))
  return type(value) == "number" and not core.column_type(buffer) and text.scalar(value, buffer.dtype)
    or tostring(value)
end

---@param a cuda.Buffer
---@param b cuda.Buffer
---@param rtol number
---@param atol number
---@return cuda.Buffer excess over the tolerance: infinite for a NaN, and below 0 only where they are close
local function excess_of(a, b, rtol, atol)
  local wide = (dtype.is_complex(a.dtype) or dtype.is_complex(b.dtype)) and "c128" or "f64"
  local x, y = a:astype(wide), b:astype(wide)
  local is_close = a:eq(b) | x:isnan() & y:isnan()
  if rtol > 0 or atol > 0 then -- Otherwise integers must be equal, even where their doubles are.
    is_close = is_close | api.isclose(x, y, { rtol = rtol, atol = atol })
  end
  local excess = (x - y):abs() - (y:abs() * rtol + atol)
  return api.where(is_close, -1, api.where(excess:isnan(), math.huge, excess:abs()))
end

---@param work cuda.Workspace
---@param a cuda.Buffer
---@param b cuda.Buffer
---@return cuda.Buffer excess 1 where they differ, and otherwise -1
local function excess_of_columns(work, a, b)
  local is_missing = work:keep(work:keep(a:ismissing()) & work:keep(b:ismissing()))
  return api.where(work:keep(work:keep(a:eq(b)) | is_missing), -1, 1)
end

---@param a cuda.Buffer
---@param b any
---@param options? cuda.Tolerances
function api.assert_close(a, b, options)
  local work <close> = Workspace.open(true):use(check.type(a, "the first operand", "buffer").device)
  options = check.options(options, OPTIONS)
  local rtol, atol = tolerances_for(options, a, core.type(b) == "buffer" and b or nil)
  a, b = work:local_copy(a), read_expected(work, a, b)
  if dtype.lanes(a.dtype) > 1 then
    a, b = a:split_lanes(), b:split_lanes()
  end
  local has_column = core.column_type(a) or core.column_type(b)
  local excess = work:keep(has_column and excess_of_columns(work, a, b) or api.fuse(excess_of)(a, b, rtol, atol))
  local count = work:keep(excess:ge(0)):sum()
  if count > 0 then
    local position = position_of(work:packed(excess):reshape(-1):argmax(), a.shape)
    check.fail(
      "%d of %d elements are not within rtol = %g and atol = %g; the worst, at %s, is %s where %s is expected",
      count,
      a.size,
      rtol,
      atol,
      text.list(position),
      spell(a, position),
      spell(b, position)
    )
  end
end
