-- Buffers of positions, and what is done with those that are out of range.
local check = require("cuda.support.check")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local templates = require("cuda.kernels.templates")
local text = require("cuda.support.text")

---@class cuda.Positions
---@field buffer cuda.Buffer packed
---@field shape integer[] empty for one Lua number
---@field ctype string
---@field extent integer
---@field origin integer
---@field outside string
---@field rule string as kernels/runtime/positions.h takes it
---@field first_bad any a buffer that kernels note errors in, or null
---@field private downloaded? cuda.Buffer its copy on the host
---@field private place string
local Positions = { KERNELS = templates.declare("positions.h", { find_bad = {} }) }
Positions.__index = Positions

---@return string[] ctypes that positions may have
function Positions.ctypes()
  local ctypes = {}
  for i, name in ipairs(dtype.INTEGERS) do
    ctypes[i] = core.dtype(name).ctype
  end
  return ctypes
end

templates.ready_made(Positions.KERNELS, function(add)
  add(Positions.KERNELS.find_bad, Positions.ctypes())
end)

local OUTSIDE = { error = 0, clamp = 1, wrap = 2, fill = 3 }
local CHECKED_CHUNK = 4096
-- Each bad position reads the flag, which for a few may be in the host's memory.
Positions.FEW = 1 << 14

---@class cuda.PositionRule
---@field extent integer
---@field origin integer
---@field counts_from_end? boolean
---@field outside? string
---@field place string where the positions lead, for errors

---@param rule cuda.PositionRule
---@param outside string
---@return string
function Positions.pack_rule(rule, outside)
  return string.pack("jji4i4", rule.origin, rule.extent, rule.counts_from_end and 1 or 0, OUTSIDE[outside])
end

---@param work cuda.Workspace
---@param given any
---@param rule cuda.PositionRule
---@return cuda.Positions
function Positions.new(work, given, rule)
  local outside = check.choice(rule.outside == nil and "error" or rule.outside, "outside", OUTSIDE)
  local buffer = work:operand(check.type(given, "the positions", "buffer", "table", "number"), "the positions", "i64")
  if not dtype.is_integer(buffer.dtype) or dtype.lanes(buffer.dtype) > 1 then
    check.fail("positions are integers, not %s; convert them with :astype, or a mask with :nonzero", buffer.dtype)
  elseif rule.extent == 0 and buffer.size > 0 and (outside == "clamp" or outside == "wrap") then
    check.fail("cannot %s positions to %s, which is empty", outside, rule.place)
  elseif outside == "error" then
    core.check_not_recording("check positions (give the option `outside`)")
  end
  local first_bad = core.null
  if outside == "error" and buffer.size <= Positions.FEW then
    first_bad = work:keep(core.new_flag(work.device))
  elseif outside == "error" then
    first_bad = work:temporary(1, "i64"):fill(-1)
  end
  return setmetatable({
    buffer = work:packed(buffer),
    shape = type(given) == "number" and {} or buffer.shape,
    ctype = core.dtype(buffer.dtype).ctype,
    extent = rule.extent,
    origin = rule.origin,
    outside = outside,
    place = rule.place,
    rule = Positions.pack_rule(rule, outside),
    first_bad = first_bad,
  }, Positions)
end

---@param work cuda.Workspace
---@param given any
---@param buffer cuda.Buffer that the positions lead into
---@param axis integer
---@param options table with `origin` and `outside`
---@return cuda.Positions
function Positions.along(work, given, buffer, axis, options)
  local origin = options.origin == nil and 1 or check.integer(options.origin, "origin")
  if origin ~= 0 and origin ~= 1 then
    check.expected(origin, "origin", "0 or 1")
  end
  return Positions.new(work, given, {
    extent = buffer.shape[axis],
    origin = origin,
    counts_from_end = origin == 1,
    outside = options.outside,
    place = "axis " .. axis,
  })
end

---The strides of the packed positions, as counts.
---@return integer[]
function Positions:strides()
  local strides, stride = {}, 1
  for axis = #self.shape, 1, -1 do
    strides[axis], stride = self.shape[axis] > 1 and stride or 0, stride * self.shape[axis]
  end
  return strides
end

---Looks for a bad position in a launch of its own.
---@param work cuda.Workspace
---@param skipped integer how many of the first positions to leave to other kernels
function Positions:find_bad(work, skipped)
  local kernel, count = Positions.KERNELS.find_bad(self.ctype), self.buffer.size
  local config = { grid = (count - skipped + CHECKED_CHUNK - 1) // CHECKED_CHUNK, block = 256 }
  work:launch(kernel, config, self.first_bad, self.buffer, skipped, count, CHECKED_CHUNK, self.rule)
end

---Sends the host what the queued kernels find, so that `check` waits for no later work.
---@param work cuda.Workspace
function Positions:download_first_bad(work)
  if self.buffer.size <= Positions.FEW then
    -- The flag is already in the host's memory, so later kernels get another, which nothing waits for.
    self.downloaded, self.first_bad = self.first_bad, work:temporary(1, "i64")
  else
    self.downloaded = work:keep(self.first_bad:to("pinned"))
  end
  core.fence(self.downloaded)
end

---Waits for the kernels that have read the positions, and raises if they found a bad one.
function Positions:check()
  local index = self.outside == "error" and core.read_expecting(self.downloaded or self.first_bad, -1) or -1
  if index < 0 then
    return
  end
  local entry, rest = {}, index
  for axis = self.buffer.ndim, 1, -1 do
    entry[axis], rest = rest % self.buffer.shape[axis] + 1, rest // self.buffer.shape[axis]
  end
  local position = self.buffer:reshape(-1)[index + 1]
  local hint = position == 0
    and self.origin == 1
    and "; positions start at 1, unless origin = 0 is given to take or put"
  check.fail(
    "entry %s of the positions is %s, which is out of range for %s, of extent %d%s",
    #entry == 1 and entry[1] or text.list(entry),
    text.scalar(position, self.buffer.dtype),
    self.place,
    self.extent,
    hint or ""
  )
end

return Positions
