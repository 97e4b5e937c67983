-- A million doubles are read and a million printed, for the seed that is given. `make soak` runs a hundred of these.
require("spec.support.doubles")(1000000, math.tointeger(...))
