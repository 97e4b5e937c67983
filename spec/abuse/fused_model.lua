-- Runs a random program plainly and inside cuda.fuse, and compares the bytes of all that it reads, writes and returns.
-- Floats are never summed, so nothing may differ.
local cuda = require("cuda")

local random = math.random
local SIDE, DEEPEST = 6, 2
local STOP = "a planned error"

local bump = cuda.device("cpu"):with(cuda.kernel, "__global__ void bump(int *x) { x[threadIdx.x] += 7; }")

local function pick(list)
  return list[random(#list)]
end

local Program = {}
Program.__index = Program

-- Every value is a square, so that any two go together. Later ones are likelier, which makes chains.
function Program:value()
  local alive = {}
  for _, value in ipairs(self.values) do
    alive[#alive + 1] = not value.freed and value or nil
  end
  return alive[math.max(random(#alive), random(#alive))]
end

function Program:add(value)
  table.insert(self.values, value)
end

function Program:note(seen)
  table.insert(self.notes, cuda.type(seen) == "buffer" and seen.dtype .. seen:bytes() or tostring(seen))
end

local function turned(value)
  local choice = random(8)
  if choice == 1 then
    return value:transpose()
  elseif choice == 2 then
    return value:flip(random(2))
  end
  return value
end

local function part_of(value, rows)
  local first = random(SIDE - rows + 1)
  return turned(value):slice({ first, first + rows - 1 })
end

function Program:compute()
  local a, b, choice = turned(self:value()), turned(self:value()), random(6)
  if choice == 1 then
    self:add(a * random(-2, 2))
  elseif choice == 2 then
    self:add(cuda.where(a:lt(b), a, b[random(SIDE)]))
  elseif choice == 3 then
    self:add(a:astype(pick({ "i32", "i32", "i64", "f32" })))
  else
    self:add(choice == 4 and a - b or a + b)
  end
end

function Program:view()
  local value = self:value()
  if random(3) == 1 then
    self:add(turned(value):roll(random(SIDE), random(2)))
    return
  elseif random(3) == 1 then
    local padded = value:pad({ { 1, 1 }, { 0, 0 } }, { edge = pick({ "constant", "nearest", "mirror" }) })
    self:add(padded:slice(pick({ { 1, SIDE }, { -1, 3, -1 } })))
    return
  end
  self:add(value.contiguous and random(2) == 1 and value:reshape(-1):flip(1):reshape({ SIDE, SIDE }) or turned(value))
end

function Program:reduce()
  local a, b = self:value(), self:value()
  local name = pick({ "max", "argmin", a.dtype:find("f") and "min" or "sum" })
  local reduced = a[name](a, pick({ 1, 2, 2, { 1, 2 } }), { keepdims = true })
  self:add(b - (reduced + 0)) -- the least or greatest of 0.0 and -0.0 may be either, and this makes it 0.0
end

function Program:reduce_twice()
  local gaps = (self:value():unsqueeze(2) - self:value()):abs():max(3)
  self:add(random(2) == 1 and gaps or self:value() + gaps:argmin(2))
end

function Program:reduce_into()
  self:value():max(random(2), { out = turned(self:value())[random(SIDE)] })
end

function Program:copy()
  local rows = pick({ SIDE, SIDE, random(SIDE) })
  part_of(self:value(), rows):copy(part_of(self:value(), rows))
end

function Program:update()
  local value = self:value()
  value:copy(value + turned(self:value()))
end

function Program:fill()
  part_of(self:value(), random(SIDE)):fill(random(99))
end

function Program:launch()
  local input = self.values[random(2)]
  bump({ grid = 1, block = input.size }, self.hides_writes and input:readonly() or input)
end

function Program:other_call()
  self:add(cuda.concat({ self:value():slice({ 1, 2 }):astype("i32"), self.values[1]:slice({ 3, SIDE }) }))
end

function Program:read()
  local value, choice = self:value(), random(3)
  if not self.is_recording then
    self:note(choice == 1 and value or choice == 2 and value:max() or value:get(random(SIDE), random(SIDE)))
  end
end

function Program:free()
  local base = self:value().base
  if base ~= self.values[1] and base ~= self.values[2] then
    base:free()
  end
end

function Program:keep()
  table.insert(self.kept, self:value():keep())
end

function Program:mark_event()
  if not self.is_recording then
    cuda.event():record()
  end
end

function Program:on_stream()
  if not self.is_recording then
    pick(self.streams):with(self.run, self, random(3))
  end
end

function Program:in_graph()
  if self.is_recording then
    return
  end
  self.is_recording = true
  local graph <close> = cuda.graph(function()
    self:run(random(4))
  end)
  self.is_recording = false
  graph:launch():launch()
end

-- Gives the list of values that the body returns. All others that it makes are forgotten.
function Program:call(count)
  local before, raises = #self.values, random(5) == 1
  self.depth = self.depth + 1
  local finished, returned = pcall(self.fuse(function()
    self:run(count)
    if raises then
      error(STOP, 0)
    end
    return { self:value(), { self:value() } }
  end))
  assert(finished or returned == STOP, returned)
  self.depth = self.depth - 1
  for index = #self.values, before + 1, -1 do
    self.values[index] = nil
  end
  return finished and { returned[1], returned[2][1] } or {}
end

function Program:nest()
  for _, value in ipairs(self.depth < DEEPEST and self:call(random(5)) or {}) do
    self:add(value)
  end
end

-- Each as many times as its share of a hundred.
local OPERATIONS = {}
for name, share in
  ([[compute 34 view 5 reduce 9 reduce_twice 3 reduce_into 2 copy 9 update 6 fill 4 launch 4 other_call 2 read 5 free 4
  keep 2 mark_event 1 on_stream 3 in_graph 2 nest 5]]):gmatch("(%S+)%s+(%d+)")
do
  for _ = 1, tonumber(share) do
    OPERATIONS[#OPERATIONS + 1] = Program[name]
  end
end

function Program:run(count)
  for _ = 1, count do
    self.untuned = self.untuned - 1
    cuda.set_tuning(self.untuned < 0 and "always" or "auto")
    pick(OPERATIONS)(self)
  end
end

-- Tuned kernels take over after `untuned` operations.
local function notes_of(seed, operations, fuse, untuned, hides_writes)
  math.randomseed(seed)
  local program = { fuse = fuse, hides_writes = hides_writes, depth = 0, values = {}, kept = {}, notes = {} }
  program.untuned = untuned
  setmetatable(program, Program).streams = { cuda.stream(), cuda.stream() }
  for number, dtype in ipairs({ "i32", "i32", "i32", "f32" }) do
    program:add((cuda.rand({ SIDE, SIDE }, { seed = seed + number }) * 200 - 100):astype(dtype))
  end
  for _, list in ipairs({ program:call(operations), program.values, program.kept }) do
    for _, value in ipairs(list) do
      program:note(value.freed or value)
    end
  end
  cuda.set_tuning("auto")
  return program.notes
end

local function unfused(body)
  return body
end

-- With `hides_writes`, its kernel's writes are passed off as reads.
return function(seed, operations, hides_writes)
  local expected = notes_of(seed, operations, unfused, math.huge, hides_writes)
  for _, untuned in ipairs({ math.huge, operations // 2, 0 }) do
    local found = notes_of(seed, operations, cuda.fuse, untuned, hides_writes)
    for number = 1, math.max(#expected, #found) do
      if found[number] ~= expected[number] then
        local message = "seed %d: value %d of %d differs inside cuda.fuse, tuned after %s operations"
        error(message:format(seed, number, #expected, untuned))
      end
    end
  end
end
