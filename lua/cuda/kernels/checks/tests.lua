-- The PTX that tests an access: in line where the address's origin is known, and else by a call of gpu_checks.h.
local text = require("cuda.support.text")

local tests = {
  REGISTERS = ".reg .b64 %lc_64_<4>; .reg .b32 %lc_32_<4>; .reg .pred %lc_ok, %lc_p;",
  START = "mov.pred %lc_ok, 1;",
  WINDOW = "i8i8i8i8i8i8", -- of a parameter; tests.window gives the fields
}

local UNKNOWN, IN_SHARED, MISSES_VARIABLE = -1, -2, -3 -- as gpu_checks.h numbers them

-- The address is in %lc_W_0, its offset from the origin in %lc_W_1, and the limit in %lc_W_2. W is 32 or 64.
local AGAINST_PARAMETER = [[
ld.param.u64 %lc_64_1, [lua_cuda_windows+$low]; sub.s64 %lc_64_1, %lc_64_0, %lc_64_1;
ld.param.u64 %lc_64_2, [lua_cuda_windows+$limit];]]
local BELOW_LIMIT = [[
sub.s$w %lc_$w_2, %lc_$w_2, $last; max.s$w %lc_$w_2, %lc_$w_2, 0; setp.lt.and.u$w %lc_ok, %lc_$w_1, %lc_$w_2, %lc_ok;]]
local ALIGNED = "and.b$w %lc_$w_2, %lc_$w_0, $mask; setp.eq.and.u$w %lc_ok, %lc_$w_2, 0, %lc_ok;"
-- A wrong quotient gives a column that is out of range, and the call then judges exactly.
local COLUMN = [[
ld.param.u64 %lc_64_2, [lua_cuda_windows+$reciprocal]; mul.hi.u64 %lc_64_3, %lc_64_1, %lc_64_2;
ld.param.u64 %lc_64_2, [lua_cuda_windows+$pitch]; mul.lo.u64 %lc_64_3, %lc_64_3, %lc_64_2;
sub.u64 %lc_64_1, %lc_64_1, %lc_64_3; ld.param.u64 %lc_64_2, [lua_cuda_windows+$width];]]
local CALL = [[
{ .param .b64 lc_address; .param .b32 lc_bytes; .param .b32 lc_alignment; .param .b32 lc_origin; .param .b32 lc_site;
.param .b32 lc_verdict;
st.param.b64 [lc_address], %lc_64_0; st.param.b32 [lc_bytes], %lc_32_3; st.param.b32 [lc_alignment], $alignment;
st.param.b32 [lc_origin], $origin; st.param.b32 [lc_site], $site;
call (lc_verdict), lua_cuda_check, (lc_address, lc_bytes, lc_alignment, lc_origin, lc_site);
ld.param.b32 %lc_32_3, [lc_verdict]; }
setp.ne.and.u32 %lc_ok, %lc_32_3, 0, %lc_ok;]]

