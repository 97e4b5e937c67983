---@meta
-- Linear algebra. cuda.lua explains the form of this file.
-- luacheck: ignore 21 241

---@class cuda.Cuda
local cuda = { linalg = {} }

---@class cuda.Buffer
local Buffer = {}

---@class cuda.MatmulOptions
---@field out? cuda.Buffer takes the result, and has its shape and dtype
---@field dtype? string a wider one for the result, such as f32 from halves or i32 from i8, which tensor cores give
---@field tf32? boolean lets a GPU round f32 and c64 factors to 11 bits, for speed

---@class cuda.QrOptions
---@field full? boolean gives square factors in place of the reduced ones

---@class cuda.EigenOptions
---@field vectors? boolean false gives the values alone

---@class cuda.SvdOptions: cuda.QrOptions, cuda.EigenOptions

-- ## Linear algebra

---The product of the matrices on the last two axes; earlier axes broadcast. A 1-D operand is a row on the left and a
---column on the right, and two give a Lua value. Halves add up in f32, and integers wrap.
---```lua
---print(cuda.from({ { 1, 2 }, { 3, 4 } }):matmul(cuda.from({ 1, 1 })))
---```
---@param other cuda.Buffer
---@param opts? cuda.MatmulOptions
---@return any
function Buffer:matmul(other, opts) end

---Sums of products. `vecdot` works along the last axis, broadcasts the others, and conjugates its receiver. `dot`
---takes two 1-D buffers, and conjugates neither.
---```lua
---assert(cuda.from({ 1, 2 }):dot(cuda.from({ 3, 4 })) == 11)
---```
---@param other cuda.Buffer
---@return any
function Buffer:vecdot(other) end
---@param other cuda.Buffer
---@return any
function Buffer:dot(other) end

---Einstein's summation over up to 32 buffers, with NumPy's subscripts. It runs as matrix products, the smallest first.
---```lua
---print(cuda.einsum("bij,bj->bi", cuda.ones({ 4, 2, 3 }), cuda.ones({ 4, 3 })))
---```
---@param subscripts string
---@param ... cuda.Buffer
---@return any
function cuda.einsum(subscripts, ...) end

---The x for which `a:matmul(x)` is `b`, or the inverse of `a`. A 1-D `b` is one vector, and any other holds matrices.
---A singular matrix is an error that says which of the batch it is.
---```lua
---print(cuda.linalg.solve(cuda.from({ { 2, 0 }, { 1, 1 } }), cuda.from({ 2, 3 })))
---```
---@param a cuda.Buffer
---@param b cuda.Buffer
---@return cuda.Buffer
function cuda.linalg.solve(a, b) end
---@param a cuda.Buffer
---@return cuda.Buffer
function cuda.linalg.inv(a) end

---The determinant; or its sign and the logarithm of its size, which do not overflow. One matrix gives Lua values.
---```lua
---print(cuda.linalg.slogdet(cuda.eye(3) * -2))
---```
---@param a cuda.Buffer
---@return any
function cuda.linalg.det(a) end
---@param a cuda.Buffer
---@return any sign
---@return any logarithm
function cuda.linalg.slogdet(a) end

---The lower triangle L whose product with its conjugate transpose is `a`. It reads only the lower triangle of `a`,
---which must be positive definite.
---```lua
---print(cuda.linalg.cholesky(cuda.from({ { 4, 2 }, { 2, 5 } })))
---```
---@param a cuda.Buffer
---@return cuda.Buffer
function cuda.linalg.cholesky(a) end

---Orthonormal columns and an upper triangle whose product is `a`.
---```lua
---local q, r = cuda.linalg.qr(cuda.rand({ 5, 3 }))
---```
---@param a cuda.Buffer
---@param opts? cuda.QrOptions
---@return cuda.Buffer q
---@return cuda.Buffer r
function cuda.linalg.qr(a, opts) end

---The singular values, greatest first, between their vectors: `(u * s):matmul(vh)` is `a`.
---```lua
---local u, s, vh = cuda.linalg.svd(cuda.rand({ 5, 3 }))
---```
---@param a cuda.Buffer
---@param opts? cuda.SvdOptions
---@return cuda.Buffer u
---@return cuda.Buffer s
---@return cuda.Buffer vh
function cuda.linalg.svd(a, opts) end

