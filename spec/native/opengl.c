// A headless OpenGL context through EGL, with one buffer of 16 floats, and RGBA8 images of 2 x 3.
// EGL is opened when asked for, so this builds where there is none.
#include <dlfcn.h>
#include <lauxlib.h>
#include <lua.h>
#include <stddef.h>

enum {
  EGL_PLATFORM_DEVICE = 0x313f,
  EGL_OPENGL_API = 0x30a2,
  GL_ARRAY_BUFFER = 0x8892,
  GL_DYNAMIC_DRAW = 0x88e8
};
enum { GL_TEXTURE_2D = 0x0de1, GL_RGBA8 = 0x8058, GL_RGBA = 0x1908, GL_UNSIGNED_BYTE = 0x1401 };
enum { GL_TEXTURE_3D = 0x806f, GL_TEXTURE_2D_ARRAY = 0x8c1a, GL_RENDERBUFFER = 0x8d41 };
enum { BUFFER_BYTES = 64, WIDTH = 3, HEIGHT = 2, LAYERS = 4, MAX_DEVICES = 16 };

typedef void (*Function)(void);
static Function (*find)(const char *name);
static void *display, *context;

#define CALL(Result, name, ...) ((Result(*)(__VA_ARGS__))find(#name))

static unsigned make_current(void *which) {
  return CALL(unsigned, eglMakeCurrent, void *, void *, void *, void *)(display, NULL, NULL, which);
}

// Gives the names of the buffer and the texture.
static int open_context(lua_State *L) {
  void *library = dlopen("libEGL.so.1", RTLD_NOW), *devices[MAX_DEVICES];
  if (!library) return luaL_error(L, "%s", dlerror());
  *(void **)&find = dlsym(library, "eglGetProcAddress");
  int count = 0;
  CALL(unsigned, eglQueryDevicesEXT, int, void **, int *)(MAX_DEVICES, devices, &count);
  for (int i = 0; i < count && !context; i++) {
    display = CALL(void *, eglGetPlatformDisplayEXT, unsigned, void *, void *)(EGL_PLATFORM_DEVICE,
                                                                               devices[i], NULL);
    if (!CALL(unsigned, eglInitialize, void *, int *, int *)(display, NULL, NULL)) continue;
    CALL(unsigned, eglBindAPI, unsigned)(EGL_OPENGL_API);
    context = CALL(void *, eglCreateContext, void *, void *, void *, void *)(display, NULL, NULL, NULL);
  }
  if (!context || !make_current(context)) return luaL_error(L, "EGL made no context");

  unsigned buffer = 0, texture = 0;
  CALL(void, glGenBuffers, int, unsigned *)(1, &buffer);
  CALL(void, glBindBuffer, unsigned, unsigned)(GL_ARRAY_BUFFER, buffer);
  CALL(void, glBufferData, unsigned, ptrdiff_t, void *, unsigned)
  (GL_ARRAY_BUFFER, BUFFER_BYTES, NULL, GL_DYNAMIC_DRAW);
  CALL(void, glGenTextures, int, unsigned *)(1, &texture);
  CALL(void, glBindTexture, unsigned, unsigned)(GL_TEXTURE_2D, texture);
  CALL(void, glTexStorage2D, unsigned, int, unsigned, int, int)(GL_TEXTURE_2D, 1, GL_RGBA8, WIDTH, HEIGHT);
  lua_pushinteger(L, buffer);
  lua_pushinteger(L, texture);
  return 2;
}

// (target): gives the name of a new image, of 4 layers where the target has them.
static int make_image(lua_State *L) {
  unsigned target = (unsigned)luaL_checkinteger(L, 1), name = 0;
  if (target == GL_RENDERBUFFER) {
    CALL(void, glGenRenderbuffers, int, unsigned *)(1, &name);
    CALL(void, glBindRenderbuffer, unsigned, unsigned)(target, name);
    CALL(void, glRenderbufferStorage, unsigned, unsigned, int, int)(target, GL_RGBA8, WIDTH, HEIGHT);
  } else {
    CALL(void, glGenTextures, int, unsigned *)(1, &name);
    CALL(void, glBindTexture, unsigned, unsigned)(target, name);
    if (target == GL_TEXTURE_3D || target == GL_TEXTURE_2D_ARRAY) {
      CALL(void, glTexStorage3D, unsigned, int, unsigned, int, int, int)
      (target, 1, GL_RGBA8, WIDTH, HEIGHT, LAYERS);
    } else {
      CALL(void, glTexStorage2D, unsigned, int, unsigned, int, int)(target, 1, GL_RGBA8, WIDTH, HEIGHT);
    }
  }
  lua_pushinteger(L, name);
  return 1;
}

// (target): gives the bytes of its last image of 4 layers, as OpenGL reads them.
static int read_layers(lua_State *L) {
  char texels[WIDTH * HEIGHT * LAYERS * 4];
  CALL(void, glGetTexImage, unsigned, int, unsigned, unsigned, void *)
  ((unsigned)luaL_checkinteger(L, 1), 0, GL_RGBA, GL_UNSIGNED_BYTE, texels);
  lua_pushlstring(L, texels, sizeof texels);
  return 1;
}

// Gives the bytes of the buffer and of the texture, as OpenGL reads them.
static int read_back(lua_State *L) {
  char buffer[BUFFER_BYTES], texture[WIDTH * HEIGHT * 4];
  CALL(void, glGetBufferSubData, unsigned, ptrdiff_t, ptrdiff_t, void *)
  (GL_ARRAY_BUFFER, 0, BUFFER_BYTES, buffer);
  CALL(void, glGetTexImage, unsigned, int, unsigned, unsigned, void *)
  (GL_TEXTURE_2D, 0, GL_RGBA, GL_UNSIGNED_BYTE, texture);
  lua_pushlstring(L, buffer, sizeof buffer);
  lua_pushlstring(L, texture, sizeof texture);
  return 2;
}

__attribute__((visibility("default"))) int luaopen_spec_native_opengl(lua_State *L) {
  static const luaL_Reg functions[] = {{"open", open_context},
                                       {"read", read_back},
                                       {"make_image", make_image},
                                       {"read_layers", read_layers},
                                       {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
