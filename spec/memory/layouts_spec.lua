-- Fills and copies at the edges of each kernel path, against the naive oracle. Whole allocations are compared,
-- so the bytes round each destination are guards.
local cuda = require("cuda")
local emulator = require("spec.native.emulator")
local oracle = require("spec.native.oracle")
local support = require("spec.support")

local GUARD = 64
local HOST = { device = "cpu", memory = "pageable" }
local random = math.random

-- A side is {shape, dtype, offset = elements, view = function}.
local function allocation_bytes(side)
  local count = 1
  for _, extent in ipairs(side[1]) do
    count = count * extent
  end
  return count * cuda.dtype(side[2]).size
end

local function place(side, seed, options)
  local scalar = cuda.dtype(side[2]).size // cuda.dtype(side[2]).lanes
  local start, bytes = GUARD + (side.offset or 0) * scalar, allocation_bytes(side)
  local memory = cuda.from(oracle.noise(start + bytes + GUARD, seed), options)
  local view = memory:slice({ start + 1, start + bytes }):view(side[2]):reshape(side[1])
  return side.view and side.view(view) or view
end

local function side_text(view)
  return ("%s %s strides %s at %d"):format(view.dtype, view.shape, view.strides, view.ptr - view.base.ptr)
end

local function method(name, ...)
  local arguments = { ... }
  return function(buffer)
    return buffer[name](buffer, table.unpack(arguments))
  end
end

