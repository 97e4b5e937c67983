-- The operands of the calls in calls.lua. Copies alone make them, so that no kernel is needed before a call's own.
local cuda = require("cuda")

local operands = { DTYPES = { "bool", "u8", "i32", "i64", "f16", "f32", "f64", "text", "times" } }

local PERIOD = 4099 -- of the values, which is prime

---Each gives an empty view of the shape.
---@type table<string, fun(shape: integer[], dtype: string): cuda.Buffer>
operands.LAYOUTS = {
  dense = cuda.empty,
  offset = function(shape, dtype)
    return cuda.empty(shape[1] * (shape[2] or 1) + 1, dtype):slice({ 2, -1 }):reshape(shape)
  end,
  reversed = function(shape, dtype)
    return cuda.empty(shape, dtype):flip(-1)
  end,
  stepped = function(shape, dtype)
    return cuda.empty({ 2 * shape[1], shape[2] }, dtype):slice({ 1, -1, 2 })
  end,
  transposed = function(shape, dtype)
    return cuda.empty({ shape[2] or shape[1], shape[2] and shape[1] }, dtype):transpose()
  end,
  interior = function(shape, dtype)
    return cuda.empty({ shape[1] + 2, shape[2] and shape[2] + 3 }, dtype):slice({ 2, -2 }, shape[2] and { 2, -3 })
  end,
}

---@param shape integer[]
---@param dtype string
---@param draw fun(): number
---@return cuda.Buffer
local function filled(shape, dtype, draw)
  local values, size = {}, shape[1] * (shape[2] or 1)
  for k = 1, math.min(PERIOD, size) do
    values[k] = draw()
  end
  local repeated = cuda.empty({ size // #values + 1, #values }, dtype):copy(cuda.from(values, "f64"):astype(dtype))
  return repeated:reshape(-1):slice({ 1, size }):reshape(shape)
end

---@param most integer
---@return fun(): integer
local function up_to(most)
  return function()
    return math.random(most)
  end
end

---The names that a call may use. Each is made when it is first read, from Lua's random numbers.
---@param rows integer
---@param columns integer
---@param dtype string
---@param layout string
---@return table<string, any>
function operands.new(rows, columns, dtype, layout)
  local size, stored = rows * columns, ({ text = "i32", times = "f64" })[dtype] or dtype
  local function data(shape)
    local values = filled(shape, stored, function()
      return dtype == "bool" and math.random(0, 1) or 1 + 7.9 * math.random()
    end)
    if stored ~= dtype and #shape == 1 then
      local labels = dtype == "text" and { "a", "b", "c", "d", "e", "f", "g", "h" } or nil
      values = cuda.frame({ { "x", values, labels = labels, time = dtype == "times" or nil } }).x
      return layout == "reversed" and values:flip(1) or values
    end
    return operands.LAYOUTS[layout](shape, stored):copy(values)
  end
  local names, shapes = { cuda = cuda }, { x = { size }, y = { size }, m = { rows, columns }, w = { rows, columns } }
  shapes.triples, shapes.others = { size // 3, 3 }, { size // 3, 3 }
  local function make(name)
    if shapes[name] then
      return data(shapes[name])
    elseif name == "i" or name == "j" then
      return filled({ size }, (stored == "u8" or stored == "i64") and stored or "i32", up_to(100))
    elseif name == "p" or name == "columns" then
      return filled(
        name == "p" and { size } or { rows, columns },
        "i64",
        up_to(name == "p" and size or math.min(rows, columns))
      )
    elseif name == "mask" then
      return filled({ size }, "bool", function()
        return math.random(0, 1)
      end)
    elseif name == "window" or name == "z" then
      return filled(name == "z" and { size } or { 3, 3 }, name == "z" and "c64" or "f32", math.random)
    elseif name == "sorted" then
      return cuda.arange(1, size):astype(stored)
    elseif name == "groups" then
      return cuda.group(names.j)
    end
    local a = cuda.full({ rows, rows }, 0.5, stored)
    a:diagonal():copy(cuda.arange(rows, 2 * rows - 1))
    return a
  end
  return setmetatable(names, {
    __index = function(_, name)
      names[name] = make(name)
      return names[name]
    end,
  })
end

---Makes the operands that the code names, and gives it as a function.
---@param code string
---@param names table<string, any>
---@return function
function operands.bind(code, names)
  for name in code:gsub('"[^"]*"', ""):gsub("[.:][%w_]+", ""):gsub("[%w_]+ = ", ""):gmatch("%f[%w_]%a+") do
    local _ = name ~= "true" and names[name]
  end
  return load("return " .. code, "=call", "t", names) or assert(load(code, "=call", "t", names))
end

return operands
