local cuda = require("cuda")
local support = require("spec.support")
local with_formats = require("spec.support.formats")

local fails = support.fails
local python = support.python("scipy")

local function in_python(folder, code)
  local start = "import numpy as np; from scipy import sparse\n"
  return support.shell(("cd %s && %s -c %s"):format(folder.path, python, support.quote(start .. code)))
end

support.each_device("a sparse matrix in a file", function()
  local it = with_formats("npz", it)
  local it_with_scipy = python and it or pending

  it_with_scipy("loads from each of SciPy's formats, and SciPy loads ours", function()
    local folder <close> = support.folder()
    local write = [[
m = sparse.random(12, 9, 0.3, random_state=1)
np.save("dense.npy", m.toarray())
for name in "csr", "csc", "coo", "dia":
    sparse.save_npz(name, m.asformat(name), compressed=name != "coo")
sparse.save_npz("bsr", m.tobsr((2, 3)))
sparse.save_npz("empty", sparse.csr_matrix((3, 2), dtype="i4"))]]
    support.prints("", in_python(folder, write))
    local dense = cuda.load(folder / "dense.npy")
    for _, name in ipairs({ "csr", "csc", "coo", "dia", "bsr" }) do
      local matrix = cuda.load(folder / (name .. ".npz"), { sparse = true })
      assert.equal(dense:bytes(), matrix:dense():bytes(), name)
      cuda.save(folder / (name .. "-ours.npz"), matrix)
    end
    local empty = cuda.load(folder / "empty.npz", { sparse = true, dtype = "f32" })
    assert.equal("f32 {3, 2} sparse matrix of 0 entries on " .. tostring(cuda.device()), tostring(empty))
    local read = [[
m = sparse.load_npz("csc-ours.npz")
m.check_format()
print(m.format, (m.toarray() == np.load("dense.npy")).all())]]
    support.prints("csr True\n", in_python(folder, read))
    fails("sparse = true loads", cuda.load, folder / "csr.npz")
  end)

  it_with_scipy("is refused by name if it is damaged", function()
    local folder <close> = support.folder()
    local write = [[
good = dict(format="csr", shape=[2, 2], data=[1.0, 2], indices=[0, 1], indptr=[0, 1, 2])
for name, value in dict(format="lil", shape=[2], data=[1.0, 2, 3], indices=[0, 2], indptr=[0, 3, 2]).items():
    np.savez(name, **{**good, name: value})
np.savez("other", x=[1])]]
    support.prints("", in_python(folder, write))
    for name, words in pairs({
      format = "'lil' is unknown",
      shape = "two extents",
      data = "cannot broadcast",
      indices = "out of range for the columns",
      indptr = "must rise from 0 to 2",
      other = "no entry 'format'",
    }) do
      local path = folder / (name .. ".npz")
      assert.matches("cannot read " .. path, fails(words, cuda.load, path, { sparse = true }), 1, true)
    end
  end)

  it("comes back as it was saved, and only as npz", function()
    local matrix = cuda.sparse({ 3, 1 }, { 1, 2 }, cuda.from({ 5, 6 }, "i16"), { 3, 1 << 40 })
    local back = cuda.decode(cuda.encode(matrix, { format = "npz" }), { format = "npz", sparse = true })
    assert.same({ { 3, 1 << 40 }, 2, "i16" }, { back.shape, back.count, back.dtype })
    assert.equal(cuda.encode(matrix, { format = "npz" }), cuda.encode(back, { format = "npz" }))
    fails("saved as npz", cuda.encode, matrix, { format = "safetensors" })
  end)
end)