---Eigenvalues, and their unit vectors as columns. `eigh` reads the lower triangle of a symmetric or Hermitian matrix,
---and gives real values, least first. `eig` takes any, and always gives complex results, in no set order.
---```lua
---print(cuda.linalg.eigh(cuda.from({ { 2, 1 }, { 1, 2 } }), { vectors = false }))
---```
---@param a cuda.Buffer
---@param opts? cuda.EigenOptions
---@return cuda.Buffer values
---@return cuda.Buffer vectors
function cuda.linalg.eigh(a, opts) end
---@param a cuda.Buffer
---@param opts? cuda.EigenOptions
---@return cuda.Buffer values
---@return cuda.Buffer vectors
function cuda.linalg.eig(a, opts) end

---The shortest x that brings `a:matmul(x)` nearest to `b`, or the pseudo-inverse of `a`. They work in doubles, and
---drop singular values below the greatest times the longer side times 2^-52.
---```lua
---print(cuda.linalg.lstsq(cuda.from({ { 1, 0 }, { 1, 1 }, { 1, 2 } }), cuda.from({ 1, 3, 5 })))
---```
---@param a cuda.Buffer
---@param b cuda.Buffer
---@return cuda.Buffer
function cuda.linalg.lstsq(a, b) end
---@param a cuda.Buffer
---@return cuda.Buffer
function cuda.linalg.pinv(a) end

---The number of singular values above the greatest times the longer side times the dtype's epsilon.
---```lua
---assert(cuda.linalg.matrix_rank(cuda.ones({ 3, 3 })) == 1)
---```
---@param a cuda.Buffer
---@return any
function cuda.linalg.matrix_rank(a) end

---A whole power of square matrices. A negative one inverts them first.
---```lua
---print(cuda.linalg.matrix_power(cuda.from({ { 1, 1 }, { 1, 0 } }, "i64"), 50))
---```
---@param a cuda.Buffer
---@param n integer
---@return cuda.Buffer
function cuda.linalg.matrix_power(a, n) end

---Cross products along a last axis of 3; the others broadcast.
---```lua
---print(cuda.linalg.cross(cuda.eye(3), cuda.from({ 0, 0, 1 })))
---```
---@param a cuda.Buffer
---@param b cuda.Buffer
---@return cuda.Buffer
function cuda.linalg.cross(a, b) end

-- ## Sparse matrices

---A matrix that stores only some of its elements, in compressed sparse row (CSR) form. It cannot be changed.
---```lua
---print(cuda.sparse({ 1 }, { 2 }, { 5 }, { 1000, 1000 }))
---```
---@class cuda.Sparse
---@field shape integer[] rows and columns
---@field count integer of the elements that it stores
---@field dtype string that of its values
---@field device cuda.Device where it is
---@field freed boolean whether it has been freed
local Sparse = {}

---Makes a sparse matrix from the positions, from 1, and the values of its elements. Values at one position are summed.
---One number serves all the positions.
---```lua
---print(cuda.sparse({ 1, 2, 2 }, { 3, 1, 1 }, { 5, 6, 7 }, { 2, 3 }):dense())
---```
---@param rows cuda.Buffer|integer[]
---@param columns cuda.Buffer|integer[]
---@param values cuda.Buffer|number[]|number
---@param shape integer[]
---@return cuda.Sparse
function cuda.sparse(rows, columns, values, shape) end

---The product with a dense vector or matrix, in the promoted dtype. It has the same bits in every run.
---```lua
---print(cuda.sparse({ 1, 2 }, { 3, 1 }, { 5, 6 }, { 2, 3 }):matmul(cuda.from({ 1, 10, 100 })))
---```
---@param b cuda.Buffer
---@return cuda.Buffer
function Sparse:matmul(b) end

---A new sparse matrix with rows and columns exchanged; and a buffer of all the elements.
---```lua
---print(cuda.sparse({ 1 }, { 2 }, { 5 }, { 1, 2 }):transpose():dense())
---```
---@return cuda.Sparse
function Sparse:transpose() end
---@return cuda.Buffer
function Sparse:dense() end
