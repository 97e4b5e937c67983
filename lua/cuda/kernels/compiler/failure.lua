-- The error for source that did not compile. It leads with any host code, which the compilers explain badly.
local check = require("cuda.support.check")
local jobs = require("cuda.kernels.compiler.job")

local failure = {}

local MOST_PLACES = 5
local HOST_HEADERS = check.names(
  "iostream fstream sstream iomanip string vector map set memory thread chrono random algorithm stdexcept unistd.h "
    .. "pthread.h sys/time.h helper_cuda.h helper_functions.h cublas_v2.h cublasLt.h thrust/device_vector.h"
)
local HOST_CALLS = check.names(
  "main cudaMalloc cudaMallocManaged cudaMemcpy cudaMemset cudaFree cudaDeviceSynchronize cudaGetErrorString "
    .. "cudaSetDevice fopen fprintf exit"
)

---@param line string
---@return string? what
local function host_code_in(line)
  local header = line:match('^%s*#%s*include%s*["<]([^">]*)')
  if header then
    return HOST_HEADERS[header] and ("<%s>"):format(header) or nil
  end
  line = line:gsub('"[^"]*"', "")
  if line:find("<<<", 1, true) then
    return "a <<< >>> launch"
  end
  for name in line:gmatch("%f[%w_]([%w_]+)%s*%(") do
    if HOST_CALLS[name] then
      return name
    end
  end
end

---@param source string
---@return string[] places the first of each kind
local function find_host_code(source)
  local places, seen, number = {}, {}, 0
  for line in jobs.blank_comments(source):gmatch("([^\n]*)\n?") do
    number = number + 1
    local what = host_code_in(line)
    if what and not seen[what] and #places < MOST_PLACES then
      seen[what], places[#places + 1] = true, ("%s at line %d"):format(what, number)
    end
  end
  return places
end

---@param job cuda.Job
---@param log string the compiler's
---@param advice? string
function failure.raise(job, log, advice)
  local places, lead = job.is_ours and {} or find_host_code(job.source), ""
  if #places > 0 then
    lead = (" its host code must go, since Lua does that work (%s)"):format(table.concat(places, ", "))
  end
  check.fail("%s did not compile:%s\n%s%s", job.name, lead, log:match("^(.-)%s*$"), advice and "\n" .. advice or "")
end

return failure
