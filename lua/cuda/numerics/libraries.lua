-- Opens the outside library that a device needs for a job, at its first use.
local check = require("cuda.support.check")
local core = require("cuda.core")
local toolkit = require("cuda.kernels.compiler.toolkit")

---@class cuda.Library
---@field name string as the back end knows it
---@field file? string for the system's loader to find
---@field stem? string of one of NVIDIA's, which is looked for as NVRTC is
---@field lag? integer
---@field advice? string what to install, if not what the device's other libraries need

local libraries = { LONGEST = (1 << 31) - 1 } -- they count in ints

---@type table<string, table<string, cuda.Library>> by kind of device, and job
local LIBRARIES = {
  gpu = {
    products = { name = "cuBLAS", stem = "cublas", lag = 0 },
    decompositions = { name = "cuSOLVER", stem = "cusolver", lag = 1 },
    transforms = { name = "cuFFT", stem = "cufft", lag = 1 },
    sparse = { name = "cuSPARSE", stem = "cusparse", lag = 0 },
    jpegs = { name = "nvJPEG", stem = "nvjpeg", lag = 0 },
    messages = {
      name = "NCCL",
      file = "libnccl.so.2",
      advice = "NVIDIA's libnccl2, or conda-forge's nccl with its folder in LD_LIBRARY_PATH",
    },
  },
  cpu = {
    products = { name = "BLAS", file = "libblas.so.3" },
    decompositions = { name = "LAPACK", file = "liblapack.so.3" },
  },
}
local ADVICE = {
  gpu = "the CUDA toolkit 12 or 13, conda-forge's lib$stem or pip's nvidia-$stem, or set CUDA_HOME",
  cpu = "OpenBLAS (libopenblas0 on Debian and Ubuntu)",
}

local is_open = {} ---@type table<cuda.Library, true>

---Starts to open a GPU and its library of products, and does not wait.
---@param device cuda.Device
function libraries.warm_up(device)
  local library = LIBRARIES.gpu.products
  core.warm_up(device, toolkit.find_library(library.stem, library.lag))
end

---@param device cuda.Device
---@param job "products"|"decompositions"|"transforms"|"sparse"|"jpegs"|"messages"
function libraries.open(device, job)
  local library = LIBRARIES[device.kind][job]
  if not library or is_open[library] then
    return
  end
  local start = core.clock()
  local path = library.file or toolkit.find_library(library.stem, library.lag)
  local problem = "none was found that the driver can run"
  if path then
    problem = core.open_library(device, library.name, path)
  end
  if problem then
    local advice = library.advice or ADVICE[device.kind]:gsub("%$stem", library.stem or "")
    check.fail("this needs %s: install %s (%s)", library.name, advice, problem)
  end
  is_open[library] = true
  core.note_compiling(start, "open " .. library.name)
end

return libraries
