local cuda = require("cuda")
local frames = require("spec.support.frames")
local support = require("spec.support")
local with_formats = require("spec.support.formats")

local TOOLS = {
  { "pillow", imports = "PIL", formats = "jpg tif" },
  { "tifffile", imports = "tifffile", formats = "tif" },
  { "tags", imports = "tifffile, PIL", formats = "tif", title = "TIFFs with tags for colours and orientation" },
  { "scipy", imports = "scipy", formats = "wav npz" },
  { "safetensors", imports = "safetensors", formats = "safetensors" },
  { "pandas", imports = "pandas", formats = "" },
  { "pyarrow", imports = "pyarrow, pandas", formats = "parquet" },
}
for _, tool in ipairs(TOOLS) do
  tool.python = support.python("numpy, " .. tool.imports)
end

local function check_buffer(case, found, expected)
  found = cuda.dtype(found.dtype).lanes > 1 and found:split_lanes() or found
  expected = case.scale and expected:astype("f32") / case.scale or expected
  assert.same({ expected.shape, expected.dtype }, { found.shape, found.dtype }, case.name)
  if (case.tolerance or 0) > 0 then
    assert.is_true((found:astype("i32") - expected):abs():max() <= case.tolerance, case.name)
  else
    assert.is_true(expected:bytes() == found:bytes(), case.name)
  end
end

local function check_case(folder, case, found)
  if case.columns then
    frames.holds(case.columns, found)
  elseif case.entries then
    for name in pairs(found) do
      assert.is_string(case.entries[name])
    end
    for name, path in pairs(case.entries) do
      check_buffer(case, found[name], cuda.load(folder / path))
    end
  else
    assert.equal(case.rate, cuda.info(folder / case.name, case.options).rate)
    check_buffer(case, found, cuda.load(folder / case.values_in))
  end
end

support.each_device("the files of", function()
  for _, tool in ipairs(TOOLS) do
    local it = with_formats(tool.formats, tool.python and it or pending)
    it((tool.title or tool[1]) .. " load with their values, and it reads ours", function()
      local folder <close> = support.folder()
      local command = ("%s -B -W ignore spec/files/exchange.py %s %s"):format(tool.python, tool[1], folder.path)
      local listing, status = support.shell(command)
      assert.equal(0, status, listing)
      for _, case in ipairs(assert(load(listing))()) do
        local found = cuda.load(folder / case.name, case.options)
        check_case(folder, case, found)
        if case.without_options then
          support.fails(case.without_options, cuda.load, folder / case.name)
        end
        if case.is_saved then
          cuda.save(folder / ("ours-" .. case.name), found, { rate = case.rate, format = case.saved_as })
        end
      end
      support.prints("", support.shell(command .. " check"))
    end)
  end
end)
