-- Runs the spec files that it is given with the part of busted's interface that they use. It is for Lua 5.5, for
-- which neither Debian nor conda-forge has busted. The assertions are luassert's own.
local busted = {}
package.loaded.busted = busted

local PENDING = {} -- raised to leave a spec
local counts = { passed = 0, failed = 0, skipped = 0 }
local block -- the innermost describe
local cleanups -- of the running spec

local function report(title, succeeded, problem)
  if problem == PENDING then
    counts.skipped = counts.skipped + 1
  elseif succeeded then
    counts.passed = counts.passed + 1
  else
    counts.failed = counts.failed + 1
    print(("Failure ->%s\n%s\n"):format(title, problem))
  end
end

local function call_all(functions)
  for _, f in ipairs(functions) do
    f()
  end
end

local function run_spec(title, body)
  local blocks, outer = {}, block
  while outer do
    table.insert(blocks, 1, outer)
    outer = outer.parent
  end
  cleanups = {}
  local succeeded, problem = xpcall(function()
    for _, each in ipairs(blocks) do
      call_all(each.before_each)
    end
    body()
  end, debug.traceback)
  call_all(cleanups)
  cleanups = nil
  for i = #blocks, 1, -1 do
    call_all(blocks[i].after_each)
  end
  report(block.title .. " " .. title, succeeded, problem)
end

local function run_block(title, body)
  local outer_it = _G.it -- an assignment to `it` lasts for its block
  title = (block and block.title or "") .. " " .. title
  block = { parent = block, title = title, children = {}, before_each = {}, after_each = {}, lazy_teardown = {} }
  local succeeded, problem = xpcall(body, debug.traceback)
  if succeeded then
    call_all(block.children)
    call_all(block.lazy_teardown)
  else
    report(title, false, problem)
  end
  block, _G.it = block.parent, outer_it
end

for name, run in pairs({ describe = run_block, it = run_spec }) do
  busted[name] = function(title, body)
    table.insert(block.children, function()
      run(title, body)
    end)
  end
end

for _, name in ipairs({ "before_each", "after_each", "lazy_teardown" }) do
  busted[name] = function(hook)
    table.insert(block[name], hook)
  end
end

function busted.finally(cleanup)
  table.insert(cleanups, cleanup)
end

function busted.pending()
  if cleanups then
    error(PENDING)
  end
  counts.skipped = counts.skipped + 1
end

for name, f in pairs(busted) do
  _G[name] = f
end
_G.assert = require("luassert")

for _, path in ipairs(arg) do
  run_block(path, assert(loadfile(path)))
end
print(("%d passed, %d failed, %d skipped"):format(counts.passed, counts.failed, counts.skipped))
os.exit(counts.failed == 0 and counts.passed + counts.skipped > 0, true)
