-- The record in which the CPU device reports a race, an unwritten read or a missed barrier: the CpuHazard of
-- kernels/runtime/cpu/host.h.
local jobs = require("cuda.kernels.compiler.job")

---@class cuda.Party
---@field thread integer in its block
---@field deed string
---@field frames integer[]
---@field file? string
---@field line? integer

---@class cuda.Hazard
---@field kind "unwritten"|"race"|"other barrier"|"skipped barrier"
---@field block integer
---@field offset integer from the start of dynamic shared memory
---@field bytes integer
---@field parties cuda.Party[] the later first

local HEAD, PARTY = "i4i4i8i8i8", "i4i4i8i8i8i8i8"
local KINDS = { "unwritten", "race", "other barrier", "skipped barrier" }
local DEEDS = { [0] = "read", "wrote" }

local hazards = { BYTES = HEAD:packsize() + 2 * PARTY:packsize() }

---Threads that return early are right on a GPU, and those that an `if` leads past a barrier may not be. Both just end
---without reaching it, so only the source tells them apart.
---@param job cuda.Job
---@param name string of the kernel
---@return boolean
local function may_return(job, name)
  local body = jobs.blank_comments(job.source):match("%f[%w_]" .. name:match("([%w_]+)%f[<\0]") .. "%s*%b()%s*(%b{})")
  return not body or body:find("%f[%w_]return%s*;") ~= nil
end

---@param job cuda.Job
---@param name string
---@return string
function hazards.empty_record(job, name)
  return string.pack("i4", may_return(job, name) and 1 or 0) .. ("\0"):rep(hazards.BYTES - 4)
end

---@param record string
---@return cuda.Hazard?
function hazards.unpack(record)
  local _, kind, block, offset, bytes, at = HEAD:unpack(record)
  local parties = {}
  for i = 1, 2 do
    local fields = { PARTY:unpack(record, at) }
    at = table.remove(fields)
    parties[i] = {
      thread = fields[1],
      deed = DEEDS[fields[2]] or "atomically updated",
      line = fields[3] > 0 and fields[3] or nil,
      frames = { table.unpack(fields, 4) },
    }
  end
  return KINDS[kind] and { kind = KINDS[kind], block = block, offset = offset, bytes = bytes, parties = parties }
end

return hazards
