---@meta
-- Filters and pictures. cuda.lua explains the form of this file.
-- luacheck: ignore 21 241

---@class cuda.Cuda
local cuda = { image = {} }

---@class cuda.Buffer
local Buffer = {}

---@class cuda.FilterOptions
---@field edge? string "symmetric" (the default: b a | a b), "mirror" (c b | a b), "nearest", "wrap" or "constant"
---@field value? any beyond a constant edge; 0 by default

---@class cuda.CorrelateOptions: cuda.FilterOptions
---@field mode? "same"|"valid"|"full" the data's shape (the default); whole overlaps; or all, with zeros outside

---@class cuda.ResizeOptions
---@field filter? "nearest"|"linear"|"cubic" linear by default
---@field antialias? boolean false keeps a linear or cubic filter narrow when it shrinks

---@class cuda.ResampleOptions
---@field filter? "linear"|"nearest" linear by default
---@field edge? string as for `pad`; "constant" by default
---@field value? any beyond a constant edge; 0 by default

---@class cuda.WarpOptions: cuda.ResampleOptions
---@field shape? cuda.Shape of the result's last axes; by default the picture's

---@class cuda.LabelOptions
---@field connectivity? integer on how many axes neighbours may differ: 1 (the default) leaves out diagonals

-- ## Filters and pictures

---Weighted sums of windows on the last 1 to 3 axes, lane by lane, as floats. `convolve` flips the weights, and
---`correlate` conjugates them. A 1-D buffer must name its mode. Large weights go by Fourier transforms.
---```lua
---print(cuda.from({ 1, 4, 9 }):convolve({ 1, -1 }, { mode = "valid" }))
---```
---@param weights cuda.Buffer|table
---@param opts? cuda.CorrelateOptions
---@return cuda.Buffer
function Buffer:correlate(weights, opts) end
---@param weights cuda.Buffer|table
---@param opts? cuda.CorrelateOptions
---@return cuda.Buffer
function Buffer:convolve(weights, opts) end

---A Gaussian blur that reaches 4 sigmas. A number serves every axis, and a list names the last ones; 0 leaves an axis
---alone. Like all of `cuda.image` it keeps the dtype, and rounds and saturates once.
---```lua
---print(cuda.image.blur(cuda.eye(4), 0.5))
---```
---@param b cuda.Buffer
---@param sigma number|number[]
---@param opts? cuda.FilterOptions
---@return cuda.Buffer
function cuda.image.blur(b, sigma, opts) end

---The median, the least or the greatest of each window. An even window reaches further back than forwards, and its
---median is the upper middle value. A window with NaN gives NaN.
---```lua
---print(cuda.image.median(cuda.from({ 1, 1, 99, 2, 2 }, "u8"), 3))
---```
---@param b cuda.Buffer
---@param size integer|integer[]
---@param opts? cuda.FilterOptions
---@return cuda.Buffer
function cuda.image.median(b, size, opts) end
---@param b cuda.Buffer
---@param size integer|integer[]
---@param opts? cuda.FilterOptions
---@return cuda.Buffer
function cuda.image.minimum(b, size, opts) end
---@param b cuda.Buffer
---@param size integer|integer[]
---@param opts? cuda.FilterOptions
---@return cuda.Buffer
function cuda.image.maximum(b, size, opts) end

---Gives the last 1 to 3 axes new extents, slowest first, with Pillow's centres and weights.
---```lua
---print(cuda.image.resize(cuda.eye(2), { 3, 4 }))
---```
---@param b cuda.Buffer
---@param shape cuda.Shape
---@param opts? cuda.ResizeOptions
---@return cuda.Buffer
function cuda.image.resize(b, shape, opts) end

---The result at a place is the picture at the matrix times that place. As in SciPy, places count from 0, slowest axis
---first. For the last n axes the matrix is n by n; or has a last column of offsets, and maybe a last row of zeros
---and 1. A matrix in a buffer is read at once.
---```lua
---print(cuda.image.warp(cuda.eye(3), { { 1, 0, 0 }, { 0, 1, -0.5 } }))
---```
---@param b cuda.Buffer
---@param matrix number[][]|cuda.Buffer
---@param opts? cuda.WarpOptions
---@return cuda.Buffer
function cuda.image.warp(b, matrix, opts) end

---Reads a picture between its elements, as SciPy's `map_coordinates` does. There is a buffer of positions, from 1, for
---each of the last 1 to 3 axes, slowest first. They broadcast, and their shape takes the place of those axes. A
---position that is NaN gives `value`.
---```lua
---print(cuda.image.sample(cuda.from({ { 0, 2 }, { 4, 6 } }), { { 1, 1.5 }, { 1.5, 2 } }))
---```
---@param b cuda.Buffer
---@param coordinates (cuda.Buffer|table)[]
---@param opts? cuda.ResampleOptions
---@return cuda.Buffer
function cuda.image.sample(b, coordinates, opts) end

---The broken line through the points `xs` and `ys`, at each `x`; beyond its ends it is level. It waits to check that
---`xs` does not fall. The result has the dtype of `ys` as floats, or if that is a list, of `x`.
---```lua
---print(cuda.interp(cuda.from({ 0, 1.5, 9 }), { 1, 2, 3 }, { 10, 20, 0 }))
---```
---@param x cuda.Buffer|table|number
---@param xs cuda.Buffer|number[]
---@param ys cuda.Buffer|number[]
---@return any
function cuda.interp(x, xs, ys) end

---Numbers the connected parts of a mask of up to 3 axes from 1, in the order of their first elements, as SciPy does.
---Elements that are 0 or false get 0. The labels are i32, or from 2^31 elements on i64.
---```lua
---print(cuda.image.label(cuda.from({ { 1, 0, 1 }, { 1, 0, 0 } })))
---```
---@param mask cuda.Buffer
---@param opts? cuda.LabelOptions
---@return cuda.Buffer labels
---@return integer count
function cuda.image.label(mask, opts) end

---The brightness of 3 or 4 lanes of colour: 0.2126 of red, 0.7152 of green and 0.0722 of blue. Of fewer lanes it is
---the first.
---```lua
---assert(cuda.image.grey(cuda.full(1, { 255, 0, 0 }, "u8x3"))[1] == 54)
---```
---@param b cuda.Buffer
---@return cuda.Buffer
function cuda.image.grey(b) end
