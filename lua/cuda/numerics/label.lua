-- The connected parts of a mask: the launcher of kernels/runtime/label.h.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local core = require("cuda.core")
local counting = require("cuda.arrays.counting")
local registry = require("cuda.arrays.registry")
local takes = require("cuda.arrays.takes")
local templates = require("cuda.kernels.templates")
local volumes = require("cuda.numerics.volumes")

local KERNELS = templates.declare("label.h", { find_runs = {}, unite_runs = {}, find_roots = {}, write_labels = {} })
local UNSIGNED = { i32 = "unsigned", i64 = "unsigned long long" } -- as the atomics take them
local WORD, THREADS, PER_THREAD = 32, 256, 4

templates.ready_made(KERNELS, function(add)
  add(KERNELS.find_runs)
  for _, template in ipairs({ KERNELS.unite_runs, KERNELS.find_roots, KERNELS.write_labels }) do
    add(template, UNSIGNED.i32)
  end
end)

---@param given any
---@param ndim integer
---@return integer
local function read_connectivity(given, ndim)
  local connectivity = given == nil and 1 or check.integer(given, "connectivity")
  if connectivity < 1 or connectivity > ndim then
    check.fail(
      "connectivity is the number of axes on which neighbours may differ, from 1 to %d, not %d; %s",
      ndim,
      connectivity,
      "in a picture, 1 gives 4 neighbours and 2 gives 8"
    )
  end
  return connectivity
end

registry.define("cuda.image.label", {
  operands = { "the mask" },
  options = "connectivity",
  takes = takes.scalars,
  kernels = { KERNELS },
  run = function(work, mask, options)
    if mask.ndim > volumes.MOST_AXES then
      check.fail("label takes up to 3 axes, and the shape is %s", mask.shape)
    end
    local connectivity, name = read_connectivity(options.connectivity, mask.ndim), counting.label_dtype(mask.size)
    core.check_not_recording("count the parts of a mask")
    local labels = core.reshape_result(api.arange(0, mask.size - 1, name, { device = work.device }), mask.shape)
    local count = (mask.size + WORD - 1) // WORD
    if count == 0 then
      return labels, 0
    end
    local grid, ctype = ("jjj"):pack(table.unpack(volumes.three(mask.shape, 1))), UNSIGNED[name]
    local bools = mask.dtype == "bool" and work:packed(mask) or work:keep(mask:ne(0))
    local words, roots, counts =
      work:temporary(count, "u32x2"), work:temporary(count, "u32"), work:temporary(count, name)
    local config = { grid = (mask.size - 1) // (THREADS * PER_THREAD) + 1, block = THREADS }
    work:launch(KERNELS.find_runs(), count, words, bools, grid)
    work:launch(KERNELS.unite_runs(ctype), count, labels, words, grid, connectivity)
    work:launch(KERNELS.find_roots(ctype), config, labels, roots, counts, words, grid)
    local earlier = work:keep(counts:cumsum({ dtype = name, initial = true }))
    work:launch(KERNELS.write_labels(ctype), config, labels, words, roots, earlier, grid)
    return labels, earlier[-1]
  end,
})
