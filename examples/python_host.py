"""Hosts Lua in Python, and shares arrays with it through DLPack, without copies.

    python3 examples/python_host.py     (needs liblua5.4, and NumPy 2.1 or later)

The arrays may as well be PyTorch's or CuPy's, on the GPU.
"""
import ctypes

POINTER, TEXT, INT = ctypes.c_void_p, ctypes.c_char_p, ctypes.c_int
CAPSULE, USED_CAPSULE = b"dltensor_versioned", b"used_dltensor_versioned"
CPU, CUDA = 1, 2


def declare(library, name, result, *parameters):
    function = getattr(library, name)
    function.restype, function.argtypes = result, parameters
    return function


liblua = ctypes.CDLL("liblua5.4.so.0", ctypes.RTLD_GLOBAL)  # C modules find Lua's functions there
new_state = declare(liblua, "luaL_newstate", POINTER)
open_libraries = declare(liblua, "luaL_openlibs", None, POINTER)
close_state = declare(liblua, "lua_close", None, POINTER)
load = declare(liblua, "luaL_loadstring", INT, POINTER, TEXT)
call = declare(liblua, "lua_pcallk", INT, POINTER, INT, INT, INT, POINTER, POINTER)
push_integer = declare(liblua, "lua_pushinteger", None, POINTER, ctypes.c_int64)
to_text = declare(liblua, "lua_tolstring", TEXT, POINTER, INT, POINTER)
to_pointer = declare(liblua, "lua_touserdata", POINTER, POINTER, INT)
set_top = declare(liblua, "lua_settop", None, POINTER, INT)
new_capsule = declare(ctypes.pythonapi, "PyCapsule_New", ctypes.py_object, POINTER, TEXT, POINTER)
open_capsule = declare(ctypes.pythonapi, "PyCapsule_GetPointer", POINTER, ctypes.py_object, TEXT)
rename_capsule = declare(ctypes.pythonapi, "PyCapsule_SetName", INT, ctypes.py_object, TEXT)


class Lua:
    def __init__(self):
        self.state = new_state()
        open_libraries(self.state)
        self.run("cuda = require('cuda')")

    def close(self):
        close_state(self.state)

    def run(self, code, *integers):
        """Runs code, which gets the integers as `...`. Gives its result as text, or a light userdata's address."""
        set_top(self.state, 0)
        failed = load(self.state, code.encode())
        if not failed:
            for integer in integers:
                push_integer(self.state, integer)
            failed = call(self.state, len(integers), 1, 0, None, None)
        text = to_text(self.state, -1, None)
        if failed:
            raise RuntimeError(text.decode())
        return to_pointer(self.state, -1) if text is None else text.decode()

    def give(self, name, array):
        """Makes the array a global buffer in Lua."""
        on_gpu = array.__dlpack_device__()[0] == CUDA
        # The array's library orders its work before this stream, and lua-cuda orders all its streams after it.
        stream = int(self.run("return cuda.current_stream().handle")) if on_gpu else None
        capsule = array.__dlpack__(stream=stream, max_version=(1, 0))
        code = f"local tensor, stream = ... {name} = cuda.from_dlpack(tensor, {{ stream = stream }})"
        self.run(code, open_capsule(capsule, CAPSULE), stream or -1)
        rename_capsule(capsule, USED_CAPSULE)  # Lua owns the tensor now


class Buffer:
    """A global buffer of Lua's, for the from_dlpack of NumPy, PyTorch or CuPy."""

    def __init__(self, lua, name):
        self.lua, self.name = lua, name

    def __dlpack_device__(self):
        if self.lua.run(f"return {self.name}.device.kind") == "cpu":
            return CPU, 0
        return CUDA, int(self.lua.run(f"return {self.name}.device.id"))

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        if not max_version or copy:
            raise BufferError("lua-cuda gives tensors of DLPack 1, and makes no copies")
        return new_capsule(self.lua.run(f"return {self.name}:dlpack({{ stream = ... }})", stream or 1), CAPSULE, None)


if __name__ == "__main__":
    import numpy

    lua = Lua()
    values = numpy.arange(6.0).reshape(2, 3)
    lua.give("x", values)
    lua.run("x[1]:fill(10) totals = x:cumsum(2)")
    totals = numpy.from_dlpack(Buffer(lua, "totals"))
    lua.close()
    assert values[0].tolist() == [10, 10, 10] and totals.tolist() == [[10, 20, 30], [3, 7, 12]]
    print(totals, "correct")
