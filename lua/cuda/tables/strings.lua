-- Strings on a device: the launcher of kernels/runtime/text/strings.h.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local templates = require("cuda.kernels.templates")

---@class cuda.Strings
---@field bytes cuda.Buffer u8
---@field spans cuda.Buffer i64: each string's offset above 28 bits of length, or -1 for one that is missing

local KERNELS = templates.declare(
  "text/strings.h",
  { look_up = {}, measure_strings = {}, pack_strings = {}, compare_neighbours = {}, check_utf8 = {} }
)
local CTYPES = { bool = "bool", i32 = "int", i64 = "long long" }

templates.ready_made(KERNELS, function(add)
  add(KERNELS.look_up, { CTYPES.bool, CTYPES.i32, CTYPES.i64 })
  add(KERNELS.compare_neighbours)
  add(KERNELS.check_utf8)
  add(KERNELS.measure_strings)
  add(KERNELS.pack_strings)
end)

local SPAN_BITS = 28
local strings = { KERNELS = KERNELS, LONGEST = (1 << SPAN_BITS) - 1, MOST_BYTES = 1 << (63 - SPAN_BITS), MISSING = -1 }

---Launches a thread for each of `count` things, in whole warps.
---@param work cuda.Workspace
---@param template cuda.Template|cuda.Instance
---@param count integer
---@param ... any
function strings.launch(work, template, count, ...)
  if count > 0 then
    local instance = template.instances and template() or template --[[@as cuda.Instance]]
    work:launch(instance, { grid = (count + 255) // 256, block = 256 }, ...)
  end
end

---@param work cuda.Workspace
---@param bytes string
---@return cuda.Buffer temporary
function strings.upload_bytes(work, bytes)
  return work:temporary(#bytes, "u8"):copy(bytes)
end

---@param work cuda.Workspace
---@param list (string|false)[]
---@param first? integer the first entry to take
---@return cuda.Strings temporaries
function strings.upload(work, list, first)
  local parts, spans, offset = {}, {}, 0
  for i = first or 1, #list do
    local part = list[i]
    if part and #part > strings.LONGEST then
      check.fail("a label has a limit of 256 MiB, and one has %d bytes", #part)
    end
    spans[#spans + 1] = part and offset << SPAN_BITS | #part or strings.MISSING
    parts[#spans], offset = part or "", offset + (part and #part or 0)
  end
  return {
    bytes = strings.upload_bytes(work, table.concat(parts)),
    spans = work:keep(api.from(spans, "i64", { device = work.device })),
  }
end

---@param work cuda.Workspace
---@param given cuda.Strings
---@return cuda.Buffer ends a temporary with the running total of their lengths
---@return integer total
function strings.measure(work, given)
  local count = #given.spans
  local lengths <close> = work:result(count, "i64")
  strings.launch(work, KERNELS.measure_strings, count, lengths, given.spans, count)
  local ends = work:keep(lengths:cumsum())
  return ends, count > 0 and ends[-1] or 0
end

---Copies strings side by side, from a place in the target's bytes on.
---@param work cuda.Workspace
---@param target cuda.Strings
---@param offset integer
---@param given cuda.Strings
---@param ends cuda.Buffer as `measure` gives them
function strings.pack_into(work, target, offset, given, ends)
  local count = #given.spans
  strings.launch(
    work,
    KERNELS.pack_strings,
    count,
    target.bytes,
    target.spans,
    offset,
    ends,
    given.bytes,
    given.spans,
    count
  )
end

---@param work cuda.Workspace
---@param given cuda.Strings
---@return cuda.Strings temporaries with no other bytes
function strings.packed(work, given)
  local ends, total = strings.measure(work, given)
  local packed = { bytes = work:temporary(total, "u8"), spans = work:temporary(#given.spans, "i64") }
  strings.pack_into(work, packed, 0, given, ends)
  return packed
end

---This downloads all the bytes, so the strings should be packed.
---@param given cuda.Strings
---@return (string|false)[]
function strings.download(given)
  local bytes, list = given.bytes:bytes(), given.spans:totable()
  for i, span in ipairs(list) do
    local offset = span >> SPAN_BITS
    list[i] = span ~= strings.MISSING and bytes:sub(offset + 1, offset + (span & strings.LONGEST))
  end
  return list
end

---@param work cuda.Workspace
---@param entries cuda.Buffer packed, of bool, i32 or i64
---@param positions cuda.Buffer packed i32, which count from 1
---@param absent integer for any other position
---@return cuda.Buffer new
function strings.look_up(work, entries, positions, absent)
  local out, kernel = work:result(positions.shape, entries.dtype), KERNELS.look_up(CTYPES[entries.dtype])
  strings.launch(work, kernel, out.size, out, entries, #entries, positions, out.size, absent)
  return out
end

---@param work cuda.Workspace
---@param buffer cuda.Buffer 1-D
---@param used integer of its elements
---@param wanted integer
---@return cuda.Buffer same if it has room for so many, or else a new one with those that were used
function strings.with_room(work, buffer, used, wanted)
  if wanted <= #buffer then
    return buffer
  end
  local larger = work:result(math.max(wanted, used + used // 2), buffer.dtype)
  larger:slice({ 1, used }):copy(buffer:slice({ 1, used }))
  return larger
end

return strings
