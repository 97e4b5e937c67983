-- Compiles CUDA source for a GPU, with NVRTC.
local check = require("cuda.support.check")
local core = require("cuda.core")
local failure = require("cuda.kernels.compiler.failure")
local headers = require("cuda.kernels.compiler.headers")
local symbols = require("cuda.kernels.compiler.symbols")
local system = require("cuda.support.system")
local target = require("cuda.kernels.compiler.target")
local text = require("cuda.support.text")
local toolkit = require("cuda.kernels.compiler.toolkit")

local nvrtc = {}

local NO_HEADERS = "The toolkit's headers are not beside %s: install conda-forge's cuda-cudart-dev and cuda-cccl, or "
  .. "pip's nvidia-cuda-runtime and nvidia-cuda-cccl."

---@return cuda.Toolkit
local function required()
  return toolkit.find()
    or check.fail(
      "compiling for a GPU needs NVRTC (libnvrtc.so.12 or later): install the CUDA toolkit, conda-forge's cuda-nvrtc "
        .. "or pip's nvidia-cuda-nvrtc, or set CUDA_HOME"
    )
end

---@return integer version
---@return table<integer, boolean> architectures
local function open()
  local library = required().library
  local builtins = system.find(system.folder_of(library), "libnvrtc-builtins.so." .. library:sub(-2) .. ".*")
  return core.open_nvrtc(library, builtins[1])
end

---@return integer version 0 without NVRTC
function nvrtc.version()
  return toolkit.find() and open() or 0
end

---@return string
function nvrtc.describe()
  local found = required()
  local note = #found.folders == 0 and ". " .. NO_HEADERS:format("it") or ""
  return ("%s, %s%s"):format(text.version(nvrtc.version()), found.library, note)
end

---@param device cuda.Device
---@return string identity
---@return string[] folders of the toolkit's headers
function nvrtc.identity(device)
  return system.identity(required().library) .. " " .. device.compute_capability, required().folders
end

---The headers that NVRTC is given as text. They hide any file of the same name.
---@param job cuda.Job
---@return table<string, string>
local function headers_in_memory(job)
  local files = {}
  for name, contents in pairs(headers.built_in("gpu")) do
    if not headers.is_in(job.folders, name) and not headers.is_in_toolkit(required().folders, name) then
      files[name] = contents
    end
  end
  for name, contents in pairs(headers.given(job)) do
    files[name] = contents
  end
  return files
end

---@class cuda.NvrtcOutput
---@field ptx string
---@field cubin string
---@field instances table<string, string>
---@field runs_cubin boolean
---@field in_memory table<string, string> the headers that it was given as text

---@param job cuda.Job
---@param device cuda.Device
---@param epilogue? string nil for the pass that lists, which stops at PTX
---@param listing? string a path for the compiler's record of what it read
---@return cuda.NvrtcOutput
local function run(job, device, epilogue, listing)
  local chosen = target.choose(job.options, device, (select(2, open())))
  -- Our headers would fill the user's log with warnings: of redefined macros, unsigned x < 0, and deprecated vectors.
  local options = { "-default-device", "--diag-suppress=47,186,1444", table.unpack(chosen.options) }
  options[#options + 1] = ("-arch=%s_%s"):format(epilogue and "sm" or "compute", chosen.architecture)
  -- Our C library comes before the toolkit's folder, which may be /usr/include.
  for _, list in ipairs({ job.folders, { headers.C_LIBRARY }, required().folders }) do
    for _, folder in ipairs(list) do
      options[#options + 1] = "--include-path=" .. folder
    end
  end
  for _, name in ipairs(headers.prelude(job, "gpu", epilogue ~= nil)) do
    options[#options + 1] = "--pre-include=" .. name
  end
  if job.is_checked then
    options[#options + 1] = "-lineinfo"
  end
  if listing then
    options[#options + 1] = "-Xcudafe=--list=" .. listing
  end
  local in_memory, names, texts = headers_in_memory(job), {}, {}
  for name, contents in pairs(in_memory) do
    names[#names + 1], texts[#texts + 1] = name, contents
  end
  local source = job.source .. (epilogue or "")
  local ptx, cubin, instances = core.run_nvrtc(source, job.name, options, names, texts, job.instances)
  if not ptx then
    local log, reason = cubin, instances
    if listing and reason == "NVRTC_ERROR_INVALID_OPTION" then -- NVIDIA does not promise to keep that option
      return run(job, device, epilogue)
    end
    local lacks_headers = #required().folders == 0 and log:find("open source file")
    failure.raise(job, log:find("%S") and log or reason, lacks_headers and NO_HEADERS:format(required().library) or nil)
  elseif epilogue and cubin == "" then
    check.fail("the options give no cubin; leave out those for separate compilation or linking")
  end
  return { ptx = ptx, cubin = cubin, instances = instances, runs_cubin = chosen.runs_cubin, in_memory = in_memory }
end

---@param job cuda.Job
---@param device cuda.Device
---@return cuda.Listing
function nvrtc.list(job, device)
  local output = run(job, device)
  if output.ptx:find(".attribute(.managed)", 1, true) then
    failure.raise(job, "lua-cuda has no __managed__ variables; use __device__ ones")
  end
  local kernels, variables = symbols.of_ptx(output.ptx)
  return { kernels = kernels, variables = variables, instances = output.instances }
end

---In the compiler's raw listing, a line `L 1 "path" 1` enters a file.
---@param listing string
---@param in_memory table<string, string>
---@return string[]? paths nil if it wrote no listing
local function files_read(listing, in_memory)
  local paths = {}
  for path in listing:gmatch('\nL 1 "([^\n]*)" 1') do
    if not in_memory[path] and not path:find("^__nv_") then
      paths[#paths + 1] = path
    end
  end
  return listing:find("^L 1 ") and paths or nil
end

---@param job cuda.Job
---@param device cuda.Device
---@param epilogue string
---@return cuda.Compiled
function nvrtc.compile(job, device, epilogue)
  local listing <close> = core.memory_file()
  local path = listing and core.path_to_file(listing)
  local output = run(job, device, epilogue, path)
  local files = path and files_read(listing:read("a"), output.in_memory)
  local image = output.runs_cubin and not job.is_checked and output.cubin or output.ptx
  return { image = image, elf = output.cubin, instances = output.instances, files = files }
end

return nvrtc
