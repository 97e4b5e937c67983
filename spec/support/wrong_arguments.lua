-- Calls every public function, method and operator with seeded wrong arguments. It prints each error that is not one
-- of lua-cuda's own messages, at this file's line.
local core = require("cuda.core")
local cuda = require("cuda")

local SOURCE = "__global__ void f(float *, int, cudaExtent) {}"
local kernel_module = cuda.compile(SOURCE)

local function trap()
  error("trap", 0)
end

local function objects()
  local array = cuda.texture_array({ 2, 2 }, { surface = true }):fill(0)
  return {
    device = cuda.device(),
    buffer = cuda.ones({ 2, 2 }),
    vector = cuda.float3(1),
    stream = cuda.stream(),
    event = cuda.event():record(),
    graph = cuda.graph(os.time),
    array = array,
    texture = cuda.texture(array),
    surface = cuda.surface(array),
    module = kernel_module,
    kernel = kernel_module:kernel("f"),
    writer = cuda.writer("w.npy"),
  }
end

local cyclic, deep = {}, {}
cyclic[1] = cyclic
for _ = 1, 10000 do
  deep = { deep }
end
local plain = {
  0,
  1,
  2,
  -1,
  2.5,
  0 / 0,
  math.huge,
  2 ^ 62,
  math.maxinteger,
  math.mininteger,
  true,
  false,
  "",
  "f32",
  "u8x3",
  "x.npy",
  "a\0b",
  "%s",
  {},
  { 1, 2 },
  { 2, 2 },
  { 0 },
  { -1, math.mininteger, math.mininteger },
  { { 1 }, { 1, 2 } },
  { 1, nil, 3 },
  cyclic,
  deep,
  { [true] = 1 },
  setmetatable({}, { __index = trap, __len = trap }),
  setmetatable({}, { __len = load("return 2^40") }),
  os.clock,
  coroutine.create(os.time),
  io.stdin,
  cuda.null,
}
local OPTIONS = {}
for name in
  ([[dtype device memory pitched shape step stream out keepdims seed layer address border filter rows progress
  threads over grid block shared width min into offset channels format row_shape defines headers options instances
  include_dirs name signatures map identity rtol priority repeats layered]]):gmatch("%S+")
do
  OPTIONS[#OPTIONS + 1] = name
end

local function draw(pool)
  local choice = math.random(10)
  if choice == 1 then
    return { [OPTIONS[math.random(#OPTIONS)]] = draw(pool) }
  end
  return choice == 2 and { draw(pool), (draw(pool)) } or pool[math.random(#pool + 1)]
end

local targets = {}
local function add(name, f, class)
  targets[#targets + 1] = type(f) == "function" and { name = name, f = f, class = class } or nil
end
for name, f in pairs(cuda) do
  add(name, name ~= "wrap" and f) -- a wrapped pointer is trusted
end
for name, f in pairs(cuda.gl) do
  add("gl." .. name, f)
end
for class in pairs(objects()) do
  for name, f in pairs(core.classes[class].members) do
    add(class .. ":" .. name, not (class == "module" and name == "free") and f, class)
  end
  for _, code in ipairs({
    "return a[b]",
    "a[b] = c",
    "return a + b",
    "return b // a",
    "return a(b, c, d, ...)",
    "return tostring(a)",
  }) do
    local usable = class == "buffer"
      or class == "vector"
      or code:find("%[")
      or code:find("tostring")
      or class == "kernel" and code:find("a%(")
    add(
      class .. " " .. code,
      usable
        and (class == "kernel" or not code:find("a%("))
        and load("local a, b, c, d = ... local r = (function(...) " .. code .. " end)()", "=op"),
      class
    )
  end
end
table.sort(targets, function(a, b)
  return a.name < b.name
end)

-- Compiling each odd mixture of types would take minutes, and specs of their own cover the compilers.
core.run_program = trap
core.run_nvrtc = trap
cuda.device():set_memory_limit(1 << 28)
math.randomseed(11)
for _, target in ipairs(targets) do
  local pool, living, dead = { table.unpack(plain) }, objects(), objects()
  for _, class in ipairs(require("cuda.text").sorted_keys(living)) do
    if class ~= "module" and class ~= "device" and class ~= "vector" then
      dead[class]:free()
    end
    table.move(
      { living[class], class ~= "module" and dead[class] or nil },
      1,
      class ~= "module" and 2 or 1,
      #pool + 1,
      pool
    )
  end
  for _ = 1, 150 do
    local arguments = { draw(pool), draw(pool), draw(pool), draw(pool), n = math.random(0, 4) }
    if target.class and (target.name:find(" ") or math.random(8) > 1) then
      arguments[1], arguments.n = living[target.class], math.max(arguments.n, 1)
    elseif arguments[1] == kernel_module or target.name == "time" then
      arguments[target.name == "time" and 2 or 1] = 5 -- neither free the module, nor repeat for ever
    end
    local succeeded, message = pcall(target.f, table.unpack(arguments, 1, arguments.n))
    local ours = succeeded or message == "trap" or message:find("wrong_arguments%.lua:%d+: ") or message:find("^op:1: ")
    if not ours or not succeeded and (message:find("attempt to") or message:find("bad argument")) then
      io.stderr:write(target.name, ": ", message:sub(1, 200), "\n")
    end
  end
  cuda.set_device(living.device)
  living.device:set_memory_limit(1 << 28)
end
