-- A matrix product in four steps, from a naive kernel to tensor cores that tensor maps feed, beside cuBLAS.
--   lua5.4 examples/tuning.lua [SIZE]
local cuda = require("cuda")

local n = math.tointeger(arg[1] or 4096)
if not n or n < 256 or n > 32768 or n % 256 ~= 0 then
  io.stderr:write("usage: tuning.lua [SIZE], which is a multiple of 256 up to 32768\n")
  os.exit(2)
elseif cuda.device().compute_capability ~= "9.0" then
  io.stderr:write("This needs a GPU of sm_90, such as an H100.\n")
  os.exit(1)
end

-- One instruction of the last kernel names 128 registers, so Lua writes them out.
local registers, sums = {}, {}
for i = 1, 128 do
  registers[i], sums[i] = "%" .. i - 1, ('"+f"(sums[%d])'):format(i - 1)
end
local defines = { REGISTERS = ('"%s"'):format(table.concat(registers, ", ")), SUMS = table.concat(sums, ", ") }
local module = cuda.load_module(arg[0]:gsub("lua$", "cu"), { arch = "sm_90a", defines = defines })

local a, b, c =
  cuda.randn({ n, n }, "f16", { seed = 1 }), cuda.randn({ n, n }, "f16", { seed = 2 }), cuda.empty({ n, n })
local left, right =
  cuda.tensor_map(a, { 128, 64 }, { swizzle = 128 }), cuda.tensor_map(b, { 256, 64 }, { swizzle = 128 })
local tiles = { grid = { n // 128, n // 128 }, block = 256 }
local launches = {
  { "naive", { over = c }, a, b },
  { "tiled", tiles, a, b },
  { "tensor_cores", tiles, a, b },
  { "tensor_maps", { grid = { n // 256, n // 128 }, block = 288, shared = 193 * 1024 }, left, right },
}

local steps = {
  cuBLAS = function()
    return a:matmul(b:transpose(), { dtype = "f32", out = c })
  end,
}
local expected = steps.cuBLAS():clone()
for _, launch in ipairs(launches) do
  local name, config, first, second = table.unpack(launch)
  local kernel = module:kernel(name)
  steps[name] = function()
    kernel(config, c, first, second, n)
  end
  c:fill(0)
  steps[name]()
  cuda.assert_close(c, expected, { atol = n * 2e-6 })
  print(
    ("%-13s %3d registers, %d bytes spilled"):format(name, kernel:attributes().num_regs, kernel:attributes().spills)
  )
end
print(cuda.compare(steps, { flops = 2 * n ^ 3 }))
