local cuda = require("cuda")
local support = require("spec.support")

support.each_device("a mistake", function()
  local function says(expected, code)
    local x = cuda.ones({ 2, 2 })
    return support.fails(expected, load(code, "=script", "t", { cuda = cuda, x = x }))
  end

  it("of a function for a method, or the reverse, is shown the right call", function()
    says("it is a method of buffers: x:sqrt()", "cuda.sqrt(x)")
    says("it is a function: cuda.maximum(...)", "x:maximum(1)")
  end)

  it("in a name gets a suggestion only if one is near", function()
    says("did you mean 'zeros'?", "cuda.zeroes(1)")
    assert.matches("unknown cuda function 'eigenvalues'$", says("unknown", "cuda.eigenvalues(x)"))
    assert.matches("'frobnicate'$", says("unknown", "x:frobnicate()"))
    says("unknown option 'colour'; the choices are", "x:fill(1, { colour = 1 })")
  end)

  it("in the number of arguments is shown the right call", function()
    says("too few arguments: write x:clamp(low, high), or cuda.maximum(x, low)", "x:clamp(2)")
    says("too many arguments: write x:round(), or (x * 100):round() / 100", "x:round(2)")
    says("write cuda.arange(1, 5) or cuda.arange(0, 4)", "cuda.arange(5)")
    says("axis is not an option: the axes come first and count from 1, as in x:sum(1)", "x:sum({ axis = 1 })")
  end)

  it("in the size of a buffer is told where the memory is", function()
    local message = says("out of memory", "cuda.empty(1 << 42, 'u8')")
    assert.matches("4.0 TiB wanted, with .* in use, .* cached or scattered between buffers, and .* free", message)
  end)
end)
