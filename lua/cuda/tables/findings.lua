-- What a kernel found in each element when it read text as numbers or times, as bits.
local check = require("cuda.support.check")
local text = require("cuda.support.text")

---@class cuda.Findings
---@field first_with fun(bit: integer): integer? the first element that has it
---@field refuse fun(bit: integer, problem: string) raises if any element has it

local findings = {}

local INVALID_CHOICES = check.names("error missing")

---@param options table
---@return boolean whether text that cannot be read is an error
function findings.is_strict(options)
  return options.invalid == nil or check.choice(options.invalid, "invalid", INVALID_CHOICES) == "error"
end

---@param work cuda.Workspace
---@param column cuda.Buffer of text
---@param bits cuda.Buffer new, of its shape
---@return cuda.Findings
function findings.of(work, column, bits)
  local flat, found = work:keep(bits):reshape(-1), {}
  function found.first_with(bit)
    local masked <close> = flat & bit
    local has <close> = masked:ne(0)
    return has:any() and has:argmax() or nil
  end
  function found.refuse(bit, problem)
    local row = found.first_with(bit)
    if row then
      check.fail("element %d is %s, %s", row, text.quoted(column:flatten()[row], 60, 57), problem)
    end
  end
  return found
end

return findings
