-- The objects that calls.lua names. Each call gets its own, made when it first names them.
local cuda = require("cuda")
local has_format = require("spec.support.has_format")

local SOURCE = [[
  struct Pair { char a, b; };
  __device__ cudaTextureObject_t t;
  template <int N> __global__ void g() {}
  __global__ void f(float *, int, float2, cudaPitchedPtr, cudaExtent, cudaTextureObject_t, Pair) {}]]
local VALUES = { { 1, 2, 3 }, { 4, 5, 6 } }

local MAKERS = {
  b = "cuda.from(VALUES)",
  other = "cuda.from(VALUES)",
  pinned = "cuda.from(VALUES, { memory = 'pinned' })",
  pixels = "cuda.from(VALUES, 'u8x3')",
  row = "cuda.from(VALUES[1])",
  square = "cuda.from({ { 2, 1 }, { 1, 3 } })",
  mask = "cuda.from({ true, false }, 'bool')",
  places = "cuda.from({ 2, 1 }, 'i32')",
  groups = "cuda.group(cuda.from({ 2, 1 }, 'i32'))",
  waves = "cuda.from(VALUES, 'c64')",
  bytes = "cuda.from('abc')",
  shares = "cuda.from({ { 0, 0.5 }, { 0.5, 1 } })",
  array = "cuda.texture_array({ 2, 3 }, { surface = true }):copy(VALUES)",
  layered = "cuda.texture_array({ 2, 3 }, { layered = true }):copy(VALUES)",
  mipmaps = "cuda.texture_array({ 2, 3 }, 'u8', { levels = true }):copy(VALUES):make_mipmaps()",
  levels = "cuda.texture(mipmaps)",
  texture = "cuda.texture(array)",
  layers = "cuda.texture(layered)",
  surface = "cuda.surface(array)",
  stream = "cuda.stream()",
  event = "cuda.event():record()",
  fill_b = "(function(b) return function() b:clone():fill(1) end end)(b)",
  gather_from_b = "(function(b, other) return function() return gathering(b, other) end end)(b, other)",
  graph = "cuda.graph(fill_b)",
  profile = "cuda.profile(fill_b)",
  plot = "cuda.plot(VALUES[1])",
  module = "cuda.compile(SOURCE)",
  kernel = "module:kernel('f')",
  configured = "kernel:configure({ over = other, stream = stream })",
  writer = "cuda.writer('out.npy'):write(other)",
  saver = "cuda.saver():save('earlier.npy', other)",
  sparse = "cuda.sparse({ 1, 2 }, { 2, 1 }, { 3, 4 }, { 2, 2 })",
  frame = [[cuda.frame({ { "x", cuda.ones(2) }, { "s", cuda.ones(2, "i32"), labels = { "x" } },
    { "t", cuda.ones(2, "f64"), time = true } })]],
  png = "cuda.encode(cuda.from(VALUES, 'u8'), { format = 'png' })",
  gl_resource = "cuda.gl.register_buffer(gl_buffer)",
}

local WHOLE_SCRIPT = [[
  local cuda = require("cuda")
  local module <close> = cuda.compile("__device__ int n; __global__ void f(float *x) { x[0] += ++n; }")
  local s, a = cuda.stream(), cuda.from({ { 1, 2 }, { 3, 4 } }, { pitched = true })
  local b = s:with(a.clone, a:transpose())
  local graph = cuda.graph(function() module:kernel("f")({ grid = 1, block = 1, stream = s }, b) b[2] = { 5, 6 } end)
  graph:launch()
  cuda.save("out.npy", b:to("pinned"):to("cpu:1"), { sync = false })
  local texel = cuda.texture(cuda.texture_array(b)):sample(1, 1)
  local sum = (cuda.load("out.npy") + 1):sum() + texel + module:variable("n")[1]
  local done = s:event()
  if done.device.kind == "gpu" then done:synchronize() end -- on the CPU device, a query runs the work
  if not (sum == 27 and #tostring(b) > 0 and done:query()) then
    error("a wrong result", 0)
  end]]

-- It queues work in the middle and at the end, for a copy, a free, a read and its results.
local GATHERING = [[
  local x, y = ...
  local sum, spare = x + y, x:clone()
  local later = spare * sum
  y:copy(sum * 2)
  spare:free()
  return later - later:max(-1, { keepdims = true }), { sum:sum(), (sum + 1):flip(1) }
]]

local CHECKED_LAUNCH = [[
  local cuda, launch, b, texture = require("cuda"), ...
  if type(launch) ~= "function" then return end
  local _ <close> = setmetatable({}, { __close = function() cuda.set_checks(false) end })
  cuda.set_checks(true)
  launch(b, 1, 1, b, b, texture, "ab")]]

local shared = {
  checked_launch = load(CHECKED_LAUNCH, "=script"),
  gathering = cuda.fuse(load(GATHERING, "=script")),
  whole_script = load(WHOLE_SCRIPT, "=script"),
  cuda = cuda,
  SOURCE = SOURCE,
  VALUES = VALUES,
  device = cuda.device(),
  world = cuda.world(),
  tensor = require("spec.native.dlpack").make({ shape = { 2 } }),
  vector = cuda.float3(1, 2, 3),
  whole_vector = cuda.int2(1, 2),
  z = cuda.complex(1, 2),
  fused = cuda.elementwise("x, y", "x + y"),
  total = cuda.reduction("x", { reduce = "a + b", identity = 0 }),
  nothing = function() end,
  op = {},
}
for name, code in pairs({
  index = "return a[b]",
  assign = "a[b] = c",
  add = "return a + b",
  divide_into = "return b // a",
  less = "return a < b",
}) do
  shared.op[name] = load("local a, b, c = ... " .. code, "=script")
end

local fixtures = { has_gl = cuda.device().kind == "gpu" }
if fixtures.has_gl then
  shared.gl_buffer, shared.gl_texture = require("spec.native.opengl").open()
end

-- Files go in the current folder.
os.execute("mkdir headers")
assert(assert(io.open("k.cu", "w")):write(SOURCE)):close()
for extension in ("npy raw png jpg tif npz safetensors csv parquet"):gmatch("%S+") do
  local values <close> = cuda.from(VALUES, (extension == "png" or extension == "jpg") and "u8" or "f32")
  local archive, frame = { b = values }, cuda.frame({ { "x", values[1] } })
  if has_format(extension) then
    cuda.save(
      "in." .. extension,
      ({ npz = archive, safetensors = archive, csv = frame, parquet = frame })[extension] or values
    )
  end
end

-- Gives the call's function and arguments, packed; the new fixtures, by name; and a function that evaluates more
-- source among them.
function fixtures.prepare(call)
  local made, names = {}, {}
  local function evaluate(source)
    return assert(load(source, "=script", "t", names))()
  end
  setmetatable(names, {
    __index = function(_, name)
      made[name] = made[name] or MAKERS[name] and evaluate("return " .. MAKERS[name])
      return made[name] or assert(shared[name], name)
    end,
  })
  return table.pack(evaluate(call.source)), made, evaluate
end

function fixtures.free(made)
  for _, object in pairs(made) do
    if cuda.type(object) == "frame" then
      fixtures.free(object)
    elseif cuda.type(object) and cuda.type(object) ~= "profile" then
      object:free()
    end
  end
end

-- Whether the buffers and arrays that are still alive hold their first values.
function fixtures.are_unchanged(made)
  for _, name in ipairs({ "b", "other", "array" }) do
    if made[name] and not made[name].freed and made[name]:bytes() ~= string.pack("ffffff", 1, 2, 3, 4, 5, 6) then
      return false
    end
  end
  return true
end

return fixtures
