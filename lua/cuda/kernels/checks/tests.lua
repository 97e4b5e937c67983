-- The PTX that tests an access: in line against the likely memory, and exactly by a call of gpu_checks.h.
local ranges = require("cuda.kernels.checks.ranges")
local text = require("cuda.support.text")

local tests = {
  START = "mov.pred %lc_ok, 1; mov.u32 %lc_odd, 0;",
  FINISH = "setp.eq.and.u32 %lc_ok, %lc_odd, 0, %lc_ok;", -- one test of alignment serves all since the start
  WINDOW = "i8 i8i8i8i8i8 i8I4I4", -- of a parameter; tests.window gives the fields
}

-- It starts each function. The assembler drops the bounds of shared memory where no test reads them.
tests.PROLOGUE = text.fill(
  [[
.reg .b64 %lc_64_<4>; .reg .b32 %lc_32_<4>, %lc_odd, %lc_shared_start, %lc_shared_bytes;
.reg .pred %lc_ok, %lc_p, %lc_inside;
ld.global.nc.v4.u32 {%lc_32_0, %lc_32_1, %lc_32_2, %lc_32_3}, [lua_cuda_checks+$at];
mov.u32 %lc_shared_start, lua_cuda_dynamic_shared; add.s32 %lc_shared_start, %lc_shared_start, %lc_32_0;
sub.s32 %lc_shared_bytes, %lc_32_2, %lc_32_0;]],
  { at = 16 * ranges.LIKELY }
)

local UNKNOWN, IN_SHARED, OUTSIDE_VARIABLE = -1, -2, -3 -- as gpu_checks.h numbers them
local TOP_AT = { [1] = 8, [2] = 16, [4] = 24, [8] = 32, [16] = 40 }
local RECIPROCAL_AT, PITCH_AT, WIDTH_AT = 48, 56, 60

-- The address is in %lc_$w_0, where $w is 32 or 64.
local ALIGNED = "cvt.u32.u$w %lc_32_2, %lc_$w_0; and.b32 %lc_32_2, %lc_32_2, $mask; or.b32 %lc_odd, %lc_odd, %lc_32_2;"
local IN_PARAMETER = [[
ld.param.u64 %lc_64_1, [lua_cuda_windows+$low]; setp.ge.and.s64 %lc_ok, %lc_64_0, %lc_64_1, %lc_ok;
ld.param.u64 %lc_64_2, [lua_cuda_windows+$top]; add.s64 %lc_64_3, %lc_64_0, $last_element;
setp.le.and.s64 %lc_ok, %lc_64_3, %lc_64_2, %lc_ok;]]
local IN_ROW = [[
sub.s64 %lc_64_1, %lc_64_0, %lc_64_1; cvt.u32.u64 %lc_32_1, %lc_64_1;
ld.param.v2.u32 {%lc_32_2, %lc_32_3}, [lua_cuda_windows+$reciprocal];
mul.hi.u32 %lc_32_2, %lc_32_1, %lc_32_2; cvt.u64.u32 %lc_64_2, %lc_32_2;
mad.wide.u32 %lc_64_2, %lc_32_1, %lc_32_3, %lc_64_2; mov.b64 {%lc_32_3, %lc_32_2}, %lc_64_2;
ld.param.u32 %lc_32_3, [lua_cuda_windows+$pitch]; mul.lo.u32 %lc_32_2, %lc_32_2, %lc_32_3;
sub.u32 %lc_32_1, %lc_32_1, %lc_32_2; add.u32 %lc_32_1, %lc_32_1, $bytes;
ld.param.u32 %lc_32_3, [lua_cuda_windows+$width]; setp.le.and.u32 %lc_ok, %lc_32_1, %lc_32_3, %lc_ok;]]
local IN_LIKELY = [[
ld.global.nc.v2.u64 {%lc_64_1, %lc_64_2}, [lua_cuda_checks+$at]; setp.ge.s64 %lc_p, %lc_64_0, %lc_64_1;
setp.le.and.s64 %lc_p, %lc_64_3, %lc_64_2, %lc_p; or.pred %lc_inside, %lc_inside, %lc_p;]]
local IN_ALL_SHARED = "sub.s32 %lc_32_1, %lc_32_0, %lc_shared_start; mov.u32 %lc_32_2, %lc_shared_bytes;"
-- With the offset in %lc_$w_1 and the variable's size in %lc_$w_2.
local IN_VARIABLE = [[
sub.s$w %lc_$w_2, %lc_$w_2, $last_byte; max.s$w %lc_$w_2, %lc_$w_2, 0;
setp.lt.and.u$w %lc_ok, %lc_$w_1, %lc_$w_2, %lc_ok;]]
-- Adds a zero that the assembler cannot see through. It would else move this work out of loops, and spill.
local OPAQUE = [[
mov.u32 %lc_32_3, %smid; shr.u32 %lc_32_3, %lc_32_3, 31;
cvt.u$w.u32 %lc_$w_3, %lc_32_3; add.s$w %lc_$w_0, %lc_$w_0, %lc_$w_3;]]
local STRIDE = [[
mov.u32 %lc_32_3, $stride; mul.wide.u32 %lc_64_3, %lc_32_3, $stride_bits; shr.u64 %lc_64_3, %lc_64_3, 3;
cvt.u$w.u64 %lc_$w_3, %lc_64_3; add.s$w %lc_$w_0, %lc_$w_0, %lc_$w_3;]]
local CALL = [[
{ .param .b64 lc_address; .param .b32 lc_bytes; .param .b32 lc_alignment; .param .b32 lc_provenance;
.param .b32 lc_site; .param .b32 lc_verdict;
st.param.b64 [lc_address], %lc_64_0; st.param.b32 [lc_bytes], %lc_32_3; st.param.b32 [lc_alignment], $alignment;
st.param.b32 [lc_provenance], $provenance; st.param.b32 [lc_site], $site;
call (lc_verdict), lua_cuda_check, (lc_address, lc_bytes, lc_alignment, lc_provenance, lc_site);
ld.param.b32 %lc_32_3, [lc_verdict]; }
setp.ne.and.u32 %lc_ok, %lc_32_3, 0, %lc_ok;]]

