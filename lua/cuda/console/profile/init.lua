-- cuda.profile. The core keeps one log while anything profiles, and a profile is the difference of two readings.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local core = require("cuda.core")
local text = require("cuda.support.text")

---@class cuda.LogRow: cuda.ProfileRow
---@field kind "device"|"queued transfer"|"waiting"|"element"|"transferring"|"compiling"

---@class cuda.ProfileState: cuda.Profile
---@field start number the clock when it began
---@field log cuda.LogRow[] as the spans number them
---@field spans string
---@field is_cut_short boolean later spans were not kept

local profile = {}

local FEWEST_ELEMENTS = 10 -- that make a loop
local ELEMENT_NOTE = "%s:%d waited for %d single elements, %.3f ms in all. Work on whole buffers there, or fetch "
  .. "them at once with :totable()."
local TOTALS = { waiting = "waiting", element = "waiting", transferring = "transferring", compiling = "compiling" }

---@param state cuda.ProfileState
---@param row cuda.LogRow
local function add_row(state, row)
  local total = TOTALS[row.kind]
  if total then
    state[total] = state[total] + row.time
  else
    local shown = { file = row.file, line = row.line, operation = row.operation, calls = row.calls, time = row.time }
    shown.bytes, shown.rate = row.bytes, row.bytes > 0 and row.time > 0 and row.bytes / row.time / 1e6 or nil
    table.insert(state.rows, text.record(shown))
    state.device_time = state.device_time + row.time
  end
  if row.kind == "queued transfer" then
    state.transferring = state.transferring + row.time
  elseif row.kind == "element" and row.calls >= FEWEST_ELEMENTS then
    table.insert(state.notes, text.format(ELEMENT_NOTE, row.file, row.line, row.calls, row.time))
  end
end

---Starts to profile. It goes on until what this gives is closed.
---@return any running
---@return fun(): cuda.Profile read gives the profile so far
function profile.start()
  local running = core.start_profile()
  local succeeded, problem, before, first_span = pcall(core.read_profile, running)
  if not succeeded then
    local _ <close> = running
    error(problem, 0)
  end
  local start = core.clock()
  return running,
    function()
      local stop, log, span_count, spans = core.read_profile(running, first_span)
      local state = { rows = {}, notes = {}, device_time = 0.0, waiting = 0.0, transferring = 0.0, compiling = 0.0 }
      state.elapsed, state.start, state.log, state.spans = stop - start, start, log, spans
      state.is_cut_short = span_count == core.max_profile_spans
      for number, row in ipairs(log) do
        if before[number] then
          for _, field in ipairs({ "calls", "time", "bytes" }) do
            row[field] = row[field] - before[number][field]
          end
        end
        if row.calls > 0 then
          add_row(state, row)
        end
      end
      table.sort(state.rows, function(a, b)
        return a.time > b.time
      end)
      return core.new_object("profile", state)
    end
end

---@param f function
---@param ... any
---@return cuda.Profile
---@return any ...
function api.profile(f, ...)
  check.callable(f, "what is profiled")
  local _ <close>, read = profile.start()
  local results = table.pack(f(...))
  return read(), table.unpack(results, 1, results.n)
end

local FIELDS = { "rows", "notes", "elapsed", "device_time", "waiting", "transferring", "compiling" }
class.compute("profile", FIELDS, function(object, field)
  return core.state_of_object(object, "profile")[field]
end)

class.extend("profile", {
  __tostring = function(object)
    return require("cuda.console.profile.summary")(core.state_of_object(object, "profile"))
  end,
})

---@param self cuda.Profile
---@param path string
class.methods("profile").save = function(self, path)
  require("cuda.console.profile.trace")(core.state_of_object(self, "profile"), check.type(path, "the path", "string"))
end

return profile
