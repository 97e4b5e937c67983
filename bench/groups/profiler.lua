-- How far the profiler's totals are from cuda.time, on work of some milliseconds.
local cuda = require("cuda")
local measure = require("bench.measure")

local softmax = cuda.fuse(function(x)
  local e = (x - x:max(2, { keepdims = true })):exp()
  return e / e:sum(2, { keepdims = true })
end)

-- Each is called so many times on a square of 2^26 floats.
local WORK = {
  { "20 operators", 20, "x + 1" },
  { "20 fused softmaxes", 20, "softmax(x)" },
  { "100 operators on 2^23", 100, "x:slice({ 1, 1024 }) + 1" },
  { "a product of 4096²", 1, "x:slice({ 1, 4096 }, { 1, 4096 }):matmul(x:slice({ 1, 4096 }, { 1, 4096 }))" },
  { "4 sorts", 4, "x:reshape(-1):sort()" },
}

---@param repeats integer
---@param call string
---@param field "device_time"|"elapsed"
---@return bench.Result
local function difference(repeats, call, field)
  local code = ("for _ = 1, %d do (%s):free() end"):format(repeats, call)
  local work = assert(load(code, "=row", "t", { x = cuda.rand({ 8192, 8192 }), softmax = softmax }))
  local timed = cuda.time(work, { warmup = 3 })
  local profiled = measure.medians(9, function()
    return cuda.profile(work)[field]
  end)
  return { ours = 100 * math.abs(profiled / timed - 1) }
end

local rows = {}
for _, field in ipairs({ "device_time", "elapsed" }) do
  for _, work in ipairs(WORK) do
    local row = { group = "profiler", name = ("%s of %s"):format(field, work[1]), unit = "%" }
    row.at_most = field == "device_time" and 5 or nil -- `elapsed` holds what the profiler's own events cost
    function row.run()
      return difference(work[2], work[3], field)
    end
    rows[#rows + 1] = row
  end
end
return rows
