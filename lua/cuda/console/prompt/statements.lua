-- The statements that have been entered at the prompt. Errors and profiles name them by their numbers.
local statements = {}

local entered = {} ---@type string[]

---@return string name of the next one, as Lua's messages give it
function statements.next_name()
  return "statement " .. #entered + 1
end

---@param statement string
function statements.add(statement)
  entered[#entered + 1] = statement
end

---@return string
function statements.last()
  return entered[#entered] or ""
end

---@param name string of a chunk
---@return string? source if it is a statement
function statements.source_of(name)
  return entered[math.tointeger(tonumber(name:match("^statement (%d+)$") or ""))]
end

---Quotes the line that a message names. If that is all of the last statement, the user has no need of its place.
---@param message string
---@return string
function statements.explain_place(message)
  local name, number, rest = message:match("^(statement %d+):(%d+): (.*)")
  local source, count = name and statements.source_of(name), 0
  if source and name == "statement " .. #entered and not source:find("\n.") then
    return rest
  end
  for line in (source or ""):gmatch("[^\n]*") do
    count = count + 1
    if count == tonumber(number) then
      return ("%s\n  at line %d of %s: %s"):format(rest, count, name, line:match("^%s*(.-)%s*$"))
    end
  end
  return message
end

return statements
