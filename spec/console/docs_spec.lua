local cuda = require("cuda")
local entries = require("cuda.console.help.entries")
local public = require("spec.support.public")
local support = require("spec.support")
local with_formats = require("spec.support.formats")
local with_libraries = require("spec.support.libraries")

describe("the manual", function()
  it("has an entry with an example for every public name", function()
    local documented = {}
    for _, entry in ipairs(entries.of_lua()) do
      for _, name in ipairs(entry.names) do
        documented[name:gsub(":", ".")] = entry.example
      end
    end
    for owner, members in pairs(public) do
      for name in pairs(members) do
        assert(documented[owner .. "." .. name], owner .. "." .. name .. " has no entry")
      end
    end
  end)

  it("shows each field of the annotations whole, under its own class", function()
    local reference = support.shell("cat docs/reference/*.md")
    local declared = support.shell("grep -rh '^---@field' lua/cuda/meta | grep -v ' fun('")
    local shown = reference:gsub("\n%- `%.?([%w_]+)` %((.-)%): ", "\n%1 %2 ")
    for field, rest in declared:gmatch("@field ([%w_]+)%?? ([^\n]*)") do
      assert(shown:find(("\n%s %s"):format(field, rest), 1, true), field .. " is not in the reference")
    end
    assert.matches("`types` (table<string, string>): of a table's", reference, 1, true)
    assert.matches("elements\n\n`cuda.ProfileRow` has:\n- `file`", reference, 1, true)
  end)

  it("lists only options that are taken", function()
    cuda.set_device("cpu")
    local x = cuda.zeros(4)
    local leading = {
      ["cuda.zeros"] = { 4 },
      ["cuda.arange"] = { 1, 2 },
      ["cuda.from"] = { x },
      ["cuda.wrap"] = { x.ptr, 4, "f32" },
      ["cuda.rand"] = { 4 },
      ["cuda.stream"] = {},
      ["cuda.event"] = {},
      ["cuda.time"] = { os.clock },
      ["cuda.texture_array"] = { 4 },
      ["cuda.texture"] = { x },
      ["cuda.allclose"] = { x, x },
      ["cuda.elementwise"] = { "x", "x" },
      ["cuda.reduction"] = { "x" },
      ["cuda.load"] = { "/nowhere/x.npy" },
      ["cuda.save"] = { "/nowhere/x.npy", x },
      ["cuda.load_each"] = { {} },
      ["cuda.chunks"] = { "/nowhere/x.npy" },
      ["cuda.writer"] = { "/nowhere/x.npy" },
      ["cuda.show"] = { x },
      ["cuda.plot"] = { x, x },
      ["cuda.set_print"] = {},
      ["buffer:sum"] = { x, 1 },
      ["buffer:take"] = { x, 1, 1 },
      ["buffer:put"] = { x, 1, 1, 1 },
      ["buffer:sort"] = { x },
      ["buffer:topk"] = { x, 1 },
      ["buffer:searchsorted"] = { x, 1 },
      ["buffer:cumsum"] = { x },
      ["buffer:var"] = { x },
      ["buffer:norm"] = { x },
      ["buffer:median"] = { x },
      ["buffer:histogram"] = { x, 1 },
      ["buffer:bincount"] = { x },
      ["buffer:unique"] = { x },
      ["buffer:windows"] = { x, 1 },
      ["buffer:pad"] = { x, 1 },
      ["cuda.sort_order"] = { { x } },
      ["cuda.group"] = { x },
      ["cuda.randperm"] = { 1 },
      ["groups:sum"] = { cuda.group(x), x },
      ["buffer:matmul"] = { x, x },
      ["buffer:correlate"] = { x, x },
      ["cuda.linalg.svd"] = { x },
      ["cuda.fft.rfft"] = { x },
      ["cuda.fft.frequencies"] = { 4 },
      ["cuda.image.blur"] = { x, 1 },
      ["cuda.image.resize"] = { x, 1 },
      ["cuda.image.warp"] = { x, x },
      ["buffer:fill"] = { x, 1 },
    }
    for name, arguments in pairs(leading) do
      local owner, member = name:match("(.*)[.:](.*)")
      local function is_taken(option)
        local all = { table.unpack(arguments) }
        table.insert(all, { [option] = io.stdout })
        return not tostring(select(2, pcall(public[owner][member], table.unpack(all)))):find("unknown option")
      end
      assert(not is_taken("nonsense"), name)
      assert.matches("\n%- `", cuda.help(name))
      for option in cuda.help(name):gmatch("\n%- `([%a_]+)`") do
        assert(is_taken(option), ("%s does not take %s"):format(name, option))
      end
    end
  end)

  it("explains every CUDA name that is covered", function()
    for name in io.lines("spec/data/cuda_names.txt") do
      assert.matches("\n    ", cuda.help(name))
    end
  end)

  local headers = (require("cuda.kernels.compiler.toolkit").find() or { folders = {} }).folders[1]
  local with_headers = headers and support.shell("ls " .. support.quote(headers)):find("\ncrt\n") and it or pending

  with_headers("knows every function of the toolkit's runtime, and of its kernels", function()
    local function code_of(files)
      local text = support.shell(("cd %s && cat %s"):format(support.quote(headers), files))
      return require("cuda.kernels.compiler.job").blank_comments(text):gsub("\n%s*#[^\n]*", "")
    end
    local names = {}
    for name in code_of("cuda_runtime_api.h"):gmatch("CUDARTAPI%s+(cuda[%w_]+)%s*%(") do
      names[#names + 1] = name
    end
    assert.is_true(#names > 250)
    -- The headers also declare the C library's internals, and spellings from before CUDA 4.
    local PRIVATE = " __finite __isfinite __isinf __isnan __signbit __libcpp __pow_ "
      .. "__cmath __cuda __u128 __DOUBLE __FLOAT __NV "
      .. "all any ballot dadd dmul dsub double2 float2double int2double ll2double uint2double ull2double syncthreads_ "
    local files = "crt/{math,device,device_double}_functions.h crt/sm_[789]0_rt.h device_atomic_functions.h sm_*.h "
      .. "{texture,surface}_indirect_functions.h vector_functions.h"
    for line in code_of("$(bash -c " .. support.quote("echo " .. files) .. ")"):gmatch("[^\n]+") do
      local name = (line:find("__device__") or line:find("_DECL__"))
        and line:gsub("__attribute__%s*%b()", ""):gsub("[%w_]*DEPRECATED__%b()", ""):match("([%a_][%w_]*)%s*%(")
      for prefix in PRIVATE:gmatch("%S+") do
        name = name and name:sub(1, #prefix) ~= prefix and name
      end
      names[#names + 1] = name and not name:find("^_%a") and not name:find("_impl$") and name or nil
    end
    assert.is_true(#names > 1000)
    local unknown = {}
    for _, name in ipairs(names) do
      unknown[#unknown + 1] = not pcall(cuda.help, name) and name or nil
    end
    assert.same({}, unknown)
    assert.matches("module:variable", cuda.help("cudaMemcpyToSymbol"))
    support.fails("did you mean", cuda.help, "cudaGraphAddKernelNodes")
  end)

  it("answers for functions and objects, and lists near topics", function()
    assert.is_true(select(2, cuda.help():gsub("\n", "")) < 24)
    assert.matches("cuda.zeros(shape: cuda.Shape", cuda.help(cuda.zeros), 1, true)
    assert.matches("Methods: :abs", cuda.help(cuda.zeros(1, { device = "cpu" })))
    assert.matches("cudaMemcpy2D", support.fails("did you mean 'cudaMemcpy'", cuda.help, "cudaMemcopy"))
  end)

  it("has generated pages that are up to date", function()
    for path, contents in pairs(require("cuda.console.help.pages")()) do
      assert(support.read(path) == contents, path .. " is stale: run make docs")
    end
  end)
end)

-- What follows each --> on a page must be printed, in that order, as whole lines. "..." stands for any text.
local function check_outputs(page, printed, device)
  local at = 1
  for shown in page:gmatch("%-%-> ([^\n]*)") do
    local pattern = shown:gsub("gpu:0", device):gsub("%p", "%%%0"):gsub("%%%.%%%.%%%.", "[^\n]*"):gsub(" +", "[ \t]+")
    at = select(2, ("\n" .. printed):find("\n" .. pattern .. "\n", at)) or error(("%q was not printed"):format(shown))
  end
end

describe("a page's outputs", function()
  it("are compared", function()
    check_outputs("--> 1  a...", "0\n1\tabc\n", "")
    support.fails('"2" was not printed', check_outputs, "--> 1\n--> 2", "2\n1\n22\n", "")
  end)
end)

support.each_device("the README's exchange at the prompt", function(kind)
  it("is what happens", function()
    local typed, shown = {}, {}
    for line in support.read("README.md"):match("```text\n%$ lua%-cuda\n(.-)```"):gmatch("[^\n]+") do
      table.insert(line:find("^> ") and typed or shown, (line:gsub("^> ", "")))
    end
    local command = "printf '%%s\\n' %s | LUA_CUDA_DEVICE=%s $LUA bin/lua-cuda -i"
    local printed = support.shell(command:format(support.quote(table.concat(typed, "\n")), kind))
    check_outputs("--> " .. table.concat(shown, "\n--> "), printed:gsub("> ", ""), kind .. ":0")
  end)
end)

describe("the manual's links", function()
  it("lead to pages and headings that exist", function()
    for path in support.shell("ls README.md docs/*.md"):gmatch("[^\n]+") do
      for target, anchor in support.read(path):gmatch("%]%(([%w./_-]*)#?([%w-]*)%)") do
        local page = support.read(target == "" and path or (path:match(".*/") or "") .. target)
        local heading = "\n#+ " .. anchor:gsub("%-", "[ -]") .. "\n"
        assert(anchor == "" or page:lower():find(heading), ("%s links to %s#%s"):format(path, target, anchor))
      end
    end
  end)
end)

support.each_device("the code of", function(kind)
  for path in support.shell("ls docs/*.md docs/reference/*.md"):gmatch("[^\n]+") do
    local page = support.read(path)
    if page:find("```lua") then
      local it_here = (page:find("cuda%.linalg") or page:find(":matmul")) and with_libraries(kind, it) or it
      it_here = page:find("%.csv") and with_formats("parquet jpg npz", it_here) or it_here
      it_here = page:find("%.png") and with_formats("png", it_here) or it_here
      it_here = page:find("%.mp4") and with_formats("mp4", it_here) or it_here
      it_here = page:find("cuda%.plot.*:save") and with_formats("svg", it_here) or it_here
      it_here(path .. " runs", function()
        local folder <close> = support.folder()
        local script = {
          kind == "gpu" and page:find("gl_buffer") and "gl_buffer, gl_texture = require('spec.native.opengl').open()"
            or "",
        }
        for code in page:gmatch("```lua\n(.-)```") do
          script[#script + 1] = (kind == "gpu" or not code:find("cuda.gl.", 1, true)) and "do\n" .. code .. "end" or nil
        end
        support.shell('ln -s "$PWD/examples" ' .. folder.path)
        support.write(folder / "page.lua", table.concat(script, "\n"))
        local printed, status =
          support.shell(("cd %s && LUA_CUDA_DEVICE=%s $LUA -l cuda page.lua"):format(folder.path, kind))
        assert.equal(0, status, printed:sub(-600))
        check_outputs(page, printed, kind .. ":0")
      end)
    end
  end
end)
