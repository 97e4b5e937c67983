-- cuda.help.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local core = require("cuda.core")
local entries = require("cuda.console.help.entries")
local text = require("cuda.support.text")

local help = {}

local WIDTH = 80
local PYTHON_NAMES = check.names("np numpy cp cupy xp")
local OVERVIEW = [[
lua-cuda: CUDA for Lua. Positions start at 1; shapes list the slowest axis first.

  make      cuda.zeros({480, 640}, "f32")   ones  full  arange  linspace  from  rand
  look      print(b)   cuda.show(b)   cuda.plot(x, y)   b.shape   b[1]   b:totable()
  views     b[{ {}, {10, 20} }]   :reshape  :transpose  :permute  :flip  :view
  move      b:fill(0)   dst:copy(src)   :clone  :astype  :to
  compute   b * 2 + 1   b:sum()   :max  :sqrt  :lt   cuda.fuse  elementwise  reduction
  select    b[b:gt(0)]   :take  :put  :sort  :topk  :cumsum  :histogram   cuda.group
  numerics  a:matmul(b)   :convolve   cuda.einsum   linalg   fft   image
  kernels   k = cuda.kernel("__global__ void f(float *x) {...}")   k(#b, b)
  textures  cuda.texture   texture_array   surface   gl
  order     cuda.stream   event   graph   time   compare   synchronize
  files     cuda.load   save   find_files   load_each   chunks   writer
  tables    cuda.frame   t:head  :sort  :group_by  :join  :describe   cuda.text   date
  devices   cuda.device()   devices   set_device   world   from_dlpack
  faults    cuda.set_checks(true)   cuda.assert_close   cuda.profile(f)

cuda.help takes a name, a function, an object, a name in NumPy or CUDA C, or a page
of the guide: install memory arrays fusion algorithms numerics devices files tables
plots kernels console embedding world
  cuda.help("zeros")   cuda.help(b)   cuda.help("np.sort")   cuda.help("atomicAdd")]]

-- help.topics reads them at the first use.
local topics ---@type table<string, cuda.Entry[]>
local guide ---@type table<string, string[]>
local numpy ---@type table<string, string>
local cuda_names ---@type table<string, string>
local known ---@type table<string, true>

---@return table<string, cuda.Entry[]>
local function all_topics()
  local found = {}
  local function offer(name, entry)
    found[name] = found[name] or {}
    found[name][#found[name] + 1] = found[name][#found[name]] ~= entry and entry or nil
  end
  for _, list in ipairs({ entries.of_lua(), entries.of_cuda_c() }) do
    for _, entry in ipairs(list) do
      for _, name in ipairs(entry.names) do
        offer(name, entry)
        offer(name:match("[%w_]+$"), entry)
        local short, namespace = name:match("^cuda%.((%a+)%..*)")
        if short then
          offer(short, entry)
          offer("cuda." .. namespace, entry)
          offer(namespace, entry)
        end
      end
    end
  end
  return found
end

---@param paragraph string
---@return string
local function wrap(paragraph)
  local line_start = 1
  return (
    paragraph:gsub("() %S+()", function(space, stop)
      if stop - line_start > WIDTH then
        line_start = space + 1
        return "\n" .. paragraph:sub(line_start, stop - 1)
      end
    end)
  )
end

---@param value any
---@return string?
local function name_of(value)
  local owners = { ["cuda."] = api }
  for name, member in pairs(api) do
    owners["cuda." .. name .. "."] = type(member) == "table" and member or nil
  end
  for class, described in pairs(core.classes) do
    owners[class .. ":"] = described.members
  end
  for prefix, members in pairs(owners) do
    for name, member in pairs(members) do
      if rawequal(member, value) and type(member) ~= "boolean" then
        return prefix .. name
      end
    end
  end
end

---@return table<string, true> names of the entries, and of the guide's pages and sections
function help.topics()
  if not known then
    topics, guide = all_topics(), require("cuda.console.help.guide")()
    numpy = require("cuda.console.help.numpy").topics()
    cuda_names = require("cuda.console.help.cuda_names")()
    local names = {}
    for _, named in ipairs({ topics, guide, numpy, cuda_names }) do
      for name in pairs(named) do
        names[name] = true
      end
    end
    known = names
  end
  return known
end

---@param name string
---@return string[] sections of the guide
---@return cuda.Entry[] entries
local function look_up(name)
  local names = help.topics()
  local sections = guide[text.lower(name)]
  local found = topics[name] or not sections and topics[name:match("[%w_]*$")]
  local library, member = name:match("^(%a+)%.(.*)")
  local is_python = PYTHON_NAMES[library]
  local row = is_python and numpy["np." .. member] or not sections and not found and numpy["np." .. name]
  if row then
    sections = { row }
  elseif cuda_names[name] and not sections and not found then
    sections = { name .. "\n\n" .. wrap(cuda_names[name]) }
  elseif is_python or not sections and not found then
    core.raise_unknown("topic", name, names, 4)
  end
  return sections or {}, found or {}
end

---@param topic? any
---@return string
function api.help(topic)
  if topic == nil or topic == api then
    return OVERVIEW
  end
  ---@type string
  local name = type(topic) == "string" and topic:gsub("%(%)$", "") or core.type(topic) or name_of(topic) or ""
  if name == "" then
    check.expected(topic, "a topic", "a name, or a function or an object of lua-cuda")
  end
  local sections, found = look_up(name)
  local parts = { table.unpack(sections) }
  for _, entry in ipairs(found) do
    local prose = table.concat(entry.lines, "\n"):match("^(.-)\n```"):gsub("([^\n])\n([^-\n])", "%1 %2")
    parts[#parts + 1] = ("%s\n\n%s\n\n    %s"):format(
      entry.title,
      prose:gsub("[^\n]+", wrap),
      (entry.example:gsub("\n", "\n    "))
    )
  end
  local methods = {}
  for method in pairs(topics) do
    methods[#methods + 1] = method:match("^" .. name:gsub("%p", "%%%0") .. "(:.*)")
  end
  table.sort(methods)
  if #methods > 0 then
    parts[#parts + 1] = wrap("Methods: " .. table.concat(methods, " "))
  end
  return table.concat(parts, "\n\n")
end

---@param f function
---@return string? text nil unless it is one of ours
function help.of_function(f)
  if f == api.help then
    return OVERVIEW
  end
  local name = name_of(f)
  return name and api.help(name)
end

---@param value any a user's
---@param name string by which they asked
---@param spelled string as the prompt shows it
---@return string
function help.of_value(value, name, spelled)
  if core.type(value) then
    return ("%s\n\n%s is: %s"):format(api.help(value), name, spelled:match("[^\n]*$"))
  elseif type(value) == "function" and name_of(value) then
    return spelled
  end
  return ("%s is a Lua %s: %s"):format(name, type(value), spelled)
end

---@param functions table
---@param title string such as "cuda.fft"
---@return string
function help.of_namespace(functions, title)
  if functions == api then
    return OVERVIEW
  end
  return wrap(("%s has %s"):format(title, table.concat(text.sorted_keys(functions), " ")))
end

return help