---What the tests in line know of an argument. A limit of 0 leaves every access to the call.
---@param range cuda.Range
---@return string
function tests.window(range)
  local rows = range.rows or {}
  local row = rows[1] or { pitch = 0, width = range.bytes }
  local reciprocal = row.pitch > 0 and (math.maxinteger // row.pitch + 1) * 2 or 0 -- just over 2^64 / pitch
  local dense_limit, limit_of_rows = #rows == 0 and range.bytes or 0, #rows <= 1 and range.bytes or 0
  return tests.WINDOW:pack(range.low, dense_limit, limit_of_rows, row.pitch, reciprocal, row.width)
end

---@param template string
---@param bits integer
---@param parts table
---@return string
local function fill(template, bits, parts)
  return text.fill(template:gsub("%$w%f[^%a]", tostring(bits)), parts)
end

---Addresses in the small spaces wrap at 32 bits.
---@param touch cuda.Touch
---@return integer
local function bits_of(touch)
  return (touch.space == "global" or touch.space == "generic") and 64 or 32
end

---@param touch cuda.Touch
---@param width_of fun(register: string): integer?
---@return string
local function load_address(touch, width_of)
  local bits, held = bits_of(touch), width_of(touch.base)
  local steps = { (held and held ~= bits and "cvt.u$w.u$held" or "mov.u$w") .. " %lc_$w_0, $base;" }
  local variable = not held and touch.origin and touch.origin.variable
  if variable and touch.space == "generic" then
    steps[#steps + 1] = ("cvta.%s.u64 %%lc_64_0, %%lc_64_0;"):format(variable.space)
  end
  steps[#steps + 1] = "add.s$w %lc_$w_0, %lc_$w_0, $offset;"
  if touch.stride then
    steps[#steps + 1] = "mov.u32 %lc_32_3, $stride; mul.wide.u32 %lc_64_3, %lc_32_3, $stride_bits;"
    steps[#steps + 1] =
      "shr.u64 %lc_64_3, %lc_64_3, 3; cvt.u$w.u64 %lc_$w_3, %lc_64_3; add.s$w %lc_$w_0, %lc_$w_0, %lc_$w_3;"
  end
  return fill(table.concat(steps, " "), bits, setmetatable({ held = held }, { __index = touch }))
end

---@param touch cuda.Touch
---@param variable cuda.PtxVariable
---@return string
local function against_variable(touch, variable)
  local steps = { "mov.u$w %lc_$w_1, $name;" }
  if touch.space == "generic" then
    steps[#steps + 1] = "cvta.$space.u64 %lc_64_1, %lc_64_1;"
  end
  steps[#steps + 1] = "sub.s$w %lc_$w_1, %lc_$w_0, %lc_$w_1;"
  steps[#steps + 1] = variable.bytes and "mov.u$w %lc_$w_2, $bytes;"
    or "mov.u32 %lc_32_2, %dynamic_smem_size; cvt.u$w.u32 %lc_$w_2, %lc_32_2;"
  return fill(table.concat(steps, " "), bits_of(touch), variable)
end

---Clears %lc_ok unless the touch is aligned and inside its origin.
---@param touch cuda.Touch
---@param width_of fun(register: string): integer?
---@param with_rows boolean allows for a parameter's padding, which takes longer
---@return string
function tests.in_line(touch, width_of, with_rows)
  local origin = touch.origin --[[@as cuda.Origin]]
  local parts, steps = { last = touch.bytes - 1, mask = touch.alignment - 1 }, { load_address(touch, width_of) }
  if origin.variable then
    steps[2] = against_variable(touch, origin.variable)
  else
    local at = (origin.slot - 1) * tests.WINDOW:packsize()
    parts.low, parts.limit = at, at + (with_rows and 16 or 8)
    parts.pitch, parts.reciprocal, parts.width = at + 24, at + 32, at + 40
    steps[2] = fill(AGAINST_PARAMETER .. (with_rows and BELOW_LIMIT .. COLUMN or ""), 64, parts)
  end
  steps[3] = fill(BELOW_LIMIT .. (touch.alignment > 1 and ALIGNED or ""), bits_of(touch), parts)
  return table.concat(steps, "\n")
end

---Clears %lc_ok, and notes a miss, unless the touch may go ahead.
---@param touch cuda.Touch
---@param width_of fun(register: string): integer?
---@return string
function tests.exactly(touch, width_of)
  local origin, steps = touch.origin or {}, {}
  local parts = { alignment = touch.alignment, site = touch.site }
  local bytes = ("mov.u32 %%lc_32_3, %s;"):format(touch.real_bytes or touch.bytes)
  if touch.unless then
    bytes = ("selp.u32 %%lc_32_3, 0, %d, %s;"):format(touch.bytes, touch.unless)
  end
  if origin.variable and not touch.real_bytes and not touch.unless then
    parts.origin = MISSES_VARIABLE
    steps[1] = "mov.pred %lc_p, %lc_ok; " .. tests.START .. tests.in_line(touch, width_of, false)
    steps[2] = fill("cvt.s64.s$w %lc_64_0, %lc_$w_1; @%lc_ok bra lc_fits_$site;", bits_of(touch), parts)
    steps[3] = bytes .. text.fill(CALL, parts)
    steps[4] = text.fill("lc_fits_$site: and.pred %lc_ok, %lc_ok, %lc_p;", parts)
    return table.concat(steps, "\n")
  end
  parts.origin = touch.space == "shared" and IN_SHARED or origin.parameter and origin.parameter - 1 or UNKNOWN
  local widening = touch.space == "shared" and "cvt.u64.u32 %lc_64_0, %lc_32_0;" or ""
  return table.concat({ load_address(touch, width_of), widening, bytes, text.fill(CALL, parts) }, "\n")
end

return tests
