-- What the messages of checked kernels call variables and files.
local symbols = require("cuda.kernels.compiler.symbols")

local names = {}

---A variable inside a function is mangled as _ZZ, the function, E, and its own name.
---@param symbol string
---@return string?
local function inner_name(symbol)
  for length, start in symbol:gmatch("E(%d+)()") do
    local stop = start + tonumber(length)
    if symbol:find("^_?_?%d*_?$", stop) and stop <= #symbol + 1 then
      return symbol:sub(start, stop - 1)
    end
  end
end

---@param symbol string
---@param is_shared boolean
---@param bytes integer
---@return string
function names.variable(symbol, is_shared, bytes)
  local name = symbol:find("^_ZZ") and inner_name(symbol) or symbols.source_name(symbol) or symbol
  return ("%s%s, %d bytes"):format(is_shared and "__shared__ " or "the variable ", name, bytes)
end

---Whether a file holds the user's own text, and not a header of ours or of the toolkit's.
---@param job cuda.Job
---@param path string as the compiler gives it
---@return boolean is_users
---@return string? name unless it is the source itself
function names.file(job, path)
  if path:match("[^/]*$") == job.name then
    return true
  end
  for name in pairs(job.headers) do
    if ("/" .. path):sub(-#name - 1) == "/" .. name then
      return true, name
    end
  end
  for _, folder in ipairs(job.folders) do
    if path:sub(1, #folder + 1) == folder .. "/" and not path:find("/lua%-cuda/[%w_/]+%.h$") then
      return true, path:sub(#folder + 2)
    end
  end
  return false
end

return names
