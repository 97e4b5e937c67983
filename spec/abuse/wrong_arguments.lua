-- Puts each wrong value in each place of each right call: as an argument, an option or an entry of a list.
local calls = require("spec.abuse.calls")
local cuda = require("cuda")
local fixtures = require("spec.abuse.fixtures")
local has_format = require("spec.support.has_format")
local in_batches = require("spec.support.batches")
local outcome = require("spec.abuse.outcome")
local public = require("spec.support.public")
local sampled = require("spec.support.sampled")

local function raise()
  error(outcome.PASSED_THROUGH)
end

local function with_length(length)
  return setmetatable({ 1 }, {
    __len = function()
      return length
    end,
  })
end

local cyclic, deep = {}, {}
cyclic[1] = cyclic
for _ = 1, 10000 do
  deep = { deep }
end

local WRONG = {}
local function add(name, make)
  WRONG[#WRONG + 1] = { name = name, make = make }
end
local names = { cyclic = cyclic, deep = deep, raise = raise, with_length = with_length, cuda = cuda }
for source in
  ([[nil; true; false; 0; -1; 7; 2.5; -0.0; 0 / 0; 1 / 0; -1 / 0; 1e300; 5e-324; 2 ^ 62; 2 ^ 63; math.maxinteger;
  math.mininteger; 1 << 31; (1 << 32) + 1; ""; "1"; "%s"; "a\0b"; "\xff"; ("x"):rep(5000); "bool"; "f64x4"; {}; { 0 };
  { 1, 2 }; { -1, math.mininteger, math.mininteger }; { { 1 }, { 1, 2 } }; { 1, nil, 3 }; { [true] = 1 }; cyclic; deep;
  setmetatable({}, { __index = raise, __len = raise, __pairs = raise, __tostring = raise, __eq = raise });
  with_length(1 << 40); with_length(-1); with_length("long"); raise; coroutine.running(); io.stdin; cuda.null;
  cuda.device("cpu:1"); cuda.ulong4(-1); cuda.complex(1, 2);]]):gmatch("%s*(.-);")
do
  add(source, load("return " .. source, "=wrong", "t", setmetatable(names, { __index = _G })))
end
for source in
  ([[cuda.zeros({ 2, 0 }); row:broadcast({ 2, 3 }); pixels:to("cpu:1"); array:flat(2, 4); pinned; array; texture;
  surface; stream; event; graph; waves; frame; frame.s;]]):gmatch("%s*(.-);")
do
  add(source, function(evaluate)
    return evaluate("return " .. source)
  end)
end
add("the same, freed", function(_, right)
  local kind = cuda.type(right)
  if kind == "frame" then
    return fixtures.free(right) or right
  end
  local owns_nothing = { device = true, vector = true, complex = true, profile = true, world = true }
  return kind and not owns_nothing[kind] and right:free() or right
end)
add("the same, with metamethods that free everything", function(_, right, made)
  local function after_freeing(value)
    fixtures.free(made)
    cuda.device():reset()
    return value
  end
  if type(right) ~= "table" then
    return right
  end
  return setmetatable({}, {
    __index = function(_, key)
      return after_freeing(right[key])
    end,
    __len = function()
      return after_freeing(#right)
    end,
  })
end)
local A_FILE = { name = "io.stdin", make = load("return io.stdin") }
local LARGE = { ["1 << 31"] = true, ["(1 << 32) + 1"] = true, ["2 ^ 62"] = true, ["math.maxinteger"] = true }

-- Some of the values above are right in some places. These are the ones that must be refused.
local function is_never_right(value, right)
  local kind, right_kind = cuda.type(value) or type(value), cuda.type(right) or type(right)
  if value == nil or right_kind == "function" and kind == "boolean" then -- as `progress` may be
    return false
  elseif kind == "thread" or rawequal(value, io.stdin) or rawequal(value, cyclic) or rawequal(value, deep) then
    return true
  elseif kind == "function" or right_kind == "boolean" or right_kind == "function" then
    return kind ~= right_kind
  elseif kind == "string" and right_kind ~= "string" then
    return value ~= "bool" and value ~= "f64x4" and right_kind ~= "buffer" -- dtypes, or bytes or labels for data
  end
  return false
end

-- Lists the paths of keys to every value in the arguments, and to one more entry of each list.
local function list_places(values, path, places)
  for key, value in pairs(values) do
    if key ~= "n" then
      local place = { table.unpack(path) }
      place[#place + 1], places[#places + 1] = key, place
      if type(value) == "table" and not getmetatable(value) then
        list_places(value, place, places)
      end
    end
  end
  places[#places + 1] = { table.unpack(path) }
  table.insert(places[#places], (values.n or #values) + 1)
  return places
end

local function spoil(call, place, wrong)
  local values, made, evaluate = fixtures.prepare(call)
  local holder, key = values, place[#place]
  for i = 1, #place - 1 do
    holder = holder[place[i]]
  end
  local right, path = holder[key], table.concat(place, ".")
  local is_open = (call.accepts .. " "):find(" " .. path .. " ", 1, true) or call.is_operator and place[1] > values.n
  holder[key], values.n = wrong.make(evaluate, right, made), math.max(values.n, place[1])
  local must_fail = is_never_right(holder[key], right) and not is_open
  local how = ("with %s at %s"):format(wrong.name, path)
  local succeeded, result = pcall(outcome.call, table.unpack(values, 1, values.n))
  outcome.judge(call, how, succeeded, result, must_fail)
  if not succeeded and not fixtures.are_unchanged(made) then
    outcome.complain(call, how, "it failed, and changed a buffer")
  end
  fixtures.free(made)
end

-- Lists the places of the options that the manual gives the function, if the call has a table for them.
local function list_options(values, places)
  local options, found, entry = values[values.n], pcall(cuda.help, values[1])
  if found and type(options) == "table" and type(next(options)) == "string" then
    for option in entry:gmatch("\n%- `([%w_]+)`") do
      places[#places + 1] = options[option] == nil and { values.n, option } or nil
    end
  end
  return places
end

local stop_compilers = outcome.watch_compilers()
local device, called, plans = cuda.device(), {}, {}
local possible = {}
for _, call in ipairs(calls) do
  possible[#possible + 1] = (fixtures.has_gl or not call.needs_gl) and call or nil
end
in_batches(possible, outcome.PASSED_THROUGH, function(call)
  local values, made = fixtures.prepare(call)
  local succeeded, problem = pcall(outcome.call, table.unpack(values, 1, values.n))
  local plan = { call = call, places = list_places(values, {}, {}), options = list_options(values, {}) }
  called[values[1]] = true
  fixtures.free(made)
  assert(succeeded or call.may_fail, call.text .. ": " .. tostring(problem))
  return plan
end, function(_, succeeded, plan)
  assert(succeeded, plan)
  plans[#plans + 1] = plan
end)

-- Few GPUs can make a tensor map, whose one method is the `free` that all objects share.
for owner, members in pairs(public) do
  local can_be_made = owner ~= "tensor_map"
    and (owner ~= "plot" or has_format("svg"))
    and (fixtures.has_gl or not owner:find("gl"))
  for name, member in pairs(can_be_made and members or {}) do
    assert(type(member) ~= "function" or called[member], ("calls.lua lacks %s.%s"):format(owner, name))
  end
end

stop_compilers()
local cases = {}
for _, plan in ipairs(plans) do
  local call = plan.call
  for _, place in ipairs(plan.options) do
    cases[#cases + 1] = { call, place, A_FILE }
  end
  for _, place in ipairs(plan.places) do
    -- Place 1 is the function. An operator needs its object, to be ours.
    for _, wrong in ipairs(place[1] > (call.is_operator and 2 or 1) and WRONG or {}) do
      local is_tried = sampled.has(call.text .. table.concat(place, ".") .. wrong.name, 8)
      if is_tried and not (call.is_laborious and LARGE[wrong.name]) then
        cases[#cases + 1] = { call, place, wrong }
      end
    end
  end
end
in_batches(cases, outcome.PASSED_THROUGH, function(case)
  cuda.set_device(device)
  cuda.set_checks(false)
  device:set_memory_limit(1 << 28)
  spoil(table.unpack(case))
end, function(_, succeeded, problem)
  assert(succeeded, problem)
end)
outcome.check_leaks()
