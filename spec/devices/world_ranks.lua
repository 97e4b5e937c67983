-- What each rank runs for world_spec.lua. The right values come from Lua's own arithmetic.
local cuda = require("cuda")

local world = cuda.world()
local rank, size = world.rank, world.size
local up, down = (rank + 1) % size, (rank - 1) % size

local function spell(value)
  if cuda.type(value) == "buffer" then
    return spell(value:totable())
  elseif type(value) ~= "table" then
    return value ~= value and "nan"
      or type(value) == "number" and tostring(math.tointeger(value) or value)
      or tostring(value)
  end
  local parts = {}
  for i, entry in ipairs(value) do
    parts[i] = spell(entry)
  end
  return "{" .. table.concat(parts, " ") .. "}"
end

local function expect(expected, found, what)
  if spell(expected) ~= spell(found) then
    error(("%s on rank %d: %s, not %s"):format(what or "a result", rank, spell(found), spell(expected)), 2)
  end
end

local COMBINE = {
  sum = load("local a, b = ... return a + b"),
  prod = load("local a, b = ... return a * b"),
  min = math.min,
  max = math.max,
}

local function over_ranks(operation, value_of)
  local total = value_of(0)
  for other = 1, size - 1 do
    total = COMBINE[operation](total, value_of(other))
  end
  return total
end

