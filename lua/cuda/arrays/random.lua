-- Random buffers: the launcher of kernels/runtime/random.h.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local registry = require("cuda.arrays.registry")
local sorting = require("cuda.arrays.sorting")
local templates = require("cuda.kernels.templates")
local temporary = require("cuda.memory.temporary")

local KERNELS = {
  rand = templates.declare("random.h", { draw = { label = "rand" } }).draw,
  randn = templates.declare("random.h", { draw = { label = "randn" } }).draw,
  randint = templates.declare("random.h", { draw_integers = { label = "randint" } }).draw_integers,
}
local PERMUTING = templates.declare("random.h", { draw_high_halves = {}, settle_ties = {} })
local SETTLED_BY_THREAD = 4
local OPTIONS = check.names("seed dtype device memory pitched")

-- Normal numbers take enough arithmetic for a thread to gain from interleaving several counters.
local TURNS = { rand = 1, randn = 4 }

-- Two Lua states may start at the same time, but not at the same address.
local state = tonumber(core.hash(("%a %p"):format(core.clock(), KERNELS)):sub(-16), 16)
local is_seeded = false

---@param seed integer
function api.seed(seed)
  state, is_seeded = check.integer(seed, "the seed"), true
end

---The seed of a draw that names none, by Steele, Lea and Flood's SplitMix64. A forked child must draw other numbers
---than its parent, unless the script has asked for the same.
---@return integer
local function fresh_seed()
  state = state + 0x9e3779b97f4a7c15
  local mixed = is_seeded and state or state ~ math.floor(core.clock() * 1e6)
  mixed = (mixed ~ mixed >> 30) * 0xbf58476d1ce4e5b9
  mixed = (mixed ~ mixed >> 27) * 0x94d049bb133111eb
  return mixed ~ mixed >> 31
end

---Launches a kernel whose first arguments are the target, the seed and a graph's count of its launches.
---@param kernel cuda.Instance
---@param threads integer
---@param seed integer
---@param is_fresh boolean each launch of a graph draws other numbers
---@param target cuda.Buffer
---@param ... any the later arguments
local function launch(kernel, threads, seed, is_fresh, target, ...)
  local launch_count <close> = is_fresh and core.launch_count() or nil -- only while a graph is recording
  local device = target.device
  local launches = launch_count and launch_count.device == device and launch_count:readonly() or core.null
  local pointer = target.contiguous and target or target:unchecked()
  templates.launch(kernel, device, templates.in_loops(device), threads, pointer, seed, launches, ...)
end

---@param options table loses its `seed`
---@return integer?
local function take_seed(options)
  local seed = options.seed
  options.seed = nil
  return seed ~= nil and check.integer(seed, "the seed") or nil
end

---@param name "rand"|"randn"
---@param scalar cuda.Scalar
---@param is_repeatable boolean
---@return any ... the template arguments
local function arguments_for(name, scalar, is_repeatable)
  if name == "rand" then
    return scalar.format, "Uniform<" .. scalar.digits .. ">", TURNS.rand
  end
  return scalar.format, ("Normal<%d, %s>"):format(dtype.scalar(scalar.works_in).digits, is_repeatable), TURNS.randn
end

templates.ready_made(KERNELS, function(add)
  for _, name in ipairs({ "f16", "bf16", "f32", "f64" }) do
    local scalar = dtype.scalar(name)
    add(KERNELS.rand, arguments_for("rand", scalar, true))
    add(KERNELS.randn, arguments_for("randn", scalar, true))
    add(KERNELS.randn, arguments_for("randn", scalar, false))
  end
  add(KERNELS.randint, templates.SIZES, "uint32_t")
  add(KERNELS.randint, 8, "uint64_t")
end)

---@param name "rand"|"randn"
---@param target cuda.Buffer new, so that its rows are aligned and evenly spaced
---@param seed? integer
local function draw(name, target, seed)
  local scalar, lanes = dtype.scalar(target.dtype), dtype.lanes(target.dtype)
  local count = target.size * lanes
  local row_length, pitch = count, 0
  if not target.contiguous then
    row_length, pitch = target.shape[target.ndim] * lanes, target.strides[target.ndim - 1]
  end
  local per_thread = TURNS[name] * (scalar.bits == 64 and 2 or 4)
  local threads = (count + per_thread - 1) // per_thread
  local kernel = KERNELS[name](arguments_for(name, scalar, seed ~= nil or is_seeded))
  launch(kernel, threads, seed or fresh_seed(), not seed, target, count, row_length, pitch, threads)
