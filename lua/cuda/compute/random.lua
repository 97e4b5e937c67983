-- Random buffers, from Philox4x32-10: the seed is the key, and the element's position gives the counter.
local api = require("cuda.api")
local check = require("cuda.check")
local core = require("cuda.core")
local dtype = require("cuda.dtype")
local generate = require("cuda.compute.generate")
local system = require("cuda.compiler.system")
local temporary = require("cuda.temporary")

local OPTIONS = check.names("seed dtype device memory pitched")
local DIGITS = { bf16 = 8, f16 = 11, f32 = 24, f64 = 53 }

---@param name "uniform"|"normal"
---@return fun(shape: integer|integer[], dtype?: string|table, options?: table): cuda.Buffer
local function generator(name)
  local into = generate.operation(1, function(_, wanted)
    local digits = name == "normal" and math.max(DIGITS[wanted], DIGITS.f32) or DIGITS[wanted]
    return {
      [0] = wanted,
      "u64",
      names = { "seed" },
      lanewise = true,
      expression = ("lua_cuda::%s<%d>(seed, i)"):format(name, digits),
    }
  end)("into")

  return function(shape, given, options)
    options = check.dtype_and_options(given, options, OPTIONS)
    local seed = options.seed == nil and tonumber(system.unique_name():sub(-16), 16)
      or check.integer(options.seed, "the seed")
    if not dtype.is_float(options.dtype or "f32") then
      check.fail("random numbers are floats, not %s; scale them, and convert with :astype", options.dtype)
    end
    options.seed = nil
    return temporary.write(core.empty(shape, options), function(target)
      into(nil, target:view((dtype.split(target.dtype))), seed)
    end)
  end
end

api.rand = generator("uniform")
api.randn = generator("normal")
