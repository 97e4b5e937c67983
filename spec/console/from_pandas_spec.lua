local cuda = require("cuda")
local frames = require("spec.support.frames")
local support = require("spec.support")

local python = support.python("pandas")

support.each_device("each row of the page for pandas' users", function()
  local it = python and it or pending

  it("runs, and gives pandas' values", function()
    local folder <close> = support.folder()
    local page, names, theirs, ours = support.read("docs/from-pandas.md"), { cuda = cuda }, {}, {}
    assert(load(page:match("```lua\n(.-)```"), "=set-up", "t", names))()
    for pandas, lua in page:gmatch("\n| `([^\n]-)` | `([^\n]-)` |") do
      theirs[#theirs + 1], ours[#ours + 1] = pandas, lua
    end
    assert.equal(select(2, page:gsub("\n| `", "")), #ours)
    support.write(folder / "rows.txt", table.concat(theirs, "\n"))
    cuda.save(folder / "t.csv", names.t)
    cuda.save(folder / "u.csv", names.u)
    support.prints("", support.shell(("cd %s && %s -B $OLDPWD/spec/pandas/rows.py"):format(folder.path, python)))
    for row, code in ipairs(ours) do
      local found, types = assert(load("return " .. code, "=row", "t", names))(), {}
      found = cuda.type(found) == "frame" and found or cuda.frame({ { "result", found } })
      for name, column in pairs(found) do
        types[name] = column.labels and "text" or nil
      end
      local expected =
        frames.listed(cuda.load(folder / (row .. ".csv"), { types = types, separator = "," }):drop("row"))
      for i, column in ipairs(frames.listed(found)) do
        local wanted = table.remove(expected, 1)
        assert.same({ wanted[1], #wanted[3] }, { column[1], #column[3] }, code)
        for k, value in ipairs(column[3]) do
          local is_near = math.type(value) and math.type(wanted[3][k]) and math.abs(value - wanted[3][k]) < 1e-12
          assert(is_near or value == wanted[3][k], ("%s differs in row %d of column %d"):format(code, k, i))
        end
      end
      assert.same({}, expected, code)
    end
  end)
end)
