-- Writes a CSV file of 5 GiB at the path that is given, loads it whole, and then in chunks on a device that has room
-- for a tenth of it.
local cuda = require("cuda")

local path, ROWS, STEP = ..., 40000000, 2000000
local NOTES = { ('a "long",\nnote '):rep(7), ("and another "):rep(11) }

local function notes_of(numbers)
  return cuda.where((numbers % 3):eq(0), NOTES[1], NOTES[2])
end

local writer <close> = cuda.writer(path)
for first = 1, ROWS, STEP do
  local numbers = cuda.arange(first, first + STEP - 1, "i64")
  writer:write(cuda.frame({ { "n", numbers }, { "note", notes_of(numbers) } }))
end
writer:close()
local file <close> = assert(io.open(path, "a"))
assert(file:seek("end") > 5 << 30)

local function check(t, first)
  local numbers = cuda.arange(first, first + #t - 1, "i64")
  assert(cuda.equal(t.n, numbers) and cuda.equal(t.note, notes_of(numbers)))
  return #t
end

assert(check(cuda.load(path), 1) == ROWS)
collectgarbage()
cuda.device():set_memory_limit(512 << 20)
local rows = 0
for chunk, first in cuda.chunks(path, { rows = STEP }) do
  rows = rows + check(chunk, first)
end
assert(rows == ROWS)

cuda.device():set_memory_limit(nil)
file:write("oops,x\n"):flush()
assert(cuda.info(path).types.n == "text")
local _, problem = pcall(cuda.load, path, { types = { n = "i64" } })
assert(problem:find(('line %d of column "n" has "oops"'):format(ROWS + 7 * (ROWS // 3) + 2), 1, true), problem)
os.remove(path)
