"""Trades GPU memory with PyTorch or CuPy. Each side writes on a stream of its own, behind a long kernel."""
import gc
import sys

from python_host import CAPSULE, USED_CAPSULE, Buffer, Lua, open_capsule, rename_capsule

COUNT, CYCLES = 1 << 20, 200_000_000

if sys.argv[1] == "torch":
    import torch as peer

    stream = peer.cuda.Stream()
    on_stream, handle = lambda: peer.cuda.stream(stream), stream.cuda_stream
    delay, used = lambda: peer.cuda._sleep(CYCLES), peer.cuda.memory_allocated
    zeros = lambda *shape: peer.zeros(shape, device="cuda")
    address = lambda array: array.data_ptr()
else:
    import cupy as peer

    stream = peer.cuda.Stream(non_blocking=True)
    on_stream, handle = lambda: stream, stream.ptr
    source = 'extern "C" __global__ void f() { for (long long t = clock64(); clock64() - t < %d;) {} }' % CYCLES
    spin = peer.RawKernel(source, "f")
    delay, used = lambda: spin((1,), (1,), ()), peer.get_default_memory_pool().used_bytes
    zeros = lambda *shape: peer.zeros(shape, "f4")
    address = lambda array: array.data.ptr

lua = Lua()
lua.run(f"""
  local spin = cuda.kernel("__global__ void f() {{ for (long long t = clock64(); clock64() - t < {CYCLES};) {{}} }}")
  ours = cuda.stream()
  function late(f) ours:with(function() spin({{ grid = 1, block = 1 }}) f() end) end
  function used() collectgarbage() cuda.synchronize() return cuda.device():memory_info().used end""")


def number(expression):
    return float(lua.run("return " + expression))


def reads_after_our_write(stream_option):
    lua.run(f"x = cuda.zeros({COUNT}):synchronize() late(function() x:fill(2) end)")
    with on_stream():
        if stream_option is None:
            array = peer.from_dlpack(Buffer(lua, "x"))
        else:
            buffer = Buffer(lua, "x")
            unordered = buffer.__dlpack__
            buffer.__dlpack__ = lambda **options: unordered(**{**options, "stream": stream_option})
            array = peer.from_dlpack(buffer)
        assert address(array) == int(lua.run("return x.ptr"))
        return float(array.sum()) == 2 * COUNT


def their_writes_come_first():
    for names_their_stream in False, True:
        with on_stream():
            array = zeros(COUNT)
            delay()
            array += 3
            if names_their_stream:
                capsule = array.__dlpack__(stream=-1, max_version=(1, 0))
                code = "local tensor, stream = ... y = cuda.from_dlpack(tensor, { stream = stream })"
                lua.run(code, open_capsule(capsule, CAPSULE), handle)
                rename_capsule(capsule, USED_CAPSULE)
            else:
                lua.give("y", array)
        assert number("ours:with(y.sum, y)") == 3 * COUNT and int(lua.run("return y.ptr")) == address(array)
        lua.run("y:free()")


def views_and_dtypes_pass():
    lua.run("m = cuda.arange(1, 12):reshape({ 3, 4 }):transpose():slice({ 1, 4, 2 })")
    assert peer.from_dlpack(Buffer(lua, "m")).tolist() == [[1, 5, 9], [3, 7, 11]]
    lua.run("m = cuda.full({ 1, 2 }, { 1, 2, 3 }, 'u8x3', { pitched = true })")
    assert peer.from_dlpack(Buffer(lua, "m")).tolist() == [[[1, 2, 3], [1, 2, 3]]]
    array = zeros(3, 4)
    lua.give("m", array.T[1::2])
    lua.run("m:copy({ { 1, 2, 3 }, { 4, 5, 6 } }):free()")
    assert array.tolist() == [[0, 1, 0, 4], [0, 2, 0, 5], [0, 3, 0, 6]]
    names = dict(bool="bool", i8="int8", u8="uint8", i16="int16", u16="uint16", i32="int32", u32="uint32", i64="int64")
    names.update(u64="uint64", f16="float16", f32="float32", f64="float64", c64="complex64", c128="complex128")
    if sys.argv[1] == "torch":
        names.update(bf16="bfloat16")
    for name, theirs in names.items():
        lua.run(f"m = cuda.ones(2, '{name}')")
        array = peer.from_dlpack(Buffer(lua, "m"))
        assert str(array.dtype).split(".")[-1] == theirs and array.tolist() == [1, 1], name
        lua.give("back", array)
        lua.run(f"assert(back.dtype == '{name}' and back:bytes() == m:bytes()) back:free() m:free()")


def we_free_our_memory_first():
    lua.run("x = nil")
    before = number("used()")
    lua.run(f"x = cuda.full({COUNT}, 5.0)")
    with on_stream():
        array = peer.from_dlpack(Buffer(lua, "x"))
        lua.run(f"x:free() cuda.zeros({COUNT}):synchronize()")
        assert float(array.sum()) == 5 * COUNT and number("used()") == before + 4 * COUNT
        del array
    assert number("used()") == before


def they_free_our_memory_first():
    for count in 1000, COUNT:  # from our own lists, and from the driver's pool
        lua.run(f"x = cuda.zeros({count})")
        with on_stream():
            array = peer.from_dlpack(Buffer(lua, "x"))
            delay()
            array += 9
            del array
        lua.run(f"x:free() fresh = {{}} for i = 1, 8 do fresh[i] = cuda.ones({count}):synchronize() end")
        stream.synchronize()
        assert number("cuda.concat(fresh):max()") == 1


def their_memory_lasts():
    gc.collect()
    before = used()
    with on_stream():
        lua.give("y", zeros(COUNT) + 4)  # they free first
        assert float(zeros(COUNT).sum()) == 0
    assert number("y:sum()") == 4 * COUNT and used() > before
    lua.run("y:free()")
    assert used() == before
    with on_stream():
        array = zeros(COUNT)
        lua.give("y", array)
        lua.run("late(function() y:fill(6) end) y:free()")  # we free first
        assert float(array.sum()) == 6 * COUNT


assert reads_after_our_write(None) and reads_after_our_write(None)
assert not reads_after_our_write(-1), "the delay is too short to show a missing wait"
their_writes_come_first()
views_and_dtypes_pass()
we_free_our_memory_first()
they_free_our_memory_first()
their_memory_lasts()

lua.run(f"x = cuda.full({COUNT}, 8.0)")
survivor = peer.from_dlpack(Buffer(lua, "x"))
lua.give("y", zeros(COUNT))
lua.close()
assert float(survivor.sum()) == 8 * COUNT
del survivor
print("agreed")
