-- Runs a job twice, and prints the clock's seconds when each run has ended.
local clock = require("cuda.core").clock
local job = assert(loadfile(arg[1]))
for _ = 1, 2 do
  job(arg[2], arg[3])
  print(clock() / 1000)
end
