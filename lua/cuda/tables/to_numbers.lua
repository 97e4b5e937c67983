-- cuda.text.number: the launcher of kernels/runtime/text/to_numbers.h.
local StringSet = require("cuda.tables.string_set")
local check = require("cuda.support.check")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local recoding = require("cuda.tables.recoding")
local registry = require("cuda.arrays.registry")
local strings = require("cuda.tables.strings")
local templates = require("cuda.kernels.templates")
local text = require("cuda.support.text")

local KERNELS = templates.declare("text/to_numbers.h", { read_numbers = {} })
templates.ready_made(KERNELS, templates.each_once(KERNELS))

local DECIMALS, INVALID_CHOICES = check.names(". ,"), check.names("error missing")
local WAS_MISSING, WAS_DECIMAL, WAS_INEXACT, WAS_INVALID = 1, 2, 4, 8
local NAN_BITS = 0x7ff8 << 48

registry.define("cuda.text.number", {
  required = 1,
  options = "decimal strip invalid",
  kernels = { KERNELS, strings.KERNELS, StringSet.KERNELS },
  run = function(work, column, options)
    if not columns.labels_of(column) then
      check.expected(column, "what is read", "a column of text")
    end
    local mark = options.decimal == nil and "." or check.choice(options.decimal, "decimal", DECIMALS)
    local unwanted = options.strip == nil and "" or check.type(options.strip, "strip", "string")
    local is_strict = options.invalid == nil or check.choice(options.invalid, "invalid", INVALID_CHOICES) == "error"
    local used, spread = recoding.in_use(work:use(column.device), column)
    local own, count = strings.packed(work, used), #used.spans
    local reals, wholes, findings =
      work:temporary(count, "f64"), work:temporary(count, "i64"), work:temporary(count, "i32")
    local stripped = strings.upload_bytes(work, unwanted)
    strings.launch(
      work,
      KERNELS.read_numbers,
      count,
      reals,
      wholes,
      findings,
      own.bytes,
      own.spans,
      count,
      stripped,
      #unwanted,
      mark:byte()
    )
    findings = work:keep(spread(findings, WAS_MISSING)):reshape(-1)

    local function first_with(bit)
      local has = work:keep(work:keep(findings & bit):ne(0))
      return has:any() and has:argmax() or nil
    end
    local function refuse(row, problem)
      check.fail("element %d is %s, %s", row, text.quoted(column:flatten()[row], 60, 57), problem)
    end
    local invalid, inexact = is_strict and first_with(WAS_INVALID), first_with(WAS_INEXACT)
    local has_gaps, has_decimals = first_with(WAS_MISSING), first_with(WAS_DECIMAL)
    if invalid then
      refuse(invalid, 'which is no number; give strip for characters to drop, or decimal, or invalid = "missing"')
    elseif inexact and has_decimals then
      refuse(inexact, "which a double would round")
    elseif has_decimals or has_gaps and not inexact then
      return work:keep(spread(reals:view("i64"), NAN_BITS)):view("f64"):clone()
    end
    return core.make_column(spread(wholes, columns.MISSING.nullable), has_gaps and columns.NULLABLE or nil)
  end,
})
