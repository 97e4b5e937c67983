rockspec_format = "3.0"
package = "lua-cuda"
version = "scm-1"
-- To install from a repository, put its address here. `luarocks make` uses the checkout instead.
source = { url = "git+file://." }
description = {
  summary = "CUDA for Lua 5.4 and 5.5",
  detailed = "Arrays, tables, pictures and your own kernels, with CUDA's memory, textures and streams, on a GPU or on the CPU.",
  license = "MIT",
  labels = { "cuda", "gpu" },
}
supported_platforms = { "linux" }
dependencies = { "lua >= 5.4, < 5.6" }
build = {
  type = "make",
  build_target = "ready-made",
  build_variables = { CFLAGS = "$(CFLAGS)", LUA = "$(LUA)", LUA_INCDIR = "$(LUA_INCDIR)", BUILD = "build/rock" },
  install_variables = { LUADIR = "$(LUADIR)", LIBDIR = "$(LIBDIR)", BUILD = "build/rock" },
  install = { bin = { ["lua-cuda"] = "bin/lua-cuda" } },
  copy_directories = { "docs", "examples" },
}
test = { type = "command", command = "make test" }
