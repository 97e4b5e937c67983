// Random numbers in kernels: Philox r(seed, sequence); r.next(); r.uniform(); r.normal();
#pragma once

#include <lua-cuda/philox.h>

using lua_cuda::Philox;
