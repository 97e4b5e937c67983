-- Makes each call of the stand-in driver fail in turn, in a script that uses all of the GPU back end.
local cuda = require("cuda")

local function script(folder, keep)
  local stream = keep(cuda.stream())
  local x = keep(cuda.arange(1, 200 * 200, "i32")):reshape({ 200, 200 })
  local turned = keep(stream:with(x.clone, x:transpose()))
  local pinned = keep(cuda.empty({ 200, 200 }, "i32", { memory = "pinned" }))
  local graph = keep(cuda.graph(function()
    turned[1]:fill(-1, { stream = stream })
    pinned:copy(turned)
  end))
  graph:launch()
  local large = keep(cuda.full(3 << 20, 5, "u8", { memory = "pageable" }))
  local back = keep(keep(large:to("gpu")):to("pageable"))
  local array = keep(cuda.texture_array({ 2, 2 }, { surface = true })):copy({ { 1, 2 }, { 3, 4 } })
  keep(cuda.texture(array))
  keep(cuda.surface(array))
  keep(cuda.compile("__global__ void f(int *) {}")):kernel("f")(1, x)
  cuda.save(folder .. "/x.npy", turned)
  local loaded = keep(cuda.load(folder .. "/x.npy"))
  keep(keep(cuda.event()):record(stream)):synchronize()
  stream:free()
  cuda.device():trim()
  return table.concat({ pinned:get(1, 9), pinned:get(2, 3), back[#back], array:totable()[2][1], loaded:get(3, 2) }, " ")
end

return function(driver, folder)
  local n = 0
  cuda.device() -- a driver that fails to start is not tried again
  repeat
    local made = {}
    driver.fail_call(n)
    local finished, result = pcall(script, folder, function(object)
      made[#made + 1] = object
      return object
    end)
    for _, object in ipairs(made) do
      object:free()
    end
    local reached = driver.fail_call(-1)
    local is_right = finished and result == "-1 402 5 3.0 203"
      or reached and (result:find("planned failure") or result:find("did not give"))
    assert(is_right, ("with failure %d: %s"):format(n, result))
    n = n + 1
  until not reached
  assert(n > 100, "too few failures were injected")
  collectgarbage()
  cuda.synchronize()
  assert(cuda.device():memory_info().used == 0, "memory has leaked")
end
