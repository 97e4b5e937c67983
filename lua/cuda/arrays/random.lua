-- Random buffers: the driver of kernels/runtime/random.h.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local internal = require("cuda.kernels.internal")
local system = require("cuda.support.system")
local temporary = require("cuda.memory.temporary")

local OPTIONS = check.names("seed dtype device memory pitched")

-- Normal numbers take enough arithmetic for a thread to gain from interleaving several counters.
local TURNS = { rand = 1, randn = 4 }

---@param name "rand"|"randn"
---@param scalar cuda.Scalar
---@param is_seeded boolean
---@return cuda.InternalKernel
local function kernel_for(name, scalar, is_seeded)
  local distribution = ("Uniform<%d>"):format(scalar.digits)
  if name == "randn" then
    distribution = ("Normal<%d, %s>"):format(dtype.scalar(scalar.works_in).digits, is_seeded)
  end
  local instance = ("draw<%s, %s, %d>"):format(scalar.format, distribution, TURNS[name])
  return { header = "random.h", instance = instance, label = name }
end

---@param name "rand"|"randn"
---@param target cuda.Buffer new, so that its rows are aligned and evenly spaced
---@param seed? integer
local function draw(name, target, seed)
  local scalar, lanes, device = dtype.scalar(target.dtype), dtype.lanes(target.dtype), target.device
  local count = target.size * lanes
  local row_length, pitch = count, 0
  if not target.contiguous then
    row_length, pitch = target.shape[target.ndim] * lanes, target.strides[target.ndim - 1]
  end
  local per_thread = TURNS[name] * (scalar.bits == 64 and 2 or 4)
  local threads = (count + per_thread - 1) // per_thread
  local launch_count <close> = not seed and core.launch_count() or nil -- only while a graph is recording
  local launches = launch_count and launch_count.device == device and launch_count:readonly() or core.null
  local kernel = kernel_for(name, scalar, seed ~= nil)
  seed = seed or tonumber(system.unique_name():sub(-16), 16)
  internal.launch(kernel, device, threads, target:unchecked(), count, row_length, pitch, threads, seed, launches)
end

for name in pairs(TURNS) do
  api[name] = function(shape, given, options)
    options = check.dtype_and_options(given, options, OPTIONS)
    local seed = options.seed ~= nil and check.integer(options.seed, "the seed") or nil
    if dtype.is_complex(options.dtype or "f32") then
      check.fail("random numbers are real, not %s; join two buffers of them with cuda.complex", options.dtype)
    elseif not dtype.is_float(options.dtype or "f32") then
      check.fail("random numbers are floats, not %s; scale them, and convert with :astype", options.dtype)
    end
    options.seed = nil
    return temporary.write(core.empty(shape, options), function(target)
      if target.size > 0 then
        draw(name, target, seed)
      end
    end)
  end
end
