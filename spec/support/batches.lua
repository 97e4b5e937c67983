-- For specs that need thousands of our kernels, which compile much faster together than one by one.
local builtin = require("cuda.kernels.builtin")

-- Calls `run` with each entry of the list. A call that needs a new kernel is ended there by raising `stop`, and is made
-- again once all have been tried and their kernels compiled as a batch. What the last call of each gave, as pcall
-- gives it, goes to `report`.
return function(list, stop, run, report)
  local fetch, devices, is_put_off = builtin.fetch, {}, false
  function builtin.fetch(job, device)
    local unit = builtin.want(job, device)
    devices[device], is_put_off = true, is_put_off or not unit
    return unit or error(stop)
  end
  while #list > 0 do
    local later = {}
    for _, entry in ipairs(list) do
      is_put_off = false
      local succeeded, result = pcall(run, entry)
      if is_put_off then
        later[#later + 1] = entry
      else
        report(entry, succeeded, result)
      end
    end
    for device in pairs(devices) do
      builtin.compile_wanted(device)
    end
    list = later
  end
  builtin.fetch = fetch
end
