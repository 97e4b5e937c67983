-- Finds NVRTC with its headers, and NVIDIA's other libraries.
local check = require("cuda.support.check")
local core = require("cuda.core")
local system = require("cuda.support.system")

---@class cuda.Toolkit
---@field library string
---@field builtins? string NVRTC's second library
---@field folders string[] of its headers; none if it came without them

local toolkit = {}

local TOOLKIT_FOLDERS = "{lib64,lib,targets/*/lib,lib/*-linux-gnu}"
local PIP_FOLDERS =
  "lib/python3*/{site,dist}-packages/nvidia/{cu1?,cuda_nvrtc,cublas,cusolver,cufft,cusparse,nvjpeg}/lib"
local HEADER_FOLDERS = "{../include,../targets/*/include,../../cuda_runtime/include,../../include}"
-- CUDA 13 keeps CCCL in a folder below, and pip's packages for CUDA 12 each have their own.
local MORE_HEADER_FOLDERS = "{cccl,../../{cuda_cccl,cuda_nvcc,curand}/include}"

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

---@param library string
---@return cuda.Toolkit
local function describe(library)
  local header = system.find(system.folder_of(library), HEADER_FOLDERS .. "/cuda_fp16.h")[1]
  local builtins = system.find(system.folder_of(library), "libnvrtc-builtins.so." .. library:sub(-2) .. ".*")[1]
  if not header then
    return { library = library, builtins = builtins, folders = {} }
  end
  local folders = { core.real_path(system.folder_of(header)) }
  for _, folder in ipairs(system.find(system.folder_of(header), MORE_HEADER_FOLDERS)) do
    folders[#folders + 1] = core.real_path(folder)
  end
  return { library = library, builtins = builtins, folders = folders }
end

---The first NVRTC that has its headers and whose code the driver can load. Failing that, the first without
---headers, and then the first that is newer than the driver.
---@return cuda.Toolkit?
local function search()
  local driver_major, bare, newer = select(2, core.versions()) // 1000, nil, nil
  for folder, pattern in places() do
    local paths = system.find(folder, pattern .. "/libnvrtc.so.1[2-9]")
    for i = #paths, 1, -1 do
      local candidate = describe(paths[i])
      if driver_major > 0 and tonumber(paths[i]:sub(-2)) > driver_major then
        newer = newer or candidate
      elseif #candidate.folders == 0 then
        bare = bare or candidate
      else
        return candidate
      end
    end
  end
  return bare or newer
end

local found ---@type cuda.Toolkit?

---Looking does not load the library, which takes longer than a cached kernel may.
---@return cuda.Toolkit?
function toolkit.find()
  found = found or search()
  return found
end

---A library of a toolkit that the driver can run: the one beside NVRTC, or else the first that is found.
---@param stem string such as "cufft"
---@param lag integer how far the number in its file's name is behind the toolkit's
---@return string? path
function toolkit.find_library(stem, lag)
  local driver_major = select(2, core.versions()) // 1000
  local function newest_in(folder, pattern)
    local paths = system.find(folder, ("%s/lib%s.so.1[0-9]"):format(pattern, stem))
    for i = #paths, 1, -1 do
      local major = tonumber(paths[i]:sub(-2)) + lag
      if major >= 12 and major <= driver_major then
        return paths[i]
      end
    end
  end
  local nvrtc = toolkit.find()
  local path = nvrtc and newest_in(system.folder_of(nvrtc.library), ".")
  for folder, pattern in places() do
    path = path or newest_in(folder, pattern)
  end
  return path
end

---A program of the toolkit: the one that goes with NVRTC, or else the first on PATH.
---@param name string
---@param package string conda-forge's, for the error
---@return string path
function toolkit.program(name, package)
  local nvrtc = toolkit.find()
  return nvrtc and system.find(system.folder_of(nvrtc.library), "{..,../../..}/bin/" .. name)[1]
    or system.program(name)
    or check.fail("this needs the program %s: install the CUDA toolkit, or conda-forge's %s", name, package)
end

return toolkit
