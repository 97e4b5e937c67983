-- Joins and sums of 10^8 rows by their keys. A peer joins by sorting and searching, and copies no left column.
local cuda = require("cuda")
local make_operand = require("bench.data")
local measure = require("bench.measure")

local ROWS = math.floor(1e8 * (tonumber(os.getenv("TABLE_SCALE")) or 1))
local JOIN = "(lambda k: (lambda o: (lambda s: (lambda at: (z[o[at]], (s[at] == x).all()))"
  .. "(xp.searchsorted(s, x)))(k[o]))"
  .. "(xp.argsort(k)))(peer.convert(xp.ones_like(z).cumsum(0) - 1, 'i64') * 2654435761 & (2**31 - 1))"
local SUM = "(lambda keys, at: (keys, xp.bincount(at, y)))(*xp.unique(x, return_inverse=True))"

---@param count integer of distinct keys
---@param data string
---@return bench.Operand[]
local function operands_for(count, data)
  return {
    { shape = { ROWS }, dtype = "i64", data = data, below = count, scattered = true },
    { shape = { ROWS }, dtype = "f64", data = "random" },
    { shape = { count }, dtype = "f64", data = "random" },
  }
end

---Each turns the column `key` into others, and gives their names.
---@type table<string, fun(t: cuda.Frame): string[]>
local FORMS = {
  number = function()
    return { "key" }
  end,
  text = function(t)
    t.key = cuda.text.from(t.key)
    return { "key" }
  end,
  pair = function(t)
    t.key, t.rest = t.key >> 16, t.key & 0xffff
    return { "key", "rest" }
  end,
}

---@param count integer
---@param data string
---@param form string
---@param repeats integer of each right key
---@return bench.Result
local function join(count, data, form, repeats)
  local operands = operands_for(count, data)
  local t = cuda.frame({ { "key", make_operand(operands[1]) }, { "value", make_operand(operands[2]) } })
  local u = cuda.frame({ { "key", cuda.arange(0, count * repeats - 1, "i64") % count * 2654435761 & (1 << 31) - 1 } })
  u.half, t.expected = u.key / 2, t.key / 2
  local expected, names = t.expected, FORMS[form](t)
  FORMS[form](u)
  t.expected = nil
  local ours, found = measure.duration(function()
    return t:join(u, names)
  end)
  assert(found.half:reshape({ ROWS, repeats }):eq(expected:unsqueeze(2)):all(), "the result is wrong")
  local job = { job = "evaluate", operands = operands, code = JOIN, jax = false }
  return { ours = ours, peers = form == "number" and repeats == 1 and job or nil }
end

---@param count integer
---@return bench.Result
local function sum(count)
  local operands = operands_for(count, "random")
  local keys, values = make_operand(operands[1]), make_operand(operands[2])
  local ours, found = measure.duration(function()
    local groups = cuda.group(keys)
    return { groups.keys, groups:sum(values) }
  end)
  measure.check_spread(#found[1], 1e-9, function(i)
    return found[2][i], values[keys:eq(found[1][i])]:sum()
  end)
  return { ours = ours, peers = { job = "evaluate", operands = { operands[1], operands[2] }, code = SUM, jax = false } }
end

-- stylua: ignore
local rows = {
  { join, 100000, "random", "number", 1, name = "join 10^8 rows with 10^5", of_peer = 1.5 },
  { join, 10000000, "random", "number", 1, name = "join 10^8 rows with 10^7", of_peer = 1.5 },
  { join, 10000000, "skewed", "number", 1, name = "with 10^7, skewed", of_peer = 1.5 },
  { join, 10000000, "constant", "number", 1, name = "with 10^7, all equal", of_peer = 1.5 },
  { join, 10000000, "random", "text", 1, name = "with 10^7, on text" },
  { join, 10000000, "random", "pair", 1, name = "with 10^7, on two columns" },
  { join, 100000, "random", "number", 2, name = "with 10^5 keys, twice each" },
  { sum, 100, name = "sum 10^8 rows by 100 keys", of_peer = 1 },
  { sum, 1000000, name = "by 10^6 keys", of_peer = 1 },
  { sum, 50000000, name = "by 5 × 10^7 keys", of_peer = 1 },
}
for _, row in ipairs(rows) do
  row.group, row.unit = "joins", "ms"
  function row.run()
    return row[1](table.unpack(row, 2))
  end
end
return rows