local function describe_engine(engine)
  local function compare(expected, dst, what)
    assert(dst.base:bytes() == expected.base:bytes(), what .. " to " .. side_text(dst))
    expected.base:free()
    dst.base:free()
  end

  local function check_copy(src_side, dst_side, memories)
    local model = place(src_side, 1, HOST)
    dst_side = dst_side or {}
    dst_side =
      { dst_side[1] or model.shape, dst_side[2] or model.dtype, offset = dst_side.offset, view = dst_side.view }
    local expected = place(dst_side, 2, HOST)
    oracle.copy(expected, model:broadcast(expected.shape))
    memories = memories or {}
    local src, dst = place(src_side, 1, memories[1] or engine.place), place(dst_side, 2, memories[2] or engine.place)
    engine.copy(dst, src)
    compare(expected, dst, side_text(src))
    model.base:free()
    src.base:free()
  end

  local function check_fill(side, value)
    local expected, dst = place(side, 2, HOST), place(side, 2, engine.place)
    local element = cuda.full(1, value, side[2], HOST)
    oracle.copy(expected, element:broadcast(expected.shape))
    engine.fill(dst, value, element:bytes())
    compare(expected, dst, "a fill")
  end

  local function random_side(shape, dtype)
    local order, whole, key, inverse = {}, {}, {}, {}
    local plain = random(3) == 1
    for axis = 1, #shape do
      table.insert(order, plain and axis or random(axis), axis)
    end
    for at, axis in ipairs(order) do
      local step = (random(8) == 1 and random(2, 3) or 1) * (random(6) == 1 and -1 or 1)
      local before, reach = random(4) == 1 and random(3) or 0, (shape[axis] - 1) * math.abs(step)
      whole[at], inverse[axis] = before + reach + 1 + (random(4) == 1 and random(3) or 0), at
      key[at] = step > 0 and { before + 1, before + 1 + reach, step } or { before + 1 + reach, before + 1, step }
    end
    return {
      whole,
      dtype,
      offset = random(0, 1) * random(15),
      view = function(base)
        return base:slice(table.unpack(key)):permute(table.unpack(inverse))
      end,
    }
  end

  local function random_shape(count)
    local shape = {}
    for left = random(5), 1, -1 do
      local extent = left == 1 and count or random(math.ceil(2 * count ^ (1 / left)))
      table.insert(shape, random(#shape + 1), extent)
      count = math.max(count // extent, 1)
    end
    return shape
  end

  local function random_copy(count, memories)
    local shape, lanes = random_shape(count), ({ "", "", "", "x2", "x3", "x4" })[random(6)]
    local from = support.SCALARS[random(lanes == "" and 1 or 2, 13)]
    local to = random(2) == 1 and from or support.SCALARS[random(lanes == "" and 1 or 2, 13)]
    local source_shape = { table.unpack(shape) }
    if random(6) == 1 then
      source_shape[random(#shape)] = 1
    end
    check_copy(
      random_side(source_shape, from .. lanes),
      random(2) == 1 and random_side(shape, to .. lanes) or { shape, to .. lanes },
      memories
    )
  end

  it("copies bytes between every pair of misalignments", function()
    for from = 0, 15 do
      for to = 0, 15 do
        check_copy({ { ({ 33, 47, 64, 2100 })[(from + to) % 4 + 1] }, "u8", offset = from }, { offset = to })
      end
    end
  end)

  it("copies and fills rows round the widths of a vector, a line and a block", function()
    for _, width in ipairs({ 1, 2, 3, 15, 16, 17, 31, 32, 33, 127, 128, 129, 1023, 1025, 2047, 2049, 4095, 4097 }) do
      for _, dtype in ipairs({ "u8", "u16", "f32", "u8x3", "f64x4" }) do
        local side = { { 5, width + 3 }, dtype, view = method("slice", { 2, -2 }, { 2, -3 }) }
        check_copy(side)
        check_copy({ { 3, width }, dtype }, side)
        check_fill(side, 7)
      end
    end
  end)

  it("copies into short rows that have gaps between them", function()
    for _, width in ipairs({ 4, 7, 8, 9, 13, 19, 40, 70 }) do
      for _, pair in ipairs({ { "u8", "u8" }, { "f16", "f16" }, { "f32", "u8" }, { "u8", "i16" }, { "f64", "f32" } }) do
        local rows = 33000 // width
        local side = { { rows, width + 3 }, pair[2], view = method("slice", {}, { 2, -3 }) }
        check_copy({ { rows, width }, pair[1] }, side)
        check_copy({ { rows, width }, pair[1], view = method("flip", 2) }, side)
        check_copy({ { rows, 1 }, pair[1] }, side)
      end
    end
  end)

  it("fills every pattern at every misalignment", function()
    for _, scalar in ipairs({ "u8", "u16", "f32", "f64" }) do
      for lanes = 1, 4 do
        local dtype, value =
          scalar .. (lanes > 1 and "x" .. lanes or ""), lanes > 1 and { table.unpack({ 1, 2, 3, 4 }, 1, lanes) } or 9
        for offset = 0, 16 // cuda.dtype(scalar).size - 1 do
          check_fill({ { 701 }, dtype, offset = offset }, value)
          check_fill(
            { { 3, 41 }, dtype, offset = offset, view = method("slice", {}, { 2, -1, offset % 2 + 1 }) },
            value
          )
        end
      end
    end
  end)

  it("converts every pair of types by rows, by tiles and one by one", function()
    for i, from in ipairs(support.SCALARS) do
      for j, to in ipairs(support.SCALARS) do
        check_copy(
          { { 2, 1100 }, from, offset = i % 2 * j, view = method("slice", {}, { 1, -2 }) },
          { nil, to, offset = i % 3 }
        )
        check_copy({ { 181, 183 }, from, view = method("transpose") }, { nil, to })
        check_copy({ { 50 }, from }, { { 100 }, to, view = method("slice", { 1, -1, 2 }) })
      end
    end
  end)

  it("transposes round the sides of a tile, for each size of element", function()
    for _, dtype in ipairs({ "u8", "u16", "f32", "f64", "f32x4", "u8x3" }) do
      for i, sides in ipairs({
        { 256, 256 },
        { 255, 257 },
        { 129, 383 },
        { 63, 641 },
        { 640, 65 },
        { 5, 7001 },
        { 7001, 5 },
      }) do
        check_copy({ sides, dtype, view = method("transpose") })
        check_copy({ sides, dtype, offset = i, view = method("transpose") }, { offset = 16 - i })
      end
    end
  end)

  it("transposes sides that are long enough to be taken in bands", function()
    check_copy({ { 26007, 150 }, "f32", view = method("transpose") })
    check_copy({ { 25664, 128 }, "f32", view = method("transpose") })
    check_copy({ { 211, 9, 3, 150 }, "u8", view = method("permute", 3, 4, 2, 1) })
  end)

  it("interleaves and separates 2 to 4 channels", function()
    local cases = { { "u8", "u8" }, { "u8", "f32" }, { "f32", "u8" }, { "f16", "f16" }, { "f32", "f32" } }
    for channels = 2, 4 do
      for _, types in ipairs(cases) do
        for _, width in ipairs({ 4096, 4099 }) do
          check_copy({ { 5, width, channels }, types[1], view = method("permute", 3, 1, 2) }, { nil, types[2] })
          check_copy({ { channels, 5, width }, types[1], view = method("permute", 2, 3, 1) }, { nil, types[2] })
          check_copy({ { 5, width, channels }, types[1], view = method("flip", channels % 2 + 2) }, { nil, types[2] })
        end
      end
    end
  end)

  it("handles more than 65535 rows and matrices", function()
    check_copy({ { 70001, 35 }, "u8", view = method("slice", {}, { 2, -2 }) })
    check_copy({ { 70001, 2, 3 }, "u16", view = method("transpose", 2, 3) })
    check_fill({ { 70001, 35 }, "u8", view = method("slice", {}, { 2, -2 }) }, 3)
  end)

  it("agrees with the oracle on random layouts", function()
    math.randomseed(1)
    for i = 1, 300 do
      random_copy(i % 2 == 0 and random(300) or random(33000, 60000))
      check_fill(random_side(random_shape(random(3000)), ({ "u8", "i16x3", "f32", "f64x2" })[i % 4 + 1]), i % 100)
    end
  end)

  if not engine.place then
    it("agrees with the oracle between all kinds of memory and device", function()
      math.randomseed(2)
      local places = {
        {},
        { memory = "pinned" },
        { memory = "pageable" },
        { device = "cpu:1" },
        { device = "cpu:1", memory = "pinned" },
      }
      for _, from in ipairs(places) do
        for _, to in ipairs(places) do
          for _, count in ipairs({ 1, 200, 200, 40000, 150000 }) do
            random_copy(count, { from, to })
          end
          check_copy({ { 700, 1001 }, "f32", view = method("slice", {}, { 2, -2 }) }, nil, { from, to })
        end
      end
    end)
  end
end

support.each_device("layouts", function()
  describe_engine({
    copy = function(dst, src)
      dst:copy(src)
    end,
    fill = function(dst, value)
      dst:fill(value)
    end,
  })
end)

describe("layouts, through the GPU's kernels run on the host", function()
  before_each(function()
    cuda.set_device("cpu")
  end)
  describe_engine({
    place = HOST,
    copy = function(dst, src)
      emulator.copy(dst, src:broadcast(dst.shape), true)
    end,
    fill = function(dst, _, bytes)
      emulator.fill(dst, bytes, true)
    end,
  })
end)
