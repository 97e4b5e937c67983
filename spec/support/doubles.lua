-- Holds the doubles of CSV files against the C library's, in both directions.
local cuda = require("cuda")
local decimals = require("spec.native.decimals")

return function(count, seed)
  local lines, parsed, drawn = decimals.draw_lines(count, seed)
  local options = { format = "csv", header = false }
  local found = cuda.decode(lines, options).column1:view("i64")
  local differs = found:ne(cuda.from(parsed, "i64"))
  assert(#found == count and not differs:any(), ("line %d of seed %d is misread"):format(differs:argmax(), seed))
  local printed = cuda.encode(cuda.frame({ { "x", cuda.from(drawn, "f64") } }), options)
  local misprint = decimals.find_misprint(printed, drawn)
  assert(not misprint, ("seed %d printed %s"):format(seed, misprint))
end
