-- Finds NVRTC and the toolkit's headers, and compiles for a GPU.
local check = require("cuda.check")
local core = require("cuda.core")
local headers = require("cuda.compiler.headers")
local symbols = require("cuda.compiler.symbols")
local system = require("cuda.compiler.system")

local nvrtc = {}

local TOOLKIT_FOLDERS = "{lib64,lib,targets/*/lib,lib/*-linux-gnu}"
local PIP_FOLDERS = "lib/python3*/{site,dist}-packages/nvidia/{cu1?,cuda_nvrtc}/lib"
local HEADER_FOLDERS = "{../include,../targets/*/include,../../cuda_runtime/include,../../include}"

---@param program string
---@return string?
local function prefix_of(program)
  return (system.program(program) or ""):match("^(.*)/bin/[^/]*$")
end

---Where to look, best first, as a folder and a pattern for the folders under it.
---@return fun(): string?, string?
local function places()
  return coroutine.wrap(function()
    local function offer(folder, pattern)
      if folder and folder ~= "" then
        coroutine.yield(folder, pattern)
      end
    end
    for _, variable in ipairs({ "CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX" }) do
      offer(os.getenv(variable), TOOLKIT_FOLDERS)
    end
    offer(os.getenv("VIRTUAL_ENV"), PIP_FOLDERS)
    offer(prefix_of("nvcc"), TOOLKIT_FOLDERS)
    for folder in system.folders("LD_LIBRARY_PATH") do
      offer(folder, ".")
    end
    for _, folder in ipairs({ core.build_toolkit, "/usr/local/cuda", "/opt/cuda", "/usr" }) do
      offer(folder, TOOLKIT_FOLDERS)
    end
    offer(prefix_of("python3"), PIP_FOLDERS)
    offer(os.getenv("HOME"), ".local/" .. PIP_FOLDERS)
    offer("/usr/local", PIP_FOLDERS)
  end)
end

---The first NVRTC whose code the driver can load; failing that, the first of any version.
---@return string?
local function find_library()
  local driver_major, newer = select(2, core.versions()) // 1000, nil
  for folder, pattern in places() do
    local paths = system.find(folder, pattern .. "/libnvrtc.so.1[2-9]")
    for i = #paths, 1, -1 do
      if driver_major == 0 or tonumber(paths[i]:sub(-2)) <= driver_major then
        return paths[i]
      end
      newer = newer or paths[i]
    end
  end
  return newer
end

local found ---@type {library: string, folders: string[]}?

---Looking does not load the library, which takes longer than a cached kernel may.
---@return {library: string, folders: string[]}?
local function installation()
  local library = not found and find_library()
  if library then
    local header = system.find(system.folder_of(library), HEADER_FOLDERS .. "/cuda_fp16.h")[1]
    local folder = header and core.real_path(system.folder_of(header))
    found = { library = library, folders = { folder, folder and core.real_path(folder .. "/cccl") } }
  end
  return found
end

---@return {library: string, folders: string[]}
local function required()
  return installation()
    or check.fail(
      "compiling for a GPU needs NVRTC (libnvrtc.so.12 or later): install the CUDA toolkit, conda-forge's cuda-nvrtc "
        .. "or pip's nvidia-cuda-nvrtc, or set CUDA_HOME"
    )
end

---@return integer version
---@return integer newest_architecture
local function open()
  local library = required().library
  local builtins = system.find(system.folder_of(library), "libnvrtc-builtins.so." .. library:sub(-2) .. ".*")
  return core.open_nvrtc(library, builtins[1])
end

---@return integer version 0 without NVRTC
function nvrtc.version()
  return installation() and open() or 0
end

---@param device cuda.Device
---@return string identity
---@return string[] folders of the toolkit's headers
function nvrtc.identity(device)
  return system.identity(required().library) .. " " .. device.compute_capability, required().folders
end

---@param job cuda.Job
---@param device cuda.Device
---@param epilogue string
---@param target "compute"|"sm"
---@return string ptx, string cubin, table<string, string> instances, boolean is_native
local function run(job, device, epilogue, target)
  local wanted = tonumber(device.compute_capability:gsub("%.", ""), 10)
  local architecture = math.min(wanted, (select(2, open())))
  -- Warning 47 is for redefining a macro, as headers may do with those of standard.h.
  local options, has_target = { "-default-device", "--diag-suppress=47" }, false
  for _, option in ipairs(job.options) do
    options[#options + 1] = option
    has_target = has_target or option:find("^%-arch") ~= nil or option:find("^%-%-gpu%-arch") ~= nil
  end
  options[#options + 1] = not has_target and ("-arch=%s_%d"):format(target, architecture) or nil
  for _, list in ipairs({ job.folders, required().folders }) do
    for _, folder in ipairs(list) do
      options[#options + 1] = "--include-path=" .. folder
    end
  end
  local names, texts = {}, {}
  for _, files in ipairs({ job.headers, headers.built_in("gpu").files }) do
    for name, contents in pairs(files) do
      if files == job.headers or not job.headers[name] and not headers.is_shadowed(job, name) then
        names[#names + 1], texts[#texts + 1] = name, contents
      end
    end
  end
  for _, name in ipairs(headers.prelude(job)) do
    options[#options + 1] = "--pre-include=" .. name
  end
  local ptx, cubin, instances = core.run_nvrtc(job.source .. epilogue, job.name, options, names, texts, job.instances)
  if not ptx then
    check.fail("%s did not compile:\n%s", job.name, (cubin:find("%S") and cubin or instances):match("^(.-)%s*$"))
  elseif target == "sm" and cubin == "" then
    check.fail("the options give no cubin; name an architecture such as -arch=sm_%d, or none", architecture)
  end
  return ptx, cubin, instances, architecture == wanted
end

---@param job cuda.Job
---@param device cuda.Device
---@return cuda.Listing
function nvrtc.list(job, device)
  local ptx, _, instances = run(job, device, "", "compute")
  local kernels, variables = symbols.of_ptx(ptx)
  return { kernels = kernels, variables = variables, instances = instances }
end

---@param job cuda.Job
---@param device cuda.Device
---@param epilogue string
---@return string image
---@return string elf
function nvrtc.compile(job, device, epilogue)
  local ptx, cubin, _, is_native = run(job, device, epilogue, "sm")
  return is_native and cubin or ptx, cubin
end

return nvrtc
