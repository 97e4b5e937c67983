-- The headers that every run-time kernel can include.
local core = require("cuda.core")

local headers = {}

-- What these declare is built in, or in standard.h.
local EMPTY = [[assert.h cassert math.h cmath stdio.h cstdio stdlib.h cstdlib stddef.h cstddef string.h cstring float.h
  cfloat limits.h climits cuda.h cuda_runtime.h cuda_runtime_api.h device_launch_parameters.h device_functions.h]]
local ABSENT_ON_CPU = {
  ["cooperative_groups.h"] = "cooperative groups",
  ["cooperative_groups/reduce.h"] = "cooperative groups",
  ["cub/cub.cuh"] = "CUB",
  ["mma.h"] = "wmma",
}

local built_in = {} ---@type table<string, {files: table<string, string>, hash: string}>

---@param kind string
---@return {files: table<string, string>, hash: string}
function headers.built_in(kind)
  if built_in[kind] then
    return built_in[kind]
  end
  local files, hashes = {}, {}
  -- Ours go in a folder of their own, so that they hide none of the user's.
  for name, contents in pairs(core.list_headers()) do
    files[name == "vector_math.h" and name or "lua-cuda/" .. name] =
      contents:gsub('#include "(.-)"', "#include <lua-cuda/%1>")
  end
  local function add(names, contents)
    for name in names:gmatch("%S+") do
      files[name] = contents
    end
  end
  add(EMPTY, "")
  add("stdint.h cstdint", "#include <lua-cuda/integers.h>\n")
  if kind == "cpu" then
    add("cuda_fp16.h cuda_bf16.h", "#include <lua-cuda/cpu/half.h>\n")
    add("vector_types.h vector_functions.h", "")
    for name, feature in pairs(ABSENT_ON_CPU) do
      add(name, ('#error "the CPU device has no %s; this kernel needs a GPU"\n'):format(feature))
    end
  end
  for name, contents in pairs(files) do
    hashes[#hashes + 1] = core.hash(name .. contents)
  end
  table.sort(hashes)
  built_in[kind] = { files = files, hash = core.hash(table.concat(hashes)) }
  return built_in[kind]
end

---Whether the user's folders hold a header of this name, which then comes before ours.
---@param job cuda.Job
---@param name string
---@return boolean
function headers.is_shadowed(job, name)
  for _, folder in ipairs(job.folders) do
    if core.describe_path(folder .. "/" .. name) then
      return true
    end
  end
  return false
end

---The headers to put before the source. nvcc's own bring in <stdint.h>, and source that was written for
---NVRTC defines those types itself.
---@param job cuda.Job
---@return string[]
function headers.prelude(job)
  local defines_integers = job.source:find("typedef[^;]*int%d+_t%s*;") or job.source:find("using%s+u?int%d+_t")
  return { "lua-cuda/standard.h", not defines_integers and "lua-cuda/integers.h" or nil }
end

return headers
