-- Explains mistakes that Lua's own rules hide, from the text of a script or a statement.
local core = require("cuda.core")

local traps = {}

local COMPARISONS = " eq ne lt le gt ge isnan isinf isfinite ismissing isin "
local OPERATORS = { ["and"] = "a & b", ["or"] = "a | b", ["not"] = "~a" }

---Calls `use` with each string in long brackets, and gives the code without its strings and comments.
---@param source string
---@param use fun(level: string, contents: string, last: integer)
---@return string
local function scan(source, use)
  local parts, at = {}, 1
  while true do
    local first = source:find("[-\"'[]", at)
    parts[#parts + 1] = source:sub(at, (first or 0) - 1)
    if not first then
      return table.concat(parts)
    end
    local dashes, level, inside = source:match("^(%-?%-?)%[(=*)%[()", first)
    local quote = source:match("^[\"']", first)
    if level and #dashes ~= 1 then
      local last, stop = source:find("]" .. level .. "]", inside, true)
      if last and dashes == "" then
        use(level, source:sub(inside, last - 1), last)
      end
      at = (stop or #source) + 1
    elseif quote then
      at = first + 1
      while at <= #source and source:sub(at, at) ~= quote do
        at = at + (source:sub(at, at) == "\\" and 2 or 1)
      end
      at = at + 1
    elseif source:find("^%-%-", first) then
      at = source:match("[^\n]*()", first)
    else
      parts[#parts + 1], at = source:sub(first, first), first + 1
    end
  end
end

---In a kernel's source, x[i[j]] ends a string that started with two brackets.
---@param source string which Lua could not compile
---@return string advice empty, or a line that starts with a line end
function traps.explain_brackets(source)
  local advice = ""
  scan(source, function(level, contents, last)
    if advice == "" and level == "" and contents:gsub("%b[]", ""):find("%[[^\n]*$") then
      local place = source:sub(1, last + 1):match("[^\n]*$"):match("%S*$")
      advice = ("\nThe ]] in '%s' ends the string that [[ started. Put the string between [=[ and ]=] instead."):format(
        place
      )
    end
  end)
  return advice
end

---@param name? string of a global
---@param method? string
---@return boolean whether the one holds a mask, or the other gives one
local function is_mask(name, method)
  local value = rawget(_G, name or "")
  if core.type(value) == "buffer" then
    return not value.freed and value.dtype == "bool"
  end
  return method ~= nil and COMPARISONS:find(" " .. method .. " ", 1, true) ~= nil
end

---Lua takes any buffer for true, and no metamethod can change that.
---@param statement string
---@return string? warning if `and`, `or` or `not` has masks for operands
function traps.warn_of_logic(statement)
  local code = " " .. scan(statement, function() end) .. ";"
  for first, word, after in code:gmatch("()%f[%w_](%l+)%f[^%w_]()") do
    if OPERATORS[word] then
      local left, right = code:sub(1, first - 1), code:sub(after)
      local has_left = is_mask(left:match("[^%w_.:]([%a_][%w_]*)%s*$"), left:match(":(%w+)%s*%b()%s*$"))
      local has_right =
        is_mask(right:match("^%s*([%a_][%w_]*)%s*[]),;]"), right:match("^%s*[%w_.]+:(%w+)%s*%b()%s*[^%s:.[]"))
      if has_right and (has_left or word == "not") then
        return ("note: Lua's `%s` takes a whole buffer for true; for masks, write %s"):format(word, OPERATORS[word])
      end
    end
  end
end

return traps
