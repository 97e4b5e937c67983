-- What is to be compiled: the source and its options, checked and fixed when the user gives them.
local check = require("cuda.support.check")
local core = require("cuda.core")
local text = require("cuda.support.text")

---@class cuda.Job
---@field source string
---@field name string a plain file name
---@field options string[] NVRTC's
---@field macros string the defines, as a header
---@field folders string[] to include from
---@field headers table<string, string>
---@field instances string[]
---@field arch? string such as "sm_90a", if it is first compiled for that and not for the current device
---@field is_inspected? boolean its PTX is wanted too, and the report of the assembler
---@field includes? string[] headers of ours that come before the source
---@field epilogue? string comes after it
---@field only_lists? boolean it is compiled only as far as shows its symbols
---@field is_checked? boolean its accesses are checked; on a GPU its image is PTX, which kernels/checks then rewrites
---@field is_ours? boolean we wrote it, and so know its kernels without a listing
---@field is_minimal? boolean it uses no textures, surfaces or parts of CUDA's runtime, so NVRTC need not declare them
---@field is_emulated? boolean it is our own source in the GPU's form, which the CPU device need not run fast
---@field is_ready_made? boolean it goes in a ready-made set, which other machines may use
---@field may_share_unit? boolean with others of ours, since it holds no user's code, which could define their names

local job = { OPTIONS = check.names("name options defines include_dirs headers instances arch") }

local LONGEST_SOURCE = 64 << 20

