local cuda = require("cuda")
local public = require("spec.support.public")
local registry = require("cuda.arrays.registry")
local support = require("spec.support")
local text = require("cuda.support.text")

describe("the registry", function()
  it("has the function that users call, and the options that the manual lists", function()
    local compared = 0
    for name, row in pairs(registry.rows) do
      local owner, member = name:match("^(.*)%.(.*)$")
      if row.options and not member:find("^__") then
        local listed = {}
        for option in cuda.help(public[owner][member]):gmatch("\n%- `([%w_]+)`") do
          listed[option] = true
        end
        for option in row.options:gmatch("%S+") do
          assert(listed[option], ("the manual lacks the option %s of %s"):format(option, name))
        end
        compared = compared + 1
      end
    end
    assert.is_true(compared > 50)
  end)

  it("names the functions that fuse as the manual does", function()
    local fusing, manual = {}, {}
    for name, row in pairs(registry.rows) do
      fusing[#fusing + 1] = row.fuses and not row.rule and name:match("[^.]*$") or nil
    end
    for name in support.read("docs/fusion.md"):match("the functions that fuse are(.-)%.%s"):gmatch("`(%w+)`") do
      manual[name] = true
    end
    table.sort(fusing)
    assert.same(text.sorted_keys(manual), fusing)
  end)
end)

support.each_device("a row of the registry", function()
  it("refuses text unless it has a rule for columns", function()
    local column, refused = cuda.frame({ { "x", cuda.from({ 1, 2, 1 }, "i32"), labels = { "a", "b" } } }).x, 0
    for name, row in pairs(registry.rows) do
      if not row.columns and not row.takes_any_memory and (name:find("^buffer") or row.operands) then
        support.fails("there is no arithmetic on text", row.call, column, row.operands and row.operands[2] and column)
        refused = refused + 1
      end
    end
    assert.is_true(refused > 40)
  end)
end)