---What the tests in line know of an argument: its first address, the last for each size of element, and its rows.
---They work out a row in 32 bits, and know one kind of gap. Any other range seems empty, and the call judges.
---@param range cuda.Range
---@return string
function tests.window(range)
  local rows = range.rows or {}
  local is_simple = #rows == 0 or #rows == 1 and range.bytes < 1 << 31
  local high = range.low + (is_simple and range.bytes or 0)
  local reciprocal, pitch, width = 0, 0, 0xffffffff
  if #rows == 1 and is_simple then
    pitch, width = rows[1].pitch, rows[1].width
    reciprocal = (math.maxinteger // pitch + 1) * 2 -- just over 2^64 / pitch
  end
  return tests.WINDOW:pack(range.low, high - 1, high - 2, high - 4, high - 8, high - 16, reciprocal, pitch, width)
end

---Addresses in the small spaces wrap at 32 bits.
---@param template string
---@param access cuda.Access
---@param parts table
---@return string
local function fill(template, access, parts)
  local bits = (access.space == "global" or access.space == "generic") and "64" or "32"
  return text.fill(template:gsub("%$w%f[^%a]", bits), setmetatable(parts, { __index = access }))
end

---@param access cuda.Access
---@param width_of fun(register: string): integer?
---@param is_seldom boolean
---@return string
local function load_address(access, width_of, is_seldom)
  local held = width_of(access.base)
  local steps = { (held and "cvt.u$w.u$held" or "mov.u$w") .. " %lc_$w_0, $base;" }
  local variable = not held and access.provenance and access.provenance.variable
  if variable and access.space == "generic" then
    steps[#steps + 1] = ("cvta.%s.u64 %%lc_64_0, %%lc_64_0;"):format(variable.space)
  end
  if is_seldom then
    steps[#steps + 1] = OPAQUE
  end
  steps[#steps + 1] = "add.s$w %lc_$w_0, %lc_$w_0, $offset;"
  if access.stride then
    steps[#steps + 1] = STRIDE
  end
  return fill(table.concat(steps, " "), access, { held = held })
end

---@param access cuda.Access
---@param variable cuda.PtxVariable
---@return string
local function in_variable(access, variable)
  local steps = { "mov.u$w %lc_$w_1, $name;" }
  if access.space == "generic" then
    steps[#steps + 1] = ("cvta.%s.u64 %%lc_64_1, %%lc_64_1;"):format(variable.space)
  end
  steps[#steps + 1] = "sub.s$w %lc_$w_1, %lc_$w_0, %lc_$w_1;"
  steps[#steps + 1] = variable.bytes and "mov.u$w %lc_$w_2, $size;"
    or "mov.u32 %lc_32_2, %dynamic_smem_size; cvt.u$w.u32 %lc_$w_2, %lc_32_2;"
  steps[#steps + 1] = IN_VARIABLE
  return fill(
    table.concat(steps, " "),
    access,
    { name = variable.name, size = variable.bytes, last_byte = access.bytes - 1 }
  )
end

---@param access cuda.Access
---@param provenance cuda.Provenance
---@return string
local function in_parameter(access, provenance)
  local at, element = (provenance.slot - 1) * tests.WINDOW:packsize(), math.min(access.alignment, 16)
  local parts = { low = at, top = at + TOP_AT[element], last_element = access.bytes - element }
  parts.reciprocal, parts.pitch, parts.width = at + RECIPROCAL_AT, at + PITCH_AT, at + WIDTH_AT
  return fill(IN_PARAMETER .. (provenance.has_rows and IN_ROW or ""), access, parts)
end

---For an address of unknown provenance.
---@param access cuda.Access
---@return string
local function in_likely(access)
  if access.space == "shared" then
    return fill(IN_ALL_SHARED .. IN_VARIABLE, access, { last_byte = access.bytes - 1 })
  end
  local steps = { "mov.pred %lc_inside, 0; add.s64 %lc_64_3, %lc_64_0, $bytes;" }
  for number = 0, ranges.LIKELY - 1 do
    steps[#steps + 1] = text.fill(IN_LIKELY, { at = 16 * number })
  end
  return fill(table.concat(steps, "\n") .. " and.pred %lc_ok, %lc_ok, %lc_inside;", access, {})
end

---@param access cuda.Access
---@return string
local function in_provenance(access)
  local provenance = access.provenance
  if not provenance then
    return in_likely(access)
  end
  return provenance.variable and in_variable(access, provenance.variable) or in_parameter(access, provenance)
end

---Clears %lc_ok, by tests.FINISH, unless the access is aligned and inside its provenance.
---@param access cuda.Access
---@param width_of fun(register: string): integer?
---@param is_seldom? boolean
---@return string
function tests.in_line(access, width_of, is_seldom)
  return table.concat({
    load_address(access, width_of, is_seldom or false),
    in_provenance(access),
    access.alignment > 1 and fill(ALIGNED, access, { mask = access.alignment - 1 }) or nil,
  }, "\n")
end

---Clears %lc_ok, and notes a bad access, unless the access may go ahead.
---@param access cuda.Access
---@param width_of fun(register: string): integer?
---@return string
function tests.exactly(access, width_of)
  local provenance = access.provenance or {}
  local bytes = ("mov.u32 %%lc_32_3, %s;"):format(access.real_bytes or access.bytes)
  if access.unless then
    bytes = ("selp.u32 %%lc_32_3, 0, %d, %s;"):format(access.bytes, access.unless)
  end
  if provenance.variable and not access.real_bytes and not access.unless then
    return table.concat({
      "mov.pred %lc_p, %lc_ok; " .. tests.START,
      tests.in_line(access, width_of, true) .. tests.FINISH,
      fill("cvt.s64.s$w %lc_64_0, %lc_$w_1; @%lc_ok bra lc_fits_$site;", access, {}),
      bytes,
      fill(CALL .. "\nlc_fits_$site: and.pred %lc_ok, %lc_ok, %lc_p;", access, { provenance = OUTSIDE_VARIABLE }),
    }, "\n")
  end
  local known = access.space == "shared" and IN_SHARED or provenance.parameter and provenance.parameter - 1 or UNKNOWN
  return table.concat({
    load_address(access, width_of, true),
    access.space == "shared" and "cvt.u64.u32 %lc_64_0, %lc_32_0;" or "",
    bytes,
    fill(CALL, access, { provenance = known }),
  }, "\n")
end

return tests
