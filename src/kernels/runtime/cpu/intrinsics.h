// The functions of CUDA that only users' code calls. Reading them takes a sixth of a small kernel's compile.
#pragma once

#include "cpu/rounding.h"
#include "cpu/simd.h"
#include "cpu/special.h"
#include "cpu/texture.h"
