-- The option `progress` of loops over files.
local check = require("cuda.support.check")
local core = require("cuda.core")
local text = require("cuda.support.text")

---@class cuda.Progress
---@field report? fun(done: integer, total: integer) nil if nothing is to be shown
---@field finish fun()

local BAR_WIDTH, REDRAW_MS = 24, 100

---@param amount fun(steps: number): string says how much so many steps are
---@return cuda.Progress
local function bar(amount)
  local start, drawn, progress = core.clock(), nil, {}
  function progress.report(done, total)
    local now = core.clock()
    if drawn and now - drawn < REDRAW_MS and done < total then
      return
    end
    drawn = now
    local seconds, filled = math.max(now - start, 1e-3) / 1e3, BAR_WIDTH * done // total
    local cells, left = ("#"):rep(filled) .. ("-"):rep(BAR_WIDTH - filled), seconds * (total - done) / done
    local form = "\r[%s] %3d%%  %s/s  %.0f s left\27[K"
    io.stderr:write(text.format(form, cells, 100 * done // total, amount(done / seconds), left))
  end
  function progress.finish()
    io.stderr:write(drawn and "\n" or "")
    drawn = nil
  end
  return progress
end

---@param option any
---@param amount fun(steps: number): string
---@return cuda.Progress
return function(option, amount)
  if option == true and core.terminal_size(io.stderr) then
    return bar(amount)
  end
  local is_function = option ~= nil and type(option) ~= "boolean"
  return { report = is_function and check.callable(option, "progress") or nil, finish = function() end }
end
