-- The lua-cuda command: its flags, and running a script as the lua program does.
local core = require("cuda.core")
local cuda = require("cuda")
local profile = require("cuda.console.profile.init")
local system = require("cuda.support.system")
local traps = require("cuda.console.traps")

local USAGE = [=[
usage: lua-cuda [flags] [script [arguments]]

Runs a Lua script with `cuda` loaded. Without one it gives a prompt, or runs
its input if that is not a terminal. The script "-" is the input.

  -e code     runs this first; then there is no prompt, unless with -i
  -i          gives the prompt after the script
  --check     makes kernels report bad accesses, as they do at the prompt
  --races     runs under compute-sanitizer, which finds races in a GPU's shared memory
  --profile   prints where the time went, on standard error
  --info      lists the devices, compilers and libraries, and how to get those missing
  --prepare   builds the ready-made kernels for the CPU device and the GPUs present
  --cflags    prints the flags that find lua_cuda.h, and this Lua's and CUDA's headers
  --version   prints the version
  --help      prints this]=]

---@type table<string, fun(): string>
local REPORTS = {
  ["--help"] = function()
    return USAGE
  end,
  ["--version"] = function()
    return ("lua-cuda %s (%s)"):format(cuda._VERSION, _VERSION)
  end,
  ["--cflags"] = function()
    return ("-I%s %s"):format(system.folder_of(assert(system.own_file("include/lua_cuda.h"))), core.build_cflags)
  end,
  ["--prepare"] = function()
    local is_built, problem = pcall(require("cuda.kernels.prepare").all)
    if not is_built then
      io.stderr:write(("\nlua-cuda: %s\n"):format(problem))
      os.exit(1, true)
    end
    return "Done."
  end,
  ["--info"] = function()
    return require("cuda.console.info")()
  end,
}
REPORTS["-h"], REPORTS["-v"] = REPORTS["--help"], REPORTS["--version"]
local SWITCHES = { ["-i"] = true, ["--check"] = true, ["--races"] = true, ["--profile"] = true }

---@class cuda.Request
---@field switches table<string, boolean?>
---@field code string[]
---@field script_at? integer

---@param problem string
local function refuse(problem)
  io.stderr:write(("lua-cuda: %s\n%s\n"):format(problem, USAGE))
  os.exit(1, true)
end

---@param words string[]
---@return cuda.Request
local function read_flags(words)
  local request, at = { code = {}, switches = {} }, 1
  while words[at] and words[at]:find("^%-.") and words[at] ~= "--" do
    local flag = words[at]
    if REPORTS[flag] then
      print(REPORTS[flag]())
      os.exit(0, true)
    elseif flag == "-e" then
      at = at + 1
      table.insert(request.code, words[at] or refuse("-e needs some code"))
    else
      request.switches[flag] = SWITCHES[flag] or refuse(("unknown flag '%s'"):format(flag))
    end
    at = at + 1
  end
  if words[at] == "--" then
    at = at + 1
  end
  request.script_at = words[at] and at
  return request
end

---The traceback ends where the script was started.
---@param problem any
---@return string
local function with_traceback(problem)
  local metatable = debug.getmetatable(problem)
  if metatable and rawget(metatable, "__tostring") then
    return tostring(problem)
  elseif type(problem) ~= "string" and type(problem) ~= "number" then
    problem = ("(error object is a %s value)"):format(type(problem))
  end
  return (debug.traceback(tostring(problem), 2):gsub("^(.*)\n\t%[C%]: in %a+ 'xpcall'.-$", "%1"))
end

---Ends the process if the chunk fails, or is missing.
---@param chunk? function
---@param problem? string
---@param ... string
local function run(chunk, problem, ...)
  local succeeded = false
  if chunk then
    succeeded, problem = xpcall(chunk, with_traceback, ...)
  end
  if not succeeded then
    io.stdout:flush()
    io.stderr:write(("lua-cuda: %s\n"):format(problem))
    os.exit(1, true)
  end
end

---@param source string
---@param name string
---@return function? chunk
---@return string? problem
local function load_text(source, name)
  local chunk, problem = load(source, name)
  return chunk, problem and problem .. traps.explain_brackets(source)
end

---@param path? string nil for the input
---@return function? chunk
---@return string? problem
local function load_script(path)
  if not path then -- As in a file, a byte order mark and a first line that starts with # are passed over.
    return load_text(((io.stdin:read("a") or ""):gsub("^\u{feff}", ""):gsub("^#[^\n]*", "")), "=stdin")
  end
  local chunk, problem = loadfile(path)
  return chunk, problem and problem .. traps.explain_brackets(system.read(path) or "")
end

---A script may end in os.exit, so that is where the profile is printed.
local function profile_until_exit()
  local running, read = profile.start()
  local exit = os.exit
  ---@param ... any
  local function print_and_exit(...)
    local _, summary = pcall(read)
    do
      local _ <close> = running
    end
    io.stdout:flush()
    io.stderr:write(tostring(summary), "\n")
    exit(...)
  end
  rawset(os, "exit", print_and_exit)
end

---Starts the same command again under compute-sanitizer, and returns only there.
---@param words string[]
local function enter_sanitizer(words)
  local MARK = "LUA_CUDA_IN_SANITIZER"
  if os.getenv(MARK) then
    require("cuda.kernels.compiler.nvrtc").wants_lines = true
    return
  elseif cuda.device().kind == "cpu" then
    error("--races needs a GPU; on the CPU device, --check finds races", 0)
  end
  local command = { require("cuda.kernels.compiler.toolkit").program("compute-sanitizer", "cuda-sanitizer-api") }
  for word in
    ("--tool racecheck --error-exitcode 1 --nvtx no --report-api-errors no --require-cuda-init no"):gmatch("%S+")
  do
    command[#command + 1] = word
  end
  local first = 0
  while words[first - 1] do
    first = first - 1
  end
  core.replace_process(table.move(words, first, #words, #command + 1, command), MARK)
end

---@param words string[] the `arg` of the command
return function(words)
  local request = read_flags(words)
  if request.switches["--races"] then
    local has_entered, problem = pcall(enter_sanitizer, words)
    if not has_entered then
      run(nil, problem)
    end
  end
  local script, shifted = words[request.script_at], {}
  for at, word in pairs(words) do
    shifted[at - (request.script_at or 0)] = word
  end
  rawset(_G, "arg", shifted)
  rawset(_G, "cuda", cuda)
  collectgarbage("generational") -- Dropped results are then freed without a pass over the whole heap.
  if request.switches["--check"] then
    cuda.set_checks(true)
  end
  if request.switches["--profile"] then
    profile_until_exit()
  end
  for _, code in ipairs(request.code) do
    run(load_text(code, "=(command line)"))
  end
  local has_work = script ~= nil or #request.code > 0
  if script or not has_work and not request.switches["-i"] and not core.terminal_size(io.stdin) then
    local chunk, problem = load_script(script ~= "-" and script or nil)
    run(chunk, problem, table.unpack(shifted, 1, script and #shifted or 0))
    has_work = true
  end
  if request.switches["-i"] or not has_work then
    require("cuda.console.prompt.init")()
  end
  os.exit(0, true)
end
