local cuda = require("cuda")
local support = require("spec.support")
local with_formats = require("spec.support.formats")
local with_libraries = require("spec.support.libraries")

describe("the page for NumPy's users", function()
  it("has each function of the Array API, in cuda.help too", function()
    local count = 0
    for name in support.read("spec/data/array_api_names.txt"):gmatch("\n([%w_.]+)") do
      assert.matches("np." .. name .. "(", cuda.help("np." .. name), 1, true)
      count = count + 1
    end
    assert.equal(175, count)
  end)

  it("answers to other spellings, with the entry of the same name, and suggests near names", function()
    assert.matches(
      "^np.argsort%(x%)\n\n    x:argsort%(%)   %-%- positions from 1.*buffer:argsort",
      cuda.help("np.argsort")
    )
    assert.matches("\n    p | q\n", cuda.help("cupy.logical_or"))
    assert.equal(cuda.help("np.concatenate"), cuda.help("concatenate"))
    assert.matches("no 0%-D buffers", cuda.help("what differs"))
    support.fails("did you mean 'np.argsort'", cuda.help, "np.argsrt")
  end)
end)

support.each_device("each row of that page", function(kind)
  with_formats("npz", with_libraries(kind, it))("runs, and gives NumPy's values", function()
    local folder <close> = support.folder()
    local python = support.python("numpy")
    local command = ("cd %s && LUA_CUDA_DEVICE=%s $LUA $OLDPWD/spec/console/from_numpy.lua %s"):format(
      folder.path,
      kind,
      python and python .. " $OLDPWD/spec/numpy/rows.py" or ""
    )
    local printed = support.shell(command)
    local ran, compared = printed:match("^(%d+) rows ran, and (%d+) were compared\n$")
    assert(ran, printed)
    assert.equal(select(2, support.read("docs/from-numpy.md"):gsub("\n| `", "")), tonumber(ran))
    assert.is_true(not python or tonumber(compared) > 0.8 * tonumber(ran))
  end)
end)
