-- Saves a profile in Chrome's trace format: a track for the host, and one for each stream.
local output = require("cuda.files.output")
local text = require("cuda.support.text")

local SPAN = "i8c16i8dd" -- a ProfileSpan
local EVENT = '{"name":%s,"cat":"%s","ph":"X","pid":1,"tid":%d,"ts":%.3f,"dur":%.3f,"args":{"line":%s}}'
local TRACK = '{"name":"thread_name","ph":"M","pid":1,"tid":%d,"args":{"name":"%s"}}'

---@param words string
---@return string
local function json_string(words)
  local unsafe = utf8.len(words) and '[\0-\31"\\]' or '[\0-\31"\\\128-\255]'
  return '"' .. words:gsub(unsafe, function(character)
    return ("\\u%04x"):format(character:byte())
  end) .. '"'
end

---@param state cuda.ProfileState
---@param path string
return function(state, path)
  local events, tracks, track_count = {}, {}, 0
  for at = 1, #state.spans, SPAN:packsize() do
    local number, device, stream, start, time = SPAN:unpack(state.spans, at)
    local row, label = state.log[number + 1], device:match("^[^\0]*")
    local track = label == "" and "host" or ("%s, stream %d"):format(label, stream)
    if not tracks[track] then
      track_count = track_count + 1
      tracks[track], events[#events + 1] = track_count, TRACK:format(track_count, track)
    end
    local name, place = json_string(row.operation), json_string(("%s:%d"):format(row.file, row.line))
    events[#events + 1] =
      text.format(EVENT, name, row.kind, tracks[track], (start - state.start) * 1e3, time * 1e3, place)
  end
  local file <close> = output.create(path)
  local form = '{"displayTimeUnit":"ms","otherData":{"cut_short":%s},"traceEvents":[\n%s\n]}\n'
  file:write_text(form:format(state.is_cut_short, table.concat(events, ",\n")))
  file:commit()
end
