-- cuda.text.number: the launcher of kernels/runtime/text/to_numbers.h.
local StringSet = require("cuda.tables.string_set")
local check = require("cuda.support.check")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local findings = require("cuda.tables.findings")
local recoding = require("cuda.tables.recoding")
local registry = require("cuda.arrays.registry")
local strings = require("cuda.tables.strings")
local templates = require("cuda.kernels.templates")

local KERNELS = templates.declare("text/to_numbers.h", { read_numbers = {} })
templates.ready_made(KERNELS, templates.each_once(KERNELS))

local DECIMALS = check.names(". ,")
local WAS_MISSING, WAS_DECIMAL, WAS_INEXACT, WAS_INVALID = 1, 2, 4, 8
local NAN_BITS = 0x7ff8 << 48

registry.define("cuda.text.number", {
  required = 1,
  options = "decimal strip invalid",
  kernels = { KERNELS, strings.KERNELS, StringSet.KERNELS },
  run = function(work, column, options)
    local used, spread = recoding.admit(work, column)
    local mark = options.decimal == nil and "." or check.choice(options.decimal, "decimal", DECIMALS)
    local unwanted = options.strip == nil and "" or check.type(options.strip, "strip", "string")
    local is_strict = findings.is_strict(options)
    local own, count = strings.packed(work, used), #used.spans
    local reals, wholes, bits = work:temporary(count, "f64"), work:temporary(count, "i64"), work:temporary(count, "i32")
    local stripped = strings.upload_bytes(work, unwanted)
    strings.launch(
      work,
      KERNELS.read_numbers,
      count,
      reals,
      wholes,
      bits,
      own.bytes,
      own.spans,
      count,
      stripped,
      #unwanted,
      mark:byte()
    )
    local found = findings.of(work, column, spread(bits, WAS_MISSING))
    if is_strict then
      local advice = 'give strip for characters to drop, or decimal, or invalid = "missing"'
      found.refuse(WAS_INVALID, "which is no number; " .. advice)
    end
    local has_gaps, has_decimals = found.first_with(WAS_MISSING), found.first_with(WAS_DECIMAL)
    if has_decimals then
      found.refuse(WAS_INEXACT, "which a double would round")
    end
    if has_decimals or has_gaps and not found.first_with(WAS_INEXACT) then
      return work:keep(spread(reals:view("i64"), NAN_BITS)):view("f64"):clone()
    end
    return core.make_column(spread(wholes, columns.MISSING.nullable), has_gaps and columns.NULLABLE or nil)
  end,
})
