---@meta
-- Computing with buffers. cuda.lua explains the form of this file.
-- luacheck: ignore 21 241

---@class cuda.Cuda
local cuda = {}

---@class cuda.Buffer
local Buffer = {}

---@class cuda.ReduceOptions
---@field keepdims? boolean reduced axes stay, with an extent of 1
---@field dtype? string of the result
---@field out? cuda.Buffer takes the result, so that nothing waits

---@class cuda.StatisticOptions: cuda.ReduceOptions
---@field skip_nan? boolean leaves NaN out

---@class cuda.ElementwiseOptions
---@field dtype? string of the result; "auto" is the C++ type of the expression
---@field preamble? string helper code

---@class cuda.ReductionOptions
---@field map? string an expression of the operands; with one operand, that operand by default
---@field reduce string joins the totals `a` and `b`, in any order
---@field identity string|number the total of nothing
---@field dtype? string of the total; "auto" is the C++ type of `map`, with 64 bits for integers and bools
---@field preamble? string helper code

---@class cuda.RandomOptions: cuda.PlaceOptions
---@field seed? integer makes the values repeat

---@class cuda.PermutationOptions
---@field seed? integer makes the order repeat
---@field device? cuda.Place where it belongs
---@field memory? cuda.Memory "device", "pinned" or "pageable"

---@class cuda.Tolerances
---@field atol? number the difference that is always allowed; 1e-8 by default
---@field rtol? number adds this share of the size of `b`; 1e-5 by default

---@class cuda.Elementwise
---@field into fun(self: cuda.Elementwise, out: cuda.Buffer, ...: cuda.Operable): cuda.Buffer
---@overload fun(...: cuda.Operable): cuda.Buffer

---@class cuda.Reduction
---@field along fun(self: cuda.Reduction, axes: cuda.Axes, ...: cuda.Operable): cuda.Buffer
---@field into fun(self: cuda.Reduction, out: cuda.Buffer, ...: cuda.Operable): cuda.Buffer
---@overload fun(...: cuda.Operable): any

-- ## Computing

---A new buffer with the function applied to each element. Integers give floats. All take complex numbers too.
---```lua
---print(cuda.from({ 1, 4, 9 }):sqrt())
---```
---@return cuda.Buffer
function Buffer:sqrt() end
---@return cuda.Buffer
function Buffer:exp() end
---@return cuda.Buffer
function Buffer:log() end
---@return cuda.Buffer
function Buffer:log2() end
---@return cuda.Buffer
function Buffer:log10() end
---@return cuda.Buffer
function Buffer:sin() end
---@return cuda.Buffer
function Buffer:cos() end
---@return cuda.Buffer
function Buffer:tan() end
---@return cuda.Buffer
function Buffer:asin() end
---@return cuda.Buffer
function Buffer:acos() end
---@return cuda.Buffer
function Buffer:atan() end
---@return cuda.Buffer
function Buffer:sinh() end
---@return cuda.Buffer
function Buffer:cosh() end
---@return cuda.Buffer
function Buffer:tanh() end
---@return cuda.Buffer
function Buffer:asinh() end
---@return cuda.Buffer
function Buffer:acosh() end
---@return cuda.Buffer
function Buffer:atanh() end

---For real numbers: e^x - 1 and log(1 + x), which stay accurate near 0; the error function; and 1 / (1 + e^-x).
---```lua
---assert(cuda.zeros(1):sigmoid()[1] == 0.5)
---```
---@return cuda.Buffer
function Buffer:expm1() end
---@return cuda.Buffer
function Buffer:log1p() end
---@return cuda.Buffer
function Buffer:erf() end
---@return cuda.Buffer
function Buffer:sigmoid() end

