-- What the groups share whose rows come from lists of cases, fixed or seeded.
local cases = {}

---@param shape integer|integer[]
---@param dtype? string
---@param more? table
---@return bench.Operand
function cases.operand(shape, dtype, more)
  local described = more or {}
  described.shape, described.dtype = type(shape) == "table" and shape or { shape }, dtype or "f32"
  described.data = described.data or "random"
  return described
end

---@param low number
---@param high number
---@return integer whose logarithm is uniform
function cases.about(low, high)
  return math.floor(low * (high / low) ^ math.random())
end

---@param rows bench.Row[] gets one for each case
---@param list {name: string, target?: number}[]
---@param run fun(case: table): bench.Result
---@param shared table the fields of all their rows
function cases.add_rows(rows, list, run, shared)
  for _, case in ipairs(list) do
    local row = { name = case.name, unit = shared.unit or "ms", of_peer = shared.of_peer or case.target }
    function row.run()
      return run(case)
    end
    rows[#rows + 1] = setmetatable(row, { __index = shared })
  end
end

return cases
