-- lua-cuda --info. Each line comes from trying the thing, so what is missing is explained as its use would explain it.
local Ffmpeg = require("cuda.files.ffmpeg")
local core = require("cuda.core")
local cuda = require("cuda")
local database = require("cuda.files.duckdb.database")
local editor = require("cuda.console.prompt.editor")
local host = require("cuda.kernels.compiler.host")
local libraries = require("cuda.numerics.libraries")
local nvrtc = require("cuda.kernels.compiler.nvrtc")
local optional = require("cuda.support.optional")
local ready_made = require("cuda.kernels.ready_made")

local NUMERICAL = {
  { "gpu", "products", "cuBLAS" },
  { "gpu", "decompositions", "cuSOLVER" },
  { "gpu", "transforms", "cuFFT" },
  { "gpu", "sparse", "cuSPARSE" },
  { "gpu", "jpegs", "nvJPEG" },
  { "gpu", "messages", "NCCL" },
  { "cpu", "products", "BLAS" },
  { "cpu", "decompositions", "LAPACK" },
}
local MODULES = {
  "cuda.libpng",
  "cuda.libjpeg",
  "cuda.libtiff",
  "cuda.libsndfile",
  "cuda.libzip",
  "cuda.libgzip",
  "cuda.libzstd",
  "cuda.libicu",
  "cuda.libcairo",
  "dkjson",
  "cuda.libmpi",
}

---@param name string
---@param try function gives a description, or raises
---@param ... any
---@return string
local function line(name, try, ...)
  local found, about = pcall(try, ...)
  if not found then
    about = "missing: " .. tostring(about):gsub("^.-:%d+: ", ""):gsub("%s+", " ")
  end
  return ("  %-12s%s"):format(name, type(about) == "string" and about or "found")
end

---@return string
local function describe_gpus()
  cuda.device("gpu")
  return (tostring(cuda.devices()):gsub("\n", "\n" .. (" "):rep(14)))
end

---@param kind string
---@return cuda.Device
local function device_of(kind)
  if kind == "gpu" and cuda.device_count() == 0 then
    error("it needs a GPU", 0)
  end
  return cuda.device(kind)
end

---@param kind string
---@return string
local function describe_set(kind)
  return ready_made.summary(device_of(kind))
end

---@param kind string
---@param job "products"|"decompositions"|"transforms"|"jpegs"|"messages"
local function open_numerical(kind, job)
  libraries.open(device_of(kind), job)
end

---@return string
return function()
  local versions = cuda.versions()
  local lines = {
    ("lua-cuda %s, %s, built %s"):format(
      cuda._VERSION,
      _VERSION,
      core.build_toolkit ~= "" and "with CUDA " .. versions.toolkit or "without the CUDA toolkit"
    ),
    "devices",
    line("GPU", describe_gpus),
    line("driver", assert, versions.driver and "for CUDA " .. versions.driver, "install NVIDIA's driver, 525 or later"),
    line("CPU", tostring, cuda.device("cpu")),
    "compilers",
    line("NVRTC", nvrtc.summary),
    line("C++", host.compiler),
    "ready-made kernels",
    line("GPU", describe_set, "gpu"),
    line("CPU", describe_set, "cpu"),
    "libraries",
  }
  for _, library in ipairs(NUMERICAL) do
    lines[#lines + 1] = line(library[3], open_numerical, library[1], library[2])
  end
  lines[#lines + 1] = line("DuckDB", database.open_library) -- before others load an older libstdc++
  for _, module in ipairs(MODULES) do
    lines[#lines + 1] = line(module:match("%w+$"), optional, module)
  end
  lines[#lines + 1] = line("ffmpeg", Ffmpeg.find)
  local problem = editor.open()
  lines[#lines + 1] = line("libedit", assert, not problem, problem)
  return table.concat(lines, "\n")
end
