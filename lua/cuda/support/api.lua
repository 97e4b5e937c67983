-- The table that `require "cuda"` returns. It is a module so that each topic can add to it.
---@type table<string, any>
return {}
