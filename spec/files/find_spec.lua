local cuda = require("cuda")
local support = require("spec.support")

describe("cuda.find_files", function()
  it("lists files in byte order, and takes the folder's name as text", function()
    local folder <close> = support.folder()
    local odd = folder / "trip [2026] {a,b}*"
    support.shell("mkdir -p " .. support.quote(odd .. "/folder.jpg"))
    for _, name in ipairs({ "b.jpg", "B.jpg", "a.png", "._b.jpg", "notes.txt", "folder.jpg/c.jpg" }) do
      support.write(odd .. "/" .. name, "")
    end
    assert.same({ odd .. "/B.jpg", odd .. "/a.png", odd .. "/b.jpg" }, cuda.find_files(odd .. "/", "*.{jpg,png}"))
    assert.same({ odd .. "/folder.jpg/c.jpg" }, cuda.find_files(odd, "*/*.jpg"))
    assert.equal(4, #cuda.find_files(odd))
  end)

  it("says when there is no folder, or no such file", function()
    support.fails("there is no folder README.md", cuda.find_files, "README.md")
    support.fails("no file in docs matches *.jpeg", cuda.find_files, "docs", "*.jpeg")
  end)
end)
