local cuda = require("cuda")
local entries = require("cuda.console.help.entries")
local public = require("spec.support.public")
local support = require("spec.support")

describe("the manual", function()
  it("has an entry with an example for every public name", function()
    local documented = {}
    for _, entry in ipairs(entries.of_lua()) do
      for _, name in ipairs(entry.names) do
        documented[name:gsub(":", "."):gsub("^glr", "gl_r")] = entry.example
      end
    end
    for owner, members in pairs(public) do
      for name in pairs(members) do
        assert(documented[owner .. "." .. name], owner .. "." .. name .. " has no entry")
      end
    end
  end)

  it("explains every CUDA name that is covered", function()
    for name in io.lines("spec/data/cuda_names.txt") do
      assert.matches("\n    ", cuda.help(name))
    end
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

support.each_device("the README's first kernel", function()
  it("is right past one block", function()
    local x = cuda.zeros(1000)
    cuda.kernel(support.read("README.md"):match("cuda.kernel%(%[%[(.-)%]%]"))(#x, x, 1, #x)
    assert.same({ 1, 1 }, { x:min(), x:max() })
  end)
end)

support.each_device("the code of", function(kind)
  for path in support.shell("ls README.md docs/*.md"):gmatch("[^\n]+") do
    local page = support.read(path)
    if page:find("```lua") then
      it(path .. " runs", function()
        local folder <close> = support.folder()
        local script = {
          kind == "gpu" and page:find("gl_buffer") and "gl_buffer, gl_texture = require('spec.native.opengl').open()"
            or "",
        }
        for code in page:gmatch("```lua\n(.-)```") do
          script[#script + 1] = (kind == "gpu" or not code:find("cuda.gl.", 1, true)) and "do\n" .. code .. "end" or nil
        end
        support.write(folder / "page.lua", table.concat(script, "\n"))
        local printed, status =
          support.shell(("cd %s && LUA_CUDA_DEVICE=%s lua5.4 -l cuda page.lua"):format(folder.path, kind))
        assert.equal(0, status, printed:sub(-600))
        check_outputs(page, printed, kind .. ":0")
      end)
    end
  end
end)