---@param source any
---@param what string
---@return string
local function check_text(source, what)
  if #check.type(source, what, "string") > LONGEST_SOURCE then
    check.fail("%s has %d bytes, and the limit is %d", what, #source, LONGEST_SOURCE)
  elseif source:find("\0", 1, true) then
    check.fail("%s holds a zero byte; it must be UTF-8 text, not UTF-16 or a binary", what)
  end
  return (source:gsub("^\xef\xbb\xbf", ""))
end

---NVRTC takes the byte 255 for the end of the file, and drops the rest without a word.
---@param source any
---@param what string
---@return string
local function check_source(source, what)
  source = check_text(source, what)
  local at = source:find("\xff", 1, true)
  if at then
    local _, lines_before = source:sub(1, at):gsub("\n", "")
    check.fail("line %d of %s holds the byte 255, which is not UTF-8; save it as UTF-8", lines_before + 1, what)
  end
  return source
end

---@param list any
---@param what string
---@return string[]
local function strings(list, what)
  local copy = {}
  for key, value in pairs(list == nil and {} or check.type(list, what, "table")) do
    if math.type(key) ~= "integer" or key < 1 or key > rawlen(list) then
      check.fail("%s must be a list, and it has the key %s", what, key)
    end
    copy[key] = check_text(value, "each of " .. what)
  end
  return copy
end

---@param name any
---@param value any
---@return string?
local function define(name, value)
  if type(name) ~= "string" or not name:find("^[%a_][%w_]*$") then
    check.expected(name, "a key of defines", "a macro's name")
  elseif type(check.type(value, "the define " .. name, "string", "number", "boolean")) == "boolean" then
    value = value and 1 or 0
  elseif type(value) == "number" then
    value = value - value == 0 and text.literal(value) or check.expected(value, name, "finite")
  elseif value:find("[\0\r\n]") then
    check.fail("the define %s must be one line", name)
  end
  return "-D" .. name .. "=" .. value
end

---As options, macros would reach the compiler's own header and ours, where one such as T breaks templates. Only
---those that are meant for such headers stay options.
---@param options string[]
---@return string[] kept
---@return string header
local function separate_macros(options)
  local kept, lines = {}, {}
  for _, option in ipairs(options) do
    local defined = option:match("^%-D[= ]?([^\r\n]*)") or option:match("^%-%-define%-macro[= ]([^\r\n]*)")
    local macro = defined or option:match("^%-U[= ]?(.*)") or option:match("^%-%-undefine%-macro[= ](.*)")
    local name = macro and macro:match("^%a[%w_]*")
    if not name or name == "NDEBUG" then
      kept[#kept + 1] = option
    elseif defined then
      local head, value = defined:match("^([^=]*)=(.*)")
      lines[#lines + 1] = ("#undef %s\n#define %s %s\n\n"):format(name, head or defined, value or "1")
    else
      lines[#lines + 1] = ("#undef %s\n"):format(name)
    end
  end
  return kept, check_source(table.concat(lines), "the defines")
end

---The source with spaces for its comments, so that all the rest stays where it was.
---@param source string
---@return string
function job.blank_comments(source)
  local parts, at = {}, 1
  while true do
    local start = source:find("/[/*]", at)
    if not start then
      return table.concat(parts) .. source:sub(at)
    end
    local _, stop = source:find(source:find("^/%*", start) and "*/" or "\n", start + 2, true)
    stop = stop or #source
    parts[#parts + 1] = source:sub(at, start - 1) .. source:sub(start, stop):gsub("[^\n]", " ")
    at = stop + 1
  end
end

---One spelling for a name such as "scale<float,4>".
---@param name string
---@return string
function job.tidy_name(name)
  return (name:gsub("%s+", " "):gsub(" ?([^%w_ ]) ?", "%1"):gsub(",", ", "):match("^ ?(.-) ?$"))
end

---@param name string
---@return string
local function check_instance(name)
  name = job.tidy_name(name)
  if not name:find("^[%w_:]+%b<>$") or name:find("[^%w_:<>, *&.+-]") then
    check.fail("%q is not the name of a template's instance, as scale<float, 4> is", name)
  end
  return name
end

---@param source any
---@param options table
---@param folder? string where the source's file is
---@return cuda.Job
function job.new(source, options, folder)
  local name = check.type(options.name == nil and "kernel.cu" or options.name, "name", "string")
  local made = {
    source = check_source(source, "the source"),
    name = name:gsub('[%c/\\"]', "_"):sub(1, 200):gsub("^%.*$", "kernel.cu"),
    options = strings(options.options, "options"),
    folders = strings(options.include_dirs, "include_dirs"),
    instances = strings(options.instances, "instances"),
    headers = {},
  }
  if options.arch ~= nil then
    made.arch = check.type(options.arch, "arch", "string"):match("^sm_%d%d%d?[af]?$")
      or check.expected(options.arch, "arch", 'an architecture such as "sm_90"')
    table.insert(made.options, "-arch=" .. made.arch)
  end
  if folder then
    table.insert(made.folders, 1, folder)
  end
  for i, path in ipairs(made.folders) do
    made.folders[i] = core.real_path(path == "" and "/" or path)
      or check.fail("there is no folder %s to include from", path)
  end
  for i, instance in ipairs(made.instances) do
    made.instances[i] = check_instance(instance)
  end
  local defines = {}
  for macro, value in pairs(options.defines == nil and {} or check.type(options.defines, "defines", "table")) do
    defines[define(macro, value)] = true
  end
  for _, option in ipairs(text.sorted_keys(defines)) do
    made.options[#made.options + 1] = option
  end
  made.options, made.macros = separate_macros(made.options)
  for header, contents in pairs(options.headers == nil and {} or check.type(options.headers, "headers", "table")) do
    if type(header) ~= "string" or ("/" .. header .. "/"):find("/%.?%.?/") or header:find("%c") then
      check.expected(header, "a key of headers", "a relative path without . or ..")
    end
    made.headers[header] = check_source(contents, "the header " .. header)
  end
  return made
end

---@param base cuda.Job
---@param changes table the fields that differ
---@return cuda.Job
function job.with(base, changes)
  return setmetatable(changes, { __index = base })
end

---@param base cuda.Job
---@param name string
---@return cuda.Job
function job.with_instance(base, name)
  local instances = { check_instance(name) }
  for _, other in ipairs(base.instances) do
    if other ~= instances[1] then
      instances[#instances + 1] = other
    end
  end
  return job.with(base, { instances = instances })
end

---Without -G, under which the checks would call functions that are checked themselves.
---@param base cuda.Job
---@return cuda.Job
function job.checked(base)
  local options = { "-DLUA_CUDA_CHECKS" }
  for _, option in ipairs(base.options) do
    if option ~= "-G" and option ~= "--device-debug" then
      options[#options + 1] = option
    end
  end
  return job.with(base, { options = options, is_checked = true })
end

return job
