-- A short answer for each function of CUDA's runtime, and of its kernels, that has no entry of its own. A paragraph of
-- cuda_names.txt is an answer, and then its names, in which braces list choices as a shell's do.
local system = require("cuda.support.system")

local PATH = system.folder_of_caller() .. "/cuda_names.txt"

---@param pattern string
---@param use fun(name: string)
local function expand(pattern, use)
  local before, choices, after = pattern:match("^(.-){(.-)}(.*)")
  if not before then
    return use(pattern)
  end
  for choice in choices:gmatch("[^,]*") do
    expand(before .. choice .. after, use)
  end
end

---@return table<string, string> answers by name
return function()
  local answers = {}
  for answer, patterns in (assert(system.read(PATH)) .. "\n"):gmatch("([^\n]+)\n(.-)\n\n") do
    for pattern in patterns:gmatch("%S+") do
      expand(pattern, function(name)
        answers[name] = answer
      end)
    end
  end
  return answers
end
