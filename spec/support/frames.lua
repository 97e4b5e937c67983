-- Frames as plain lists, for comparing.
local assert = require("luassert")
local core = require("cuda.core")
local cuda = require("cuda")

local frames = {}

local function comparable(value)
  return value ~= value and "nan" or value
end

function frames.type_of(column)
  local own = core.column_type(column)
  return own and (own.doubt and "unsettled" or own.kind) or column.dtype
end

-- Each column as { name, type, values }.
function frames.listed(frame)
  local columns = {}
  for name, column in pairs(frame) do
    local values = column:totable()
    for row, value in ipairs(values) do
      values[row] = comparable(value)
    end
    columns[#columns + 1] = { name, frames.type_of(column), values }
  end
  return columns
end

function frames.holds(expected, frame, message)
  for _, column in ipairs(expected) do
    for row, value in ipairs(column[3]) do
      column[3][row] = comparable(value)
    end
  end
  assert.same(expected, frames.listed(frame), message)
end

-- Gives what `f` wrote to io.stderr, and then its results.
function frames.noting(f, ...)
  local written, stderr = {}, io.stderr
  local _ <close> = setmetatable({}, {
    __close = function()
      io.stderr = stderr -- luacheck: ignore 122
    end,
  })
  io.stderr = { -- luacheck: ignore 122
    write = function(_, line)
      written[#written + 1] = line
    end,
  }
  local results = table.pack(f(...))
  return table.concat(written), table.unpack(results, 1, results.n)
end

-- Gives the frame of some CSV, and any line about its unsettled columns.
function frames.of_csv(contents, options)
  options = options or {}
  options.format = "csv"
  local notice, frame = frames.noting(cuda.decode, contents, options)
  return frame, notice
end

return frames