---These keep a real dtype. `sign` gives -1, 0, 1 or NaN, and `round` takes halves to the even neighbour. Only `abs`
---takes complex numbers.
---```lua
---print(cuda.from({ -1.5, 0.5, 2.5 }):round())
---```
---@return cuda.Buffer
function Buffer:abs() end
---@return cuda.Buffer
function Buffer:sign() end
---@return cuda.Buffer
function Buffer:floor() end
---@return cuda.Buffer
function Buffer:ceil() end
---@return cuda.Buffer
function Buffer:trunc() end
---@return cuda.Buffer
function Buffer:round() end
---@param low cuda.Operable
---@param high cuda.Operable
---@return cuda.Buffer
function Buffer:clamp(low, high) end

---Tests each element, giving bools. `signbit` is true of -0.0 too.
---```lua
---print(cuda.from({ 1, math.huge, 0 / 0 }):isfinite())
---```
---@return cuda.Buffer
function Buffer:isnan() end
---@return cuda.Buffer
function Buffer:isinf() end
---@return cuda.Buffer
function Buffer:isfinite() end
---@return cuda.Buffer
function Buffer:signbit() end

---Replaces NaN with `value`, or 0, and infinities with the greatest and least finite numbers.
---```lua
---assert(cuda.from({ 0 / 0 }):nan_to_num(7)[1] == 7)
---```
---@param value? cuda.Operable
---@return cuda.Buffer
function Buffer:nan_to_num(value) end

---A shift that keeps the sign, unlike `>>`; and a power that keeps an integer dtype, unlike `^`.
---```lua
---print(cuda.from({ -8, 3 }, "i32"):shift_right(1):pow(2))
---```
---@param n cuda.Operable
---@return cuda.Buffer
function Buffer:shift_right(n) end
---@param n cuda.Operable
---@return cuda.Buffer
function Buffer:pow(n) end

---For each pair of real numbers: the angle of the point (b, a); its distance from 0; `a` with the sign of `b`; the
---next float from `a` towards `b`; and log(e^a + e^b), without overflow.
---```lua
---assert(cuda.hypot(cuda.full(1, 3), 4)[1] == 5)
---```
---@param a cuda.Operable
---@param b cuda.Operable
---@return cuda.Buffer
function cuda.atan2(a, b) end
---@param a cuda.Operable
---@param b cuda.Operable
---@return cuda.Buffer
function cuda.hypot(a, b) end
---@param a cuda.Operable
---@param b cuda.Operable
---@return cuda.Buffer
function cuda.copysign(a, b) end
---@param a cuda.Operable
---@param b cuda.Operable
---@return cuda.Buffer
function cuda.nextafter(a, b) end
---@param a cuda.Operable
---@param b cuda.Operable
---@return cuda.Buffer
function cuda.logaddexp(a, b) end

---The real and imaginary parts of complex numbers, as views; and their conjugates, and their angles in radians, as
---new buffers.
---```lua
---local z = cuda.complex(cuda.ones(2), 2)
---z:imag():fill(-1)
---print(z:conj(), z:angle())
---```
---@return cuda.Buffer
function Buffer:real() end
---@return cuda.Buffer
function Buffer:imag() end
---@return cuda.Buffer
function Buffer:conj() end
---@return cuda.Buffer
function Buffer:angle() end

---The dtype that operators would give for these dtypes or operands.
---```lua
---assert(cuda.promote("u8", "i8") == "i16" and cuda.promote(cuda.ones(1, "f16"), 0.5) == "f16")
---```
---@param ... string|cuda.Operable
---@return string
function cuda.promote(...) end

---Compares each element, giving bools.
---```lua
---print(cuda.arange(1, 4):lt(3))
---```
---@param other cuda.Operable
---@return cuda.Buffer
function Buffer:lt(other) end
---@param other cuda.Operable
---@return cuda.Buffer
function Buffer:le(other) end
---@param other cuda.Operable
---@return cuda.Buffer
function Buffer:gt(other) end
---@param other cuda.Operable
---@return cuda.Buffer
function Buffer:ge(other) end
---@param other cuda.Operable
---@return cuda.Buffer
function Buffer:eq(other) end
---@param other cuda.Operable
---@return cuda.Buffer
function Buffer:ne(other) end

