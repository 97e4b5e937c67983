-- cuda.concat and cuda.stack of frames and columns. The C core comes here for anything but plain buffers.
local Workspace = require("cuda.arrays.workspace")
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local frames = require("cuda.tables.frame")
local recoding = require("cuda.tables.recoding")
local registry = require("cuda.arrays.registry")
local widening = require("cuda.tables.widening")

---@param join function cuda.concat or cuda.stack
---@param parts any[] which are replaced
---@param model cuda.Buffer the first that is a column
---@param axis any
---@return cuda.Buffer
local function join_columns(join, parts, model, axis)
  local work <close> = Workspace.open()
  local joint, given = core.column_type(model), table.move(parts, 1, #parts, 1, {})
  for i, part in ipairs(parts) do
    check.type(part, ("entry %d of the list"):format(i), "buffer", "string", "table")
    if type(part) == "userdata" and columns.type_of(part) ~= columns.type_of(model) then
      check.fail("entry %d of the list is %s, and another is %s", i, columns.type_of(part), columns.type_of(model))
    end
    parts[i] = type(part) == "string" and { part } or part
    if not joint.labels then
      parts[i] = joint:encode(parts[i], model)
    end
  end
  local name = joint.labels and "i32" or model.dtype
  joint = joint.labels and recoding.unify(parts, model) or joint
  for i, part in ipairs(parts) do
    if type(part) == "userdata" and not rawequal(part, given[i]) then
      work:keep(part)
    end
    if type(part) == "table" or part.dtype ~= name then
      parts[i] = work:keep(api.from(part, name, { device = model.device }))
    end
  end
  return core.make_column(join(parts, axis), joint)
end

---@param parts any[]
---@return cuda.Frame
local function join_frames(parts)
  local first = frames.state_of(parts[1])
  for i, part in ipairs(parts) do
    local state = frames.state_of(check.type(part, ("entry %d of the list"):format(i), "frame"))
    for _, name in ipairs(#state.names > #first.names and state.names or first.names) do
      if not first.buffers[name] or not state.buffers[name] then
        check.fail("only one of frames 1 and %d has the column '%s'", i, name)
      end
    end
  end
  return frames.new(first.names, function(name)
    local buffers = {}
    for i, part in ipairs(parts) do
      buffers[i] = part[name]
    end
    return widening.concat(name, buffers)
  end)
end

---@param parts any[] the core's own copy of the list
---@param axis any
---@param adds_axis boolean
---@return any
local function join_any(parts, axis, adds_axis)
  if core.type(parts[1]) == "frame" then
    if adds_axis or axis ~= nil and axis ~= 1 then
      check.fail("frames are joined only by cuda.concat, along their rows; assign columns to add them")
    end
    return join_frames(parts)
  end
  for _, part in ipairs(parts) do
    if core.column_type(part) then
      return join_columns(adds_axis and core.stack or core.concat, parts, part, axis)
    end
  end
  for i, part in ipairs(parts) do
    check.type(part, i == 1 and "the first of the list" or ("entry %d of the list"):format(i), "buffer")
  end
end

for name, adds_axis in pairs({ concat = false, stack = true }) do
  registry.add("cuda." .. name, {
    call = core[name],
    -- The core calls this rule itself, with the arguments alone.
    columns = function(parts, axis)
      return join_any(parts --[[@as any[] ]], axis, adds_axis)
    end,
  })
end
