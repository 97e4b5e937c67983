-- The prompt of the lua-cuda command.
local check = require("cuda.support.check")
local complete = require("cuda.console.prompt.completion")
local core = require("cuda.core")
local cuda = require("cuda")
local describe = require("cuda.console.prompt.results")
local editor = require("cuda.console.prompt.editor")
local help = require("cuda.console.help.init")
local libraries = require("cuda.numerics.libraries")
local service = require("cuda.kernels.compiler.service")
local statements = require("cuda.console.prompt.statements")
local traps = require("cuda.console.traps")

local BANNER = "lua-cuda %s, %s, on %s\nChecks are on. ? gives help, Tab completes, and Ctrl-D leaves.\n"

local COMPILING = "compiling..."

-- What people type first, where they have no variable of that name.
local WORDS = { help = "?", exit = "os.exit(0, true)", quit = "os.exit(0, true)" }

-- With a variable to close, Lua makes no tail call, which would take the statement's place off the stack.
local NO_TAIL_CALLS = "local _PROMPT_GUARD <close> = nil; "

-- These are not the user's variables, so `?table` and `?load` ask about ours.
local IS_BUILT_IN =
  check.names([[_G _VERSION arg assert collectgarbage coroutine cuda debug dofile error getmetatable io
  ipairs load loadfile math next os package pairs pcall print rawequal rawget rawlen rawset require select setmetatable
  string table tonumber tostring type utf8 warn xpcall]])

---@param topic string
---@return string
local function answer(topic)
  local first = topic:match("^[%a_][%w_]*")
  if first and not IS_BUILT_IN[first] and rawget(_G, first) ~= nil then
    local chunk = load("return " .. topic:gsub("^([%w_.]+):([%w_]+)%(?%)?$", "%1.%2"), "=help", "t")
    local is_found, value = pcall(chunk or error)
    if is_found and value ~= nil then
      return help.of_value(value, topic, describe(table.pack(value)))
    end
  end
  return cuda.help(topic ~= "" and topic or nil)
end

---A local would be gone by the next line, so the manual's examples could not be typed in.
---@param statement string
---@return string
local function without_local(statement)
  local rest = statement:match("^%s*local%s+(.*)")
  if not rest or rest:find("^function%s") then
    return rest or statement
  end
  local names, values = rest:match("^([%w_%s,<>]-)%s*(=.*)")
  if names and not names:find("\n") then
    return names:gsub("<%s*%a+%s*>", "") .. " " .. values
  end
  return rest:find("^[%w_%s,]+$") and rest .. " = nil" or statement
end

---@param statement string
---@return function? chunk
---@return string? problem nil if the statement is only unfinished
local function compile(statement)
  local word = statement:match("^%s*(%a+)%(?%)?%s*$")
  if WORDS[word] and rawget(_G, word) == nil then
    statement = WORDS[word]
  end
  local topic = statement:match("^%s*%?%s*(.-)%s*$")
  if topic then
    return function()
      print(answer(topic))
    end
  end
  local name = "=" .. statements.next_name()
  local chunk, as_expression = load(NO_TAIL_CALLS .. "return " .. statement, name, "t")
  local problem
  if not chunk then
    chunk, problem = load(NO_TAIL_CALLS .. without_local(statement), name, "t")
  end
  if chunk or problem:find("<eof>$") or as_expression:find("<eof>$") then ---@diagnostic disable-line: need-check-nil
    return chunk
  end
  -- A string that ended too soon may have left a whole statement, so that only the next line is wrong.
  local advice = traps.explain_brackets(statement)
  return nil, problem .. (advice ~= "" and advice or traps.explain_brackets(statements.last()))
end

---@return function|string|nil chunk or what is wrong; nil at the end of the input
local function read_statement()
  local statement = ""
  while true do
    local line = core.read_line(statement == "" and "> " or ">> ", complete)
    if not line then
      io.write("\n")
      if line == nil then
        return statement ~= "" and "the input ended in the middle of a statement" or nil
      end
      statement = ""
    elseif statement ~= "" or line:find("%S") then
      statement = statement .. line
      local chunk, problem = compile(statement)
      if chunk or problem then
        statements.add(statement)
        editor.remember((statement:gsub("\n$", "")))
        return chunk or problem
      end
    end
  end
end

---@param chunk function
local function run(chunk)
  local results = table.pack(chunk())
  if results.n > 0 then
    rawset(_G, "_", results[1])
    print(describe(results))
  end
end

---@param problem any
local function report(problem)
  local _, message = core.call_interruptibly(tostring, problem)
  message = type(message) == "string" and statements.explain_place(message) or "an error that cannot be shown"
  if message:find("^[^\n]*interrupted!%f[\n\0]") then
    message = "\ninterrupted; work that was queued on the device goes on"
  end
  io.stdout:flush()
  io.stderr:write(message, "\n")
end

local ERASING = {
  __close = function()
    io.stderr:write("\r", (" "):rep(#COMPILING), "\r")
  end,
}

---Says why the prompt is slow to answer.
---@return table which takes the words away again when it is closed
local function announce_compile()
  io.stdout:flush()
  io.stderr:write(COMPILING)
  return setmetatable({}, ERASING)
end

return function()
  cuda.set_checks(os.getenv("LUA_CUDA_CHECKS") ~= "0")
  local found, device = pcall(cuda.device)
  local banner =
    BANNER:format(cuda._VERSION, _VERSION, found and device.description or "no device: " .. tostring(device))
  io.write(os.getenv("LUA_CUDA_CHECKS") == "0" and banner:gsub("are on", "are off") or banner, editor.start() or "")
  service.announce = core.terminal_size(io.stderr) and announce_compile or nil
  if found and device.kind == "gpu" and core.terminal_size(io.stdin) then
    libraries.warm_up(device)
  end
  core.catch_interrupts(true)
  for chunk in read_statement do
    if type(chunk) == "string" then
      report(chunk)
    else
      local warning = traps.warn_of_logic(statements.last())
      local succeeded, problem = core.call_interruptibly(run, chunk)
      if not succeeded then
        report(problem)
      end
      if warning then
        report(warning)
      end
    end
  end
  core.catch_interrupts(false) -- closing waits for the device
end
