-- Checked launches. Each runs the kernel of an instrumented module, which was compiled with a test before every access,
-- tells it what it may touch, waits for it, and raises the first bad access.
--
-- For example, take `x[threadIdx.x] = 0` with 11 threads and 10 elements. The launch writes the range of x into a table
-- on the device. The test before the store fails in thread 10, which skips the store and notes its address and its
-- site, and the error then names the thread, the line and the argument.
local Instrumented = require("cuda.kernels.checks.instrumented")
local check = require("cuda.support.check")
local core = require("cuda.core")
local ranges = require("cuda.kernels.checks.ranges")
local report = require("cuda.kernels.checks.report")

---@class cuda.Geometry
---@field grid integer[]
---@field block integer[]
---@field shared integer
---@field cluster? integer[]

---@class cuda.CheckedLaunch
---@field job cuda.Job
---@field plain cuda.Loaded
---@field name string of the kernel
---@field geometry cuda.Geometry

local checks = {}

---@param list cuda.Range[]
---@return boolean
local function has_padding(list)
  for _, range in ipairs(list) do
    if range.rows and #range.rows > 0 then
      return true
    end
  end
  return false
end

---The launch's device and stream are current, and its arguments have been found right.
---@param launch cuda.CheckedLaunch
---@param arguments table as table.pack gives it
function checks.launch(launch, arguments)
  local plain, grid = launch.plain, launch.geometry.grid
  if grid[1] == 0 or grid[2] == 0 or grid[3] == 0 then
    return
  end
  local given = ranges.of_arguments(plain.artifact.kernels[launch.name].parameters, arguments)
  local with_rows = core.device().kind == "gpu" and has_padding(given)
  local instrumented = plain.instrumented[with_rows] or Instrumented.new(launch.job, plain, with_rows)
  plain.instrumented[with_rows] = instrumented ---@diagnostic disable-line: need-check-nil
  local shared = instrumented:shared_ranges(launch.name, launch.geometry.shared)
  local allowed = { arguments = given, shared = shared, variables = instrumented.variables }
  local bad_access, hazard = instrumented:run(launch, arguments, allowed)
  if bad_access then
    check.fail("%s", report.bad_access(launch, bad_access, allowed))
  elseif hazard then
    check.fail("%s", report.hazard(launch, hazard, allowed))
  end
end

return checks
