local cuda = require("cuda")
local support = require("spec.support")

local fails, holds = support.fails, support.holds
local has_nvcc = require("cuda.core").build_toolkit ~= ""

support.each_device("a C module built on lua_cuda.h", function(kind)
  local scale
  before_each(function()
    if not scale then
      local folder <close> = support.folder()
      local compiler = "cc -x c -std=c99 -Wall -Werror -fPIC"
      if kind == "gpu" and has_nvcc then
        compiler = require("cuda.core").build_toolkit .. "/bin/nvcc -arch=native -Xcompiler -fPIC"
      end
      local command = "%s -shared $($LUA bin/lua-cuda --cflags) examples/scale.cu -o %s"
      support.prints("", support.shell(command:format(compiler, folder / "scale.so")))
      scale = assert(package.loadlib(folder / "scale.so", "luaopen_scale"))()
    end
  end)

  it("returns a new buffer, on its argument's device", function()
    local device = cuda.device(kind == "cpu" and "cpu:1" or "gpu")
    local result = scale.scaled(cuda.from({ { 1, 2 }, { 3, 4 } }, { device = device }), 2)
    holds({ { 2, 4 }, { 6, 8 } }, result)
    assert.equal(device, result.device)
    assert.same({ 0 }, scale.scaled(cuda.zeros(0), 2).shape)
  end)

  it("is ordered after earlier work on any stream, and before later work", function()
    local first, second, third, x = cuda.stream(), cuda.stream(), cuda.stream(), cuda.zeros(1000)
    support.delay(first)
    x:fill(1, { stream = first })
    local doubled = second:with(scale.scaled, x, 2)
    third:with(scale.in_place, x, 5)
    local sum = x + doubled
    x:free()
    assert.same({ 7, 7 }, { sum:min(), sum:max() })
  end)

  it("sees the work that cuda.fuse has deferred", function()
    local f = cuda.fuse(function(x)
      local later = x + 1
      scale.in_place(x, 10)
      return scale.scaled(later, 2) + x
    end)
    holds({ 14, 26 }, f(cuda.from({ 1, 2 })))
  end)

  it("gets errors that name the cause, and its loans end with them", function()
    collectgarbage()
    local before, x = cuda.device():memory_info().used, cuda.ones(1000, "i32")
    fails("must be a buffer, not 3", scale.scaled, 3, 2)
    fails("read-only", scale.in_place, x:readonly(), 2)
    fails("contiguous f32", scale.scaled, x, 2)
    fails("cuda.graph", cuda.graph, function()
      scale.scaled(x, 2)
    end)
    x:free()
    fails("has been freed", scale.scaled, x, 2)
    assert.equal(before, cuda.device():memory_info().used)
  end)
end)

describe("lua_cuda.h", function()
  it("keeps the layout of version 1, and serves C++", function()
    local source = [[
      #include <lua_cuda.h>
      #include <stddef.h>
      #define AT(type, field, offset) static_assert(offsetof(LuaCuda##type, field) == offset, #field);
      AT(Api, version, 0) AT(Api, is_buffer, 8) AT(Api, borrow, 16) AT(Api, new_buffer, 24)
      AT(Buffer, data, 0) AT(Buffer, stream, 8) AT(Buffer, dtype, 16) AT(Buffer, element_bytes, 24) AT(Buffer, ndim, 28)
      AT(Buffer, size, 32) AT(Buffer, shape, 40) AT(Buffer, strides, 104) AT(Buffer, is_contiguous, 168)
      AT(Buffer, device_kind, 172) AT(Buffer, device_id, 176) AT(Buffer, memory, 180)
      extern "C" int describe(lua_State *L) {
        const LuaCudaApi *api = lua_cuda_api(L);
        if (!api->is_buffer(L, 1)) return 0;
        const LuaCudaBuffer *b = api->borrow(L, 1, LUA_CUDA_READ);
        lua_pushfstring(L, "%s %d %d %I %I %I %d %d %d", b->dtype, b->element_bytes, b->ndim, b->size, b->shape[1],
                        b->strides[0], b->is_contiguous, b->device_id, b->memory);
        return 1;
      }]]
    local folder <close> = support.folder()
    local command = "c++ -shared -fPIC $($LUA bin/lua-cuda --cflags) %s -o %s"
    support.prints("", support.shell(command:format(support.write(folder / "m.cpp", source), folder / "m.so")))
    local describe = assert(package.loadlib(folder / "m.so", "describe"))
    local pinned = cuda.zeros({ 2, 5 }, "i16x3", { device = "cpu:1", memory = "pinned" })
    assert.equal("i16x3 6 2 10 5 -30 0 1 1", describe(pinned:flip(1)))
    assert.same({}, { describe(cuda.stream({ device = "cpu" })), (describe()) })
  end)
end)
