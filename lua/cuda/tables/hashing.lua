-- Deals rows out by their keys, in the same way in every process: the launcher of kernels/runtime/tables/hashing.h.
local Segments = require("cuda.tables.segments")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local gaps = require("cuda.tables.gaps")
local recoding = require("cuda.tables.recoding")
local registry = require("cuda.arrays.registry")
local templates = require("cuda.kernels.templates")

local KERNELS = templates.declare("tables/hashing.h", { hash_strings = {}, mix_in = {} })
templates.ready_made(KERNELS, templates.each_once(KERNELS))
registry.add_kernels(KERNELS)

local hashing = {}

---Keys that a join would match get the same number, whatever their dtypes or labels.
---@param work cuda.Workspace
---@param keys cuda.Buffer[]
---@param count integer
---@return cuda.Buffer numbers a temporary of i32, from 0 and below the count
function hashing.spread(work, keys, count)
  local rows = #keys[1]
  local hashes = work:zeros(rows, "u64")
  for _, key in ipairs(keys) do
    local own <close> = work:inner()
    local values
    if columns.labels_of(Segments.admit(own, key, "a key")) then
      local used, spread = recoding.in_use(own, key)
      local each = own:temporary(#used.spans, "i64")
      own:launch(KERNELS.hash_strings(), #each, each, used.bytes, used.spans, #each)
      values = own:keep(spread(each, 0))
    else
      values = columns.as(key, nil)
    end
    local is_missing = gaps.mask(own, key) or core.null
    own:launch(KERNELS.mix_in(), rows, hashes, own:packed(values, "f64"), is_missing, rows)
  end
  return work:packed(work:keep(hashes % count), "i32")
end

return hashing
