-- GCC puts no check before an access that it knows to be inside a variable, such as `s[0]`, and races need them all.
-- So each static __shared__ variable gets another name, and its own becomes a reference that GCC cannot see through:
--
--     __shared__ float s[64];   becomes   __shared__ float lc_shared_s[64]; LUA_CUDA_SHARED_NAME(s)
--
-- A declaration in a header or a macro stays as it is. Some accesses to it are then unseen, so it counts as written.
local job = require("cuda.kernels.compiler.job")

local shared_names = { PREFIX = "lc_shared_" }

---@param bracketed string
---@return string
local function hollow(bracketed)
  return bracketed:sub(1, 1) .. (" "):rep(#bracketed - 2) .. bracketed:sub(-1)
end

---@param code string without comments
---@param start integer of the word __shared__
---@return integer[] places of the names that it declares
---@return integer? stop of the declaration
local function read_declaration(code, start)
  local stop = code:find("[;{}]", start)
  while stop and code:sub(stop, stop) == "{" do
    stop = code:find("[;{}]", (select(2, code:find("^%b{}", stop)) or #code) + 1)
  end
  local line = code:sub(math.max(start - 200, 1), start - 1):match("[^\n]*$")
  local words =
    code:sub(start, stop):gsub("%b{}", hollow):gsub("%b[]", hollow):gsub("%b()", hollow):gsub("%b<>", hollow)
  local places = {}
  if
    not stop
    or line:find("#")
    or not words:find(";$")
    or (line:match("[^;{}]*$") .. words):find("%f[%w_]extern%s")
  then
    return places
  end
  for place in words:gmatch("()[%a_][%w_]*[%s%[%]]*[,;]") do
    places[#places + 1] = start + place - 1
  end
  return words:find('[#\\"=]') and {} or places, stop
end

---@param source string
---@return string
function shared_names.rewrite(source)
  local code, parts, done = job.blank_comments(source), {}, 1
  for start in code:gmatch("()%f[%w_]__shared__%s") do
    local places, stop = read_declaration(code, start --[[@as integer]])
    if places[1] and start >= done then
      local references = {}
      for i, place in ipairs(places) do
        parts[#parts + 1], done = source:sub(done, place - 1) .. shared_names.PREFIX, place
        references[i] = (" LUA_CUDA_SHARED_NAME(%s)"):format(code:match("[%w_]+", place))
      end
      parts[#parts + 1], done = source:sub(done, stop) .. table.concat(references), stop + 1
    end
  end
  return table.concat(parts) .. source:sub(done)
end

return shared_names