---Chooses between `a` and `b` for each element. NaN propagates.
---```lua
---print(cuda.maximum(cuda.arange(-2, 2), 0))
---```
---@param condition cuda.Operable
---@param a cuda.Operable
---@param b cuda.Operable
---@return cuda.Buffer
function cuda.where(condition, a, b) end
---@param a cuda.Operable
---@param b cuda.Operable
---@return cuda.Buffer
function cuda.minimum(a, b) end
---@param a cuda.Operable
---@param b cuda.Operable
---@return cuda.Buffer
function cuda.maximum(a, b) end

---Reduces everything to a Lua value, or an axis or a list of axes to a buffer. `argmin` and `argmax` give the first
---position, from 1.
---```lua
---local x = cuda.from({ { 1, 2 }, { 3, 4 } })
---print(x:sum(), x:sum(1))
---```
---@param axes? cuda.Axes|cuda.StatisticOptions
---@param opts? cuda.StatisticOptions
---@return any
function Buffer:sum(axes, opts) end
---@param axes? cuda.Axes|cuda.StatisticOptions
---@param opts? cuda.StatisticOptions
---@return any
function Buffer:prod(axes, opts) end
---@param axes? cuda.Axes|cuda.StatisticOptions
---@param opts? cuda.StatisticOptions
---@return any
function Buffer:mean(axes, opts) end
---@param axes? cuda.Axes|cuda.StatisticOptions
---@param opts? cuda.StatisticOptions
---@return any
function Buffer:min(axes, opts) end
---@param axes? cuda.Axes|cuda.StatisticOptions
---@param opts? cuda.StatisticOptions
---@return any
function Buffer:max(axes, opts) end
---@param axes? cuda.Axes|cuda.StatisticOptions
---@param opts? cuda.StatisticOptions
---@return any
function Buffer:argmin(axes, opts) end
---@param axes? cuda.Axes|cuda.StatisticOptions
---@param opts? cuda.StatisticOptions
---@return any
function Buffer:argmax(axes, opts) end

---Reductions to whether any element is true or not 0, and to whether all are.
---```lua
---assert(cuda.from({ 0, 2 }):any())
---```
---@param axes? cuda.Axes|cuda.ReduceOptions
---@param opts? cuda.ReduceOptions
---@return any
function Buffer:any(axes, opts) end
---@param axes? cuda.Axes|cuda.ReduceOptions
---@param opts? cuda.ReduceOptions
---@return any
function Buffer:all(axes, opts) end

---Gives a function that calls `body` each time, and queues what it computes as few kernels: operators, elementwise
---functions, `astype`, reductions, views of their results, and copies of them into other buffers. The values are
---those of `body` alone, bit for bit, except that reductions of floats may round differently. Any other call is
---allowed inside, and first queues the work that it depends on. Results that are neither returned nor kept are freed
---when the function ends. It may not yield. With `LUA_CUDA_FUSE=0` in the environment, bodies run plainly.
---```lua
---local softmax = cuda.fuse(function(x)
---  local raised = (x - x:max(2, {keepdims = true})):exp()
---  return raised / raised:sum(2, {keepdims = true})
---end)
---print(softmax(cuda.from({{1, 2}, {3, 3}})))
---```
---@generic F: function
---@param body F
---@return F
function cuda.fuse(body) end

---Lets a result of `cuda.fuse` outlive the function without being returned, and gives the buffer. On any other
---buffer it does nothing.
---```lua
---local history = {}
---cuda.fuse(function(x) history[1] = (x * 2):keep() end)(cuda.ones(2))
---print(history[1])
---```
---@return cuda.Buffer
function Buffer:keep() end

