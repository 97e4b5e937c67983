-- busted's plain output, then a count for each device and one for the whole run.
return function(options)
  local busted = require("busted")
  local handler = require("busted.outputHandlers.plainTerminal")(options)
  busted.subscribe({ "exit" }, function()
    local function count(list, tag)
      local total = 0
      for _, entry in ipairs(list) do
        total = total + (entry.name:find(tag, 1, true) and 1 or 0)
      end
      return total
    end
    for _, tag in ipairs({ "#cpu", "#gpu" }) do
      local failed = count(handler.failures, tag) + count(handler.errors, tag)
      print(
        ("on %s, passed %d, failed %d, pending %d"):format(
          tag:sub(2),
          count(handler.successes, tag),
          failed,
          count(handler.pendings, tag)
        )
      )
    end
    local failed = handler.failuresCount + handler.errorsCount
    print(("%d passed, %d failed, %d skipped"):format(handler.successesCount, failed, handler.pendingsCount))
    return nil, true
  end)
  return handler
end