local function integers()
  for name in ("i8 u8 i16 u16 i32 u32 i64 u64"):gmatch("%S+") do
    local bits = tonumber(name:sub(2))
    local function stored(value) -- wrapped, as the dtype holds it
      return (string.unpack((name:find("i") and "i" or "I") .. bits // 8, string.pack("j", value)))
    end
    local function value_of(other, i) -- with the top bit set in some, so that sums wrap and signs count
      return stored((i * 2654435761 + other * 0x9E3779B97F4A7C15) >> (64 - bits) ~ i)
    end
    for operation in ("sum prod min max"):gmatch("%S+") do
      local flip, own, expected = name == "u64" and operation:find("^m") and math.mininteger or 0, {}, {}
      for i = 1, 100 do
        own[i] = value_of(rank, i)
        expected[i] = stored(flip ~ over_ranks(operation, function(other)
          return flip ~ value_of(other, i)
        end))
      end
      expect(expected, world:allreduce(cuda.from(own, name), operation), name .. " " .. operation)
    end
  end
end

local function floats()
  local function value_of(other)
    return other % 2 == 0 and other + 1.5 or -2
  end
  for name in ("f16 bf16 f32 f64"):gmatch("%S+") do
    for operation in ("sum prod min max"):gmatch("%S+") do
      local own = { value_of(rank), rank == 0 and 0 / 0 or 1, rank == size - 1 and 0 / 0 or 1 }
      expect({ over_ranks(operation, value_of), 0 / 0, 0 / 0 }, world:allreduce(cuda.from(own, name), operation), name)
    end
  end
end

local function other_dtypes()
  for operation, is_any in pairs({ true, true, false, false }) do
    local flags = cuda.from({ true, false, rank == 0 }, "bool")
    world:allreduce(flags, ({ "sum", "max", "prod", "min" })[operation])
    expect({ 1, 0, (is_any or size == 1) and 1 or 0 }, flags:view("u8"))
  end
  for _, name in ipairs({ "c64", "c128" }) do
    local re, im = 1, 0
    for other = 0, size - 1 do
      re, im = re - im * other, im + re * other
    end
    local sum = world:allreduce(cuda.full(1, cuda.complex(1, rank), name))[1]
    local product = world:allreduce(cuda.full({ 1, 1 }, cuda.complex(1, rank), name), "prod"):get(1, 1)
    expect({ size, size * (size - 1) / 2, re, im }, { sum.re, sum.im, product.re, product.im })
  end
  expect({ { size, 2 * size, 3 * size } }, world:allreduce(cuda.full(1, { 1, 2, 3 }, "i16x3")):split_lanes())
  for _, operation in ipairs({ "sum", "prod", "max" }) do
    expect({}, world:allreduce(cuda.zeros({ 0, 2 }, operation == "prod" and "c64" or "f32"), operation))
  end
end

local function numbers()
  local total = world:allreduce((1 << 60) + rank)
  expect({ (size << 60) + size * (size - 1) // 2, "integer" }, { total, math.type(total) })
  expect(size - 0.5, world:allreduce(rank == 0 and 0.5 or 1))
  expect(
    { 0, size - 1, 2 ^ size },
    { world:allreduce(rank, "min"), world:allreduce(rank, "max"), world:allreduce(2, "prod") }
  )
  expect(0 / 0, world:allreduce(rank == size - 1 and 0 / 0 or 1, "min"))
end

local function views_and_places()
  local places = { { pitched = true }, { memory = "pinned" }, { memory = "pageable" }, { device = "cpu:1" } }
  for _, place in ipairs(places) do
    local whole = cuda.from({ { 1, 2, 3 }, { 4, 5, 6 } }, place)
    local column = whole:transpose():flip(1)[1]
    assert(rawequal(column, world:allreduce(column)))
    expect({ { 1, 2, 3 * size }, { 4, 5, 6 * size } }, whole)
    world:broadcast(whole:slice({}, 1):fill(rank), size - 1)
    world:send_receive(whole:slice({}, 2):fill(rank), up, whole:slice({}, 3), down)
    expect({ { size - 1, rank, down }, { size - 1, rank, down } }, whole)
    assert(world:allgather(whole).device == whole.device)
  end
end

local function messages()
  local large = cuda.full(1 << 20, rank, "i32") -- too large for MPI to buffer
  world:send_receive(large, up, large, down)
  expect({ down, down }, { large:min(), large:max() })

  local halo = cuda.full(1, -1)
  world:send_receive(cuda.full(1, rank), rank + 1 < size and rank + 1, halo, rank > 0 and rank - 1)
  expect({ rank - 1 }, halo)

  local baton = cuda.zeros(1, "c64")
  if rank > 0 then
    world:receive(baton, rank - 1)
  end
  if rank + 1 < size then
    world:send(baton + 1, rank + 1)
  end
  expect(size - 1, world:broadcast(baton, size - 1)[1].re)
end

local function uneven()
  local expected, rows, offers, wanted = {}, {}, {}, {}
  for other = 0, size - 1 do
    for _ = 1, other do
      expected[#expected + 1] = { other, other }
    end
    rows[other + 1] = other
    offers[other + 1] = cuda.full((rank + other) % 3, 10 * rank + other, rank == 1 and "u8" or "f64"):flip(1)
    wanted[other + 1] = table.move({ 10 * other + rank, 10 * other + rank }, 1, (rank + other) % 3, 1, {})
  end
  expect(expected, world:allgather(cuda.full({ 2, rank }, rank, "i16"):transpose()))
  expect(rows, world:allgather(cuda.full(1, rank)))
  expect({}, world:allgather(cuda.zeros(0)))
  expect(wanted, world:exchange(offers))
  assert(world:allgather(cuda.frame({ { "t", cuda.ones(1, "f64"), time = true } }).t).time)
end

local function order()
  local streams, first, second = { cuda.stream(), cuda.stream() }, cuda.zeros(1000), cuda.zeros(10)
  require("spec.support.delay")(streams[1])
  first:fill(1, { stream = streams[1] })
  streams[rank % 2 + 1]:with(world.allreduce, world, first)
  streams[2 - rank % 2]:with(world.allreduce, world, second:fill(2))
  local later = first * 2
  first:free()
  expect({ 2 * size, 2 * size }, { second:min(), later:min() })

  local x = cuda.ones(4)
  local function step()
    world:allreduce(x)
    world:send_receive(x, up, x, down)
  end
  local graph = rank % 2 == 0 and cuda.graph(step) -- the other ranks make the calls one by one
  for _ = 1, 3 do
    local _ = graph and graph:launch() or step()
  end
  world:barrier()
  expect(size ^ 3, x[4])

  local fused = cuda.fuse(function(y)
    return world:allreduce(y + 1) * 2
  end)
  expect({ 2 * size }, fused(cuda.zeros(1)))
  world.device:reset()
  expect({ size }, world:allreduce(cuda.ones(1)))
end

local function parts(path)
  for _, total in ipairs({ 0, 2, 9 }) do
    if rank == 0 then
      cuda.save(path, cuda.arange(1, total, "i32"))
    end
    world:barrier()
    local first, last = world:share(total)
    local seen, chunks = cuda.zeros(0, "i32"), 0
    for chunk, at in cuda.chunks(path, { part = world, rows = 2 }) do
      expect(first + #seen, at)
      seen, chunks = cuda.concat({ seen, chunk }), chunks + 1
    end
    expect({ last - first + 1, chunks }, { #seen, world:allreduce(chunks, "max") })
    expect(cuda.arange(1, total), world:allgather(seen))
    assert(world:allreduce(#seen, "max") - world:allreduce(#seen, "min") <= 1)
  end
end

-- Two files for three ranks leave one with none, and the ranks' keys get different labels and dtypes.
local function tables(path)
  local paths, expected = { path .. ".1.csv", path .. ".2.csv" }, {}
  for number, name in ipairs(paths) do
    local lines = { "city,k,n" }
    for n = 100 * number, 100 * number + 59 do
      local city, k = n % 7 > 0 and "c" .. n % (4 + number), n % 3
      lines[#lines + 1] = ("%s,%s,%d"):format(city or "", number == 1 and k or k + 0.0, n)
      expected[city] = city and (expected[city] or 0) + 10 * k * n or nil
    end
    if rank == 0 then
      assert(io.open(name, "w")):write(table.concat(lines, "\n")):close()
    end
  end
  world:barrier()
  local own = cuda.load(paths, { part = world })
  local weights = cuda.frame({ { "weight", cuda.arange(0, 20, 10, "i64") }, { "k", cuda.arange(0, 2, "u8") } })
  local joined = world:shuffle(own, "k"):join(world:shuffle(weights:head(rank == size - 1 and 3 or 0), "k"), "k")
  joined = world:shuffle(joined, { "city" })
  local totals, g = joined:group_by("city")
  totals.sum = g:sum(joined.n * joined.weight)
  totals = world:allgather(totals)
  expect({ 7, 1 }, { #totals, totals.city:ismissing():sum() }, "the groups")
  for city, sum in pairs(expected) do
    expect({ sum }, totals.sum[totals.city:eq(city)], city)
  end
  local rows = 0
  for chunk in cuda.chunks(paths, { part = world, rows = 25 }) do
    rows = rows + world:shuffle(chunk, "city").city:eq("c1"):sum()
  end
  expect(world:allgather(own).city:eq("c1"):sum(), world:allreduce(rows), "the chunks")
  if size > 1 then
    assert(select(2, pcall(world.allgather, world, rank == 1 and own:drop("n") or own)):find("different columns"))
  end
  world:barrier()
end

assert(cuda.device() == world.device and world.device.kind == os.getenv("LUA_CUDA_DEVICE"))
local PARTS = { integers, floats, other_dtypes, numbers, views_and_places, messages, uneven, order, parts, tables }
for _, has_checks in ipairs({ false, true }) do
  cuda.set_checks(has_checks)
  for _, part in ipairs(PARTS) do
    part(...)
  end
end
if world:allreduce(1) == size and rank == 0 then
  print(size .. " agreed")
end
