local cuda = require("cuda")
local support = require("spec.support")

local counting = support.counting

support.each_device("cuda.show", function(kind)
  local function shown(data, options)
    local file = io.tmpfile()
    io.output(file)
    local succeeded, problem = pcall(cuda.show, data, options)
    io.output(io.stdout)
    assert(succeeded, problem)
    file:seek("set")
    return file:read("a")
  end

  it("plots a line, a heat map with its scale, and a middle slice", function()
    assert.matches("^ +3 | +%*\n.* 1 |%*\n", shown(counting(3), { width = 40 }))
    assert.equal("  ??@@\n0 [ .:-=+*#%@] 9\nf32 {1, 3}\n", shown(cuda.from({ { 0, 0 / 0, 9 } }), { width = 6 }))
    assert.matches("slice 2", shown(cuda.ones({ 3, 2, 2 })))
    assert.matches("^@@@@\n", shown(cuda.full({ 1, 1 }, 255, "u8x3")))
  end)

  it("fits large, constant and empty data", function()
    for line in shown(cuda.ones(1):broadcast({ 1e6, 1e6 })):gmatch("[^\n]+") do
      assert.is_true(#line <= 80)
    end
    assert.matches("%*", shown(cuda.ones(1):broadcast(1e12)))
    assert.equal("f32 {0}\n", shown(cuda.ones(0)))
  end)

  it("uses colour only in a terminal that allows it", function()
    local function in_terminal(setting)
      local command = ("LUA_CUDA_DEVICE=%s %s $LUA -l cuda -e 'cuda.show(cuda.ones({2, 2}))'"):format(kind, setting)
      return (support.shell("script -qec " .. support.quote(command) .. " /dev/null </dev/null"))
    end
    assert.is_truthy(in_terminal("NO_COLOR="):find("\27[38;2;", 1, true))
    assert.is_nil(in_terminal("NO_COLOR=1"):find("\27", 1, true))
  end)
end)
