// What kernels that were written for the header of CUDA's samples expect.
#pragma once

#include <vector_math.h>

typedef unsigned int uint;
typedef unsigned short ushort;