---One fused kernel from a C++ expression, called as `f(...)` or `f:into(out, ...)`. `i` is the flat index, from 0.
---Without `dtype` the result has the operands' promoted type, whatever the expression's: u8 in gives u8 out, even
---of `x / 2.0f`.
---```lua
---local f = cuda.elementwise("x, a", "a * x + i")
---print(f(cuda.ones(4), 10))
---```
---@param names string
---@param expression string
---@param opts? cuda.ElementwiseOptions
---@return cuda.Elementwise
function cuda.elementwise(names, expression, opts) end

---A reduction, called as `r(...)`, `r:along(axes, ...)` or `r:into(out, ...)`; `into` reduces the axes that `out`
---lacks or has one of. Without `dtype` the total has the operands' promoted type, so a sum of u8 wraps at 256.
---```lua
---local dot = cuda.reduction("x, y", { map = "x * y", reduce = "a + b", identity = "0" })
---assert(dot(cuda.ones(4), cuda.arange(1, 4)) == 10)
---```
---@param names string
---@param opts cuda.ReductionOptions
---@return cuda.Reduction
function cuda.reduction(names, opts) end

---Floats that are uniform in [0, 1), or standard normal. With a seed, `rand` is the same on every device. Without
---one, each launch of a graph draws afresh.
---```lua
---print(cuda.rand(3, { seed = 1 }))
---```
---@param shape cuda.Shape
---@param dtype? string|cuda.RandomOptions
---@param opts? cuda.RandomOptions
---@return cuda.Buffer
function cuda.rand(shape, dtype, opts) end
---@param shape cuda.Shape
---@param dtype? string|cuda.RandomOptions
---@param opts? cuda.RandomOptions
---@return cuda.Buffer
function cuda.randn(shape, dtype, opts) end

---Integers from `low` to `high`, both included and all equally likely, as i32 by default.
---```lua
---print(cuda.randint(5, 1, 6))
---```
---@param shape cuda.Shape
---@param low integer
---@param high integer
---@param dtype? string|cuda.RandomOptions
---@param opts? cuda.RandomOptions
---@return cuda.Buffer
function cuda.randint(shape, low, high, dtype, opts) end

---The positions 1 to `n` in a random order, as i64.
---```lua
---print(cuda.arange(10, 50, 10)[cuda.randperm(5)])
---```
---@param n integer
---@param opts? cuda.PermutationOptions
---@return cuda.Buffer
function cuda.randperm(n, opts) end

---Makes this Lua state's later draws, those that name no seed, the same in every run.
---```lua
---cuda.seed(42)
---```
---@param n integer
function cuda.seed(n) end

---Raises an error with the count and the worst element unless `a` is near the expected `b`: a buffer on any device, a
---list or one value. NaN equals NaN. The default `rtol` is that of the coarser dtype: 1e-7 for f64, 1.3e-6 for f32,
---1e-3 for f16, 0.016 for bf16, and one step for 8-bit floats. `atol` is 1e-5, or 1e-7 for f64. Integers must be
---equal.
---```lua
---cuda.assert_close(cuda.from({ 0.1, 0.2 }) * 3, { 0.3, 0.6 })
---```
---@param a cuda.Buffer
---@param b any
---@param opts? {rtol?: number, atol?: number}
function cuda.assert_close(a, b, opts) end

---Whether shapes and values are the same; whether every difference is within the tolerances; and the same for each
---element, as bools.
---```lua
---assert(cuda.equal(cuda.ones(3), cuda.full(3, 1)))
---```
---@param a cuda.Buffer
---@param b cuda.Buffer
---@return boolean
function cuda.equal(a, b) end
---@param a cuda.Buffer
---@param b cuda.Buffer
---@param opts? cuda.Tolerances
---@return boolean
function cuda.allclose(a, b, opts) end
---@param a cuda.Operable
---@param b cuda.Operable
---@param opts? cuda.Tolerances
---@return cuda.Buffer
function cuda.isclose(a, b, opts) end
