-- The luminance of pictures in colour.
local check = require("cuda.support.check")
local dtype = require("cuda.memory.dtype")
local expression = require("cuda.arrays.expression")
local operation = require("cuda.arrays.operation")
local registry = require("cuda.arrays.registry")
local types = require("cuda.arrays.types")
local volumes = require("cuda.numerics.volumes")

-- libpng's weights, which are those of BT.709 in 15 bits.
local LUMINANCE = "6968 / T(32768) * T($1) + 23434 / T(32768) * T($2) + 2366 / T(32768) * T($3)"

local weigh = operation.new({
  ready_for = "sample same same",
  express = function(operands)
    local scalar = operands[1].scalar --[[@as string]]
    local code = LUMINANCE:gsub("T", types.ctype(volumes.floats_for(scalar)))
    code = dtype.is_whole(scalar) and ("rint(%s)"):format(code) or code
    return expression.of_node("grey", { dtype = scalar, inputs = expression.leaves(operands, scalar), code = code })
  end,
})("operator")

registry.define("cuda.image.grey", {
  operands = { "the picture" },
  run = function(_, picture)
    local _, lanes = dtype.split(picture.dtype)
    local last = picture.shape[picture.ndim]
    if lanes == 1 and picture.ndim > 2 and (last == 3 or last == 4) then
      check.fail("grey takes colours as lanes, and shape %s has them as an axis; use its :join_lanes()", picture.shape)
    elseif lanes < 3 then
      return (lanes == 1 and picture or picture:lane(1)):clone()
    end
    return weigh(picture:lane(1), picture:lane(2), picture:lane(3))
  end,
})
