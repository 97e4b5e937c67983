-- Random buffers, from Philox4x32-10: the seed is the key, and the element's position gives the counter.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local generate = require("cuda.arrays.generate")
local system = require("cuda.support.system")
local temporary = require("cuda.memory.temporary")

local OPTIONS = check.names("seed dtype device memory pitched")
local DIGITS = { bf16 = 8, f16 = 11, f32 = 24, f64 = 53 }

---@param name "uniform"|"normal"
---@return fun(shape: integer|integer[], dtype?: string|table, options?: table): cuda.Buffer
local function generator(name)
  local function operation(names, key)
    return generate.operation(#names, function(_, wanted)
      local digits = name == "normal" and math.max(DIGITS[wanted], DIGITS.f32) or DIGITS[wanted]
      local expression = ("lua_cuda::%s<%d>(%s, i)"):format(name, digits, key)
      return { [0] = wanted, "u64", "u64", names = names, lanewise = true, expression = expression }
    end)("into")
  end
  local draw, draw_afresh = operation({ "seed" }, "seed"), operation({ "seed", "launch" }, "seed + launch")

  return function(shape, given, options)
    options = check.dtype_and_options(given, options, OPTIONS)
    local seed = options.seed == nil and tonumber(system.unique_name():sub(-16), 16)
      or check.integer(options.seed, "the seed")
    if not dtype.is_float(options.dtype or "f32") then
      check.fail("random numbers are floats, not %s; scale them, and convert with :astype", options.dtype)
    end
    local launch <close> = options.seed == nil and core.launch_count() or nil -- only while a graph is recording
    options.seed = nil
    return temporary.write(core.empty(shape, options), function(target)
      local lanes = target:view((dtype.split(target.dtype)))
      if launch and launch.device == lanes.device then
        draw_afresh(nil, lanes, seed, launch)
      else
        draw(nil, lanes, seed)
      end
    end)
  end
end

api.rand = generator("uniform")
api.randn = generator("normal")
