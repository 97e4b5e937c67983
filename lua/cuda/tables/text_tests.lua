-- The functions of cuda.text that give a truth or a number: the launcher of kernels/runtime/text/tests.h.
local check = require("cuda.support.check")
local gaps = require("cuda.tables.gaps")
local recoding = require("cuda.tables.recoding")
local registry = require("cuda.arrays.registry")
local strings = require("cuda.tables.strings")
local templates = require("cuda.kernels.templates")

local KERNELS = templates.declare("text/tests.h", { test_strings = {}, count_characters = {} })
templates.ready_made(KERNELS, templates.each_once(KERNELS))

for name, test in pairs({ contains = 0, starts_with = 1, ends_with = 2, like = 3 }) do
  registry.define("cuda.text." .. name, {
    required = 2,
    kernels = { KERNELS },
    run = function(work, column, wanted)
      local used, spread = recoding.admit(work, column)
      local other, count = strings.upload_bytes(work, check.type(wanted, "what is looked for", "string")), #used.spans
      local results = work:temporary(count, "bool")
      work:launch(KERNELS.test_strings(), count, results, used.bytes, used.spans, count, other, #wanted, test)
      return spread(results, 0)
    end,
  })
end

registry.define("cuda.text.length", {
  required = 1,
  kernels = { KERNELS },
  run = function(work, column)
    local used, spread = recoding.admit(work, column)
    local counts = work:temporary(#used.spans, "i64")
    work:launch(KERNELS.count_characters(), #counts, counts, used.bytes, used.spans, #counts)
    local lengths = spread(counts, -1)
    if lengths.size == 0 or lengths:min() >= 0 then
      return lengths
    end
    return gaps.mark(work, work:keep(lengths), work:keep(lengths:lt(0)))
  end,
})
