---@meta
-- Your own CUDA code. cuda.lua explains the form of this file.
-- luacheck: ignore 21 241

---@class cuda.Cuda
local cuda = {}

---@class cuda.CompileOptions
---@field name? string of the source, in messages
---@field options? string[] NVRTC's
---@field defines? table<string,string|number|boolean> macros
---@field include_dirs? string[] folders of headers
---@field headers? table<string,string> text by name
---@field instances? string[] of templates, such as "scale<float>"
---@field arch? string such as "sm_90" or "sm_90a": compiles for that, which needs no GPU until a launch

---@class cuda.ModuleOptions: cuda.CompileOptions
---@field signatures? table<string,string> a binary's parameter types, by kernel

---@class cuda.LaunchConfig
---@field threads? cuda.Size at least this many along x, y and z
---@field over? cuda.Buffer|cuda.Array a thread for each element; x is the last axis
---@field grid? cuda.Size exactly this many blocks
---@field block? cuda.Size the threads of a block
---@field shared? integer bytes of dynamic shared memory
---@field stream? cuda.Stream by default, the current one
---@field cooperative? boolean all the blocks run at once, so the grid can `sync()`; on a GPU only
---@field cluster? cuda.Size the blocks that can reach each other's shared memory; from sm_90 on

---@class cuda.TensorMapOptions
---@field swizzle? integer 32, 64 or 128: the bytes within which a box's rows are shuffled in shared memory
---@field fill? "zero"|"nan" what a box has outside the buffer; the first by default

-- ## Kernels

---Compiled CUDA source, loaded on each device at its first use there.
---```lua
---print(cuda.compile("__global__ void f() {}"))
---```
---@class cuda.Module
---@field log string the compiler's warnings, and for a GPU each kernel's registers and spills
---@field freed boolean whether it has been freed
local Module = {}

---Compiles CUDA C++, or loads a .cu, .cuh, .h, .hpp, .ptx, .cubin or .fatbin file. A binary takes only the option
---`signatures`, such as `{saxpy = "float*, const float*, float, int"}`; write a struct there as `struct(size,
---alignment)`.
---```lua
---print(cuda.compile("__global__ void f() {}"):kernels())
---```
---@param source string
---@param opts? cuda.CompileOptions
---@return cuda.Module
function cuda.compile(source, opts) end
---@param path string
---@param opts? cuda.ModuleOptions
---@return cuda.Module
function cuda.load_module(path, opts) end

---One kernel, such as "ns::scale<float, 4>"; or the names of them all.
---```lua
---print(cuda.compile("__global__ void f() {}"):kernel("f"))
---```
---@param name string
---@return cuda.Kernel
function Module:kernel(name) end
---@return string[]
function Module:kernels() end

---A buffer over a `__device__` or `__constant__` variable, on the current device.
---```lua
---cuda.compile("__constant__ float gain[2];"):variable("gain"):copy({ 1, 2 })
---```
---@param name string
---@param dtype? string
---@return cuda.Buffer
function Module:variable(name, dtype) end

---Puts a texture, or `cuda.null`, in a global cudaTextureObject_t; or gives the one that is there.
---```lua
---cuda.compile("__device__ cudaTextureObject_t t;"):bind_texture("t", cuda.texture(cuda.ones(4)))
---```
---@param name string
---@param texture any
---@return cuda.Module
function Module:bind_texture(name, texture) end
---@param name string
---@return cuda.Texture?
function Module:texture(name) end

---Launch it as `k(config, args...)`. The config is a number of threads, or a table with exactly one of `threads`,
---`over` and `grid`. Arguments are checked against the signature.
---```lua
---local k = cuda.kernel("__global__ void f(int *x) { *x = 7; }")
---k({ grid = 1, block = 1 }, cuda.zeros(1, "i32"))
---```
---@class cuda.Kernel
---@field name string its name in the source
---@field signature string its parameters' types
---@field freed boolean whether it or its module has been freed
---@overload fun(config: integer|cuda.LaunchConfig, ...: any)
local Kernel = {}

---Compiles as `cuda.compile` does, and picks a kernel. The name may be left out if there is one.
---```lua
---print(cuda.kernel("__global__ void f() {}"))
---```
---@param source string
---@param name? string|cuda.CompileOptions
---@param opts? cuda.CompileOptions
---@return cuda.Kernel
function cuda.kernel(source, name, opts) end

---Turns checks on or off. With them, a launch of a kernel from source waits, and a bad access is skipped and raised
---with its line and thread. `LUA_CUDA_CHECKS=1` turns them on from the start. Graphs and binaries are not checked.
---```lua
---cuda.set_checks(true)
---print(pcall(cuda.kernel("__global__ void f(float *x) { x[threadIdx.x] = 1; }"), 10, cuda.zeros(10)))
---cuda.set_checks(false)
---```
---@param on boolean
function cuda.set_checks(on) end

---Chooses when an operation gets a kernel of its own, in place of a ready-made one. With `"auto"`, the default, it is
---compiled in the background once it would pay. With `"always"`, its first call waits for it. The bits are the same.
---```lua
---cuda.set_tuning("always")
---print(cuda.ones(3) + 1)
---cuda.set_tuning("auto")
---```
---@param when "auto"|"always"
function cuda.set_tuning(when) end

---A function of the arguments alone; the kernel's registers, memory, largest block and `spills`, the bytes of registers
---that it must store in local memory; how many such blocks a multiprocessor holds, and the share of its threads that
---they fill.
---```lua
---print(cuda.kernel("__global__ void f() {}"):occupancy(256))
---```
---@param config integer|cuda.LaunchConfig
---@return function
function Kernel:configure(config) end
---@return table
function Kernel:attributes() end
---@param block cuda.Size
---@param shared? integer
---@return integer
---@return number
function Kernel:occupancy(block, shared) end

---The kernel's PTX; and its machine code, which needs the program nvdisasm.
---```lua
---print(pcall(function() return cuda.kernel("__global__ void f() {}", { arch = "sm_90" }):ptx() end))
---```
---@return string
function Kernel:ptx() end
---@return string
function Kernel:sass() end

---The most such blocks that the current device holds at once, which is the largest cooperative grid.
---```lua
---print(cuda.kernel("__global__ void f() {}"):max_grid(256))
---```
---@param block cuda.Size
---@param shared? integer
---@return integer
function Kernel:max_grid(block, shared) end

---What a `const __grid_constant__ CUtensorMap` parameter takes, for bulk copies between a buffer and shared memory.
---```lua
---print(pcall(cuda.tensor_map, cuda.ones({ 64, 64 }), { 8, 8 }))
---```
---@class cuda.TensorMap
---@field source cuda.Buffer which it keeps alive. A launch counts as a write of that, unless it is `readonly()`
---@field box integer[] the shape of a tile
---@field device cuda.Device where it belongs
---@field freed boolean whether it or its source has been freed
local TensorMap = {}

---A tensor map, on a GPU of sm_90 or later. `box` lists the slowest axis first; a kernel's coordinates list x first.
---```lua
---print(pcall(cuda.tensor_map, cuda.ones({ 64, 64 }, "f16"), { 8, 64 }, { swizzle = 128 }))
---```
---@param b cuda.Buffer
---@param box cuda.Shape
---@param opts? cuda.TensorMapOptions
---@return cuda.TensorMap
function cuda.tensor_map(b, box, opts) end
