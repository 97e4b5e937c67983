-- Runs each row of docs/from-numpy.md in the current folder, and holds its results against those of the Python that the
-- arguments start. Without them it only runs the rows.
local cuda = require("cuda")
local rows = require("cuda.console.help.numpy").rows()

local python = table.concat(arg, " ")
local SET_UP = require("cuda.console.help.read_page")("from-numpy"):match("```lua\n(.-)```")

local function buffers()
  local names = setmetatable({ cuda = cuda }, { __index = _G })
  assert(load(SET_UP, "=set-up", "t", names))()
  return names
end

local function ask_numpy()
  assert(os.execute("mkdir -p numpy/buffers"))
  for name, value in pairs(buffers()) do
    if cuda.type(value) == "buffer" then
      cuda.save(("numpy/buffers/%s.npy"):format(name), value)
    end
  end
  local list = assert(io.open("numpy/rows.txt", "w"))
  for _, row in ipairs(rows) do
    list:write(row.python, "\n")
  end
  list:close()
  assert(os.execute("cd numpy && " .. python))
end

local function as_buffer(value)
  if cuda.type(value) == "buffer" then
    return value
  end
  return cuda.from(type(value) == "table" and value or { value }, type(value) == "boolean" and "bool" or "f64")
end

local function agrees(row, ours, theirs, count)
  if ours.shape ~= theirs.shape then
    return false
  elseif row.python:find("^np%.random") or row.python:find("^np%.empty") then
    return true
  elseif row.note:find("order may differ") then
    ours, theirs = ours:abs():flatten():sort(), theirs:abs():flatten():sort()
  elseif row.note:find("signs may differ") then
    ours, theirs = ours:abs(), theirs:abs()
  elseif row.note:find("positions from 1") then
    return cuda.allclose(ours, theirs + 1) or count > 1 and cuda.allclose(ours, theirs)
  end
  return cuda.allclose(ours:nan_to_num(99) * 1, theirs:nan_to_num(99) * 1, { rtol = 1e-6, atol = 1e-7 })
end

if python ~= "" then
  ask_numpy()
end
local compared = 0
for number, row in ipairs(rows) do
  local results = table.pack(assert(load("return " .. row.lua, "=" .. row.lua, "t", buffers()))())
  for i = 1, math.huge do
    local path = ("numpy/%d-%d.npy"):format(number, i)
    if not os.rename(path, path) then
      break
    elseif not agrees(row, as_buffer(results[i]), cuda.load(path), results.n) then
      print(("%s gives %s, and %s gives %s"):format(row.lua, results[i], row.python, cuda.load(path)))
    end
    compared = compared + (i == 1 and 1 or 0)
  end
end
print(("%d rows ran, and %d were compared"):format(#rows, compared))
