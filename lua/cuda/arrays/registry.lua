-- The registry of operations. Each public function that computes is one row, which says all that other code needs to
-- know of it. Its arguments are checked from the row, and the specs take their lists of functions from here.
--
-- There are three kinds. functions.lua has the elementwise rows and reductions.lua the reducing ones; their kernels are
-- generated from C++ in the row. The rest have a launcher, which is Lua that launches kernels in a workspace:
--
--     registry.define("buffer.topk", {
--       required = 1, optional = 1, options = "smallest",
--       takes = takes.real_scalars, columns = column_rules.sort, kernels = { KERNELS },
--       run = function(work, x, k, axis, options) ... end,
--     })
--
-- A call of `x:topk(5)` then reaches `run` with `x` admitted and its dtype checked, no axis, and a table of options.
-- A small call that repeats does not reach it: the core replays the work that it queued (core/call_plan.h). So what a
-- launcher of buffers queues must follow from its arguments alone, and it may keep none of its buffers.
local Workspace = require("cuda.arrays.workspace")
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local core = require("cuda.core")

---@class cuda.Row
---@field call? function what the user calls
---@field columns? cuda.ColumnRule what it does with text and times; without one, text is refused and times are numbers
---@field fuses? boolean its calls can join a kernel of cuda.fuse
---@field options? string their names
---@field is_for_buffer_keys? boolean the core has the method, and comes here only when a key is a buffer

---@class cuda.LauncherRow: cuda.Row
---@field operands? string[] what errors call the buffers that come first; by default, a method's receiver
---@field takes? fun(name: string, dtype: string) the type rule, which refuses the dtypes that operands may not have
---@field takes_any_memory? boolean it only copies, so its operands need not be in a device's memory
---@field selects? boolean its first result has elements of its first operand, and so keeps that one's file type
---@field required? integer how many arguments follow the operands; -1 for any number
---@field optional? integer how many more may come before the options
---@field kernels? table<string, cuda.Template>[] the templates that it launches, apart from those of other rows
---@field run fun(work: cuda.Workspace, ...: any): ...any the launcher. It gets the options last, if it has any

local registry = {
  rows = core.rows, ---@type table<string, cuda.Row>
  other_kernels = {}, ---@type table<string, cuda.Template>[]
}

local RECEIVER = { check.RECEIVER }

---@param owner string "cuda", one of its namespaces, or a class
---@return table<string, any>
local function members_of(owner)
  if core.classes[owner] then
    return class.methods(owner)
  end
  local namespace = owner:match("^cuda%.(.*)")
  if namespace and not rawget(api, namespace) then
    api[namespace] = class.namespace({}, owner)
  end
  return namespace and api[namespace] or api
end

---Names templates that belong in the ready-made set, though no row launches them.
---@param ... table<string, cuda.Template>
function registry.add_kernels(...)
  table.move({ ... }, 1, select("#", ...), #registry.other_kernels + 1, registry.other_kernels)
end

---Adds a row that has its `call`, and makes that public.
---@param name string such as "buffer.sort", "buffer.__add" or "cuda.linalg.solve"
---@param row cuda.Row
function registry.add(name, row)
  local owner, member = name:match("^(.*)%.(.*)$")
  registry.rows[name] = row
  if row.is_for_buffer_keys then
    return
  elseif member:find("^__") then
    class.extend(owner, { [member] = row.call })
  else
    members_of(owner)[member] = row.call
  end
end

---@param name string
---@param row cuda.LauncherRow
---@param operands string[]
---@return function launcher which takes its optional arguments and its options in fixed places
local function in_workspace(name, row, operands)
  local member, takes = name:match("[^.]*$"), row.takes
  return function(...)
    local work <close> = Workspace.open(row.fuses)
    for i, what in ipairs(operands) do
      local operand = select(i, ...)
      if row.takes_any_memory then
        check.type(operand, what, "buffer")
      else
        work:admit(operand, what)
      end
      if takes then
        takes(member, operand.dtype)
      end
    end
    return row.run(work, ...)
  end
end

---@param name string
---@param row cuda.LauncherRow
function registry.define(name, row)
  local owner = name:match("^(.*)%.")
  local operands = row.operands or owner == "buffer" and RECEIVER or {}
  local launch, names = in_workspace(name, row, operands), check.names(row.options or "")
  local fixed, optional, call = #operands + (row.required or 0), row.optional or 0, launch
  if row.required ~= -1 and (row.options or row.optional) then
    function call(...)
      local arguments = { ... }
      local read = { check.optional(optional, names, select(fixed + 1, ...)) }
      table.move(read, 2, optional + 1, fixed + 1, arguments)[fixed + optional + 1] = read[1]
      return launch(table.unpack(arguments, 1, fixed + optional + 1))
    end
  end
  if row.required ~= -1 and not row.optional then
    local is_method = core.classes[owner] ~= nil
    call = core.limit_arguments(
      call,
      fixed + (row.options and 1 or 0),
      is_method and name:gsub("%.", ":") or name,
      is_method
    )
  end
  call = core.plan_calls(call)
  row.call = row.columns and core.mind_columns(call, row.columns, row.selects) or call
  registry.add(name, row)
end

return registry
