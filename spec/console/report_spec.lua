-- The verdicts of `make bench-report`, on figures that are made up.
local support = require("spec.support")
local tables = require("bench.table")

local function judge(figures)
  local folder <close> = support.folder()
  local row = { group = "algorithms", name = "sort", unit = "ms", ours = 1, of_peer = 2 }
  local group = { setmetatable(figures, { __index = row }) }
  local line = tables.of_group(group):match("| algorithms[^\n]*")
  return line, select(2, tables.publish({ group }, folder.path, "a machine"))
end

describe("the benchmark's report", function()
  it("holds a row against the fastest peer", function()
    local line, met = judge({ cupy = 3, torch = 5 })
    assert.is_true(met and line:find("3.00 (2)", 1, true) ~= nil, line)
    line, met = judge({ cupy = 3, torch = 1.5 })
    assert.is_true(not met and line:find("MISS") ~= nil, line)
    assert.is_true(select(2, judge({ cupy = 1, torch = 3, against = { "torch" } })))
  end)

  it("keeps a name with a bar in one cell", function()
    assert.matches("| i \\| j ", (judge({ name = "i | j", cupy = 3 })), 1, true)
  end)

  it("never counts a missing peer as beaten", function()
    for _, figures in ipairs({ { cupy = 3, torch = "missing" }, {} }) do
      local line, met = judge(figures)
      assert.is_true(not met and line:find("UNKNOWN") ~= nil and not line:find("(2)", 1, true), line)
    end
    assert.matches("missing.*MISS", (judge({ cupy = 1.5, torch = "missing" })))
  end)
end)
