-- usage: timer.lua JOB FROM TO...
-- Runs a job for each folder of results, and prints the clock's seconds when each run has ended.
local clock = require("cuda.core").clock
local job = assert(loadfile(arg[1]))
for i = 3, #arg do
  job(arg[2], arg[i])
  print(clock() / 1000)
end
