-- Whether the interpreter under test has luv and cqueues.
return require("spec.support").shell("$LUA -l luv -l cqueues -e 'io.write(1)'") == "1"