end

for name in pairs(TURNS) do
  registry.define("cuda." .. name, {
    required = 3,
    kernels = { KERNELS },
    run = function(_, shape, given, options)
      options = check.dtype_and_options(given, options, OPTIONS)
      local seed = take_seed(options)
      if dtype.is_complex(options.dtype or "f32") then
        check.fail("random numbers are real, not %s; join two buffers of them with cuda.complex", options.dtype)
      elseif not dtype.is_float(options.dtype or "f32") then
        check.fail("random numbers are floats, not %s; for integers there is cuda.randint", options.dtype)
      end
      return temporary.write(core.empty(shape, options), function(target)
        if target.size > 0 then
          draw(name, target, seed)
        end
      end)
    end,
  })
end

---@param value any
---@param what string
---@param name string a dtype
---@return integer
local function check_end(value, what, name)
  local scalar, whole = dtype.scalar(name), check.integer(value, what)
  local least = scalar.kind == "signed" and -1 << scalar.bits - 1 or 0
  if scalar.bits < 64 and (whole < least or whole > least + (1 << scalar.bits) - 1) then
    check.fail("%s is %d, which %s cannot hold", what, whole, name)
  end
  return whole
end

registry.define("cuda.randint", {
  required = 5,
  kernels = { KERNELS },
  run = function(_, shape, low, high, given, options)
    options = check.dtype_and_options(given, options, OPTIONS)
    local seed, name = take_seed(options), options.dtype or "i32"
    if not dtype.is_integer(name) then
      check.fail("randint gives integers, not %s", name)
    end
    low, high, options.dtype = check_end(low, "low", name), check_end(high, "high", name), name
    local is_unsigned = dtype.scalar(name).kind == "unsigned" -- Lua holds a u64's top bit as a sign
    if is_unsigned and math.ult(high, low) or not is_unsigned and high < low then
      check.fail("low is %d, which is above high, %d", low, high)
    end
    local is_narrow, bytes = math.ult(high - low, 1 << 32), dtype.scalar(name).bits // 8
    local kernel = KERNELS.randint(bytes, is_narrow and "uint32_t" or "uint64_t")
    return temporary.write(core.empty(shape, options), function(target)
      local packed <close> = not target.contiguous and core.empty(target.shape, name, { device = target.device }) or nil
      local count, per_thread = target.size * dtype.lanes(name), is_narrow and 4 or 2
      local threads = (count + per_thread - 1) // per_thread
      launch(kernel, threads, seed or fresh_seed(), not seed, packed or target, count, low, high - low + 1)
      if packed then
        target:copy(packed)
      end
    end)
  end,
})

templates.ready_made(PERMUTING, function(add)
  add(PERMUTING.draw_high_halves)
  add(PERMUTING.settle_ties, SETTLED_BY_THREAD)
end)

-- The order of random keys, which at 64 bits are too seldom equal for that to matter.
registry.define("cuda.randperm", {
  required = 1,
  options = "seed device memory",
  kernels = { PERMUTING, sorting.SHORT, sorting.LONG },
  run = function(work, count, options)
    count = check.at_least(count, "the count", 0)
    local halves = work:use(api.device(options.device)):temporary(count, "u32")
    local given = take_seed(options)
    local seed = given or fresh_seed()
    launch(PERMUTING.draw_high_halves(), (count + 1) // 2, seed, not given, halves, count)
    local order = sorting.along_last(work, halves, false, true)
    local threads = (count + SETTLED_BY_THREAD - 1) // SETTLED_BY_THREAD
    launch(PERMUTING.settle_ties(SETTLED_BY_THREAD), threads, seed, not given, order, count)
    return options.memory == nil and order or work:keep(order):clone({ memory = options.memory })
  end,
})
