// <math.h> for run-time kernels: the functions are built in, and lua-cuda/standard.h has the other constants.
#pragma once

#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define MAXFLOAT FLT_MAX
