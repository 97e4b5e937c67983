// Names and macros that a user's file may well have, and that our headers once used or might.
#define uint unsigned int
#define used 1
#define section 2
#define lanes 4
#define lane 5
#define V 6
#define F 7

#include <cuda_fp16.h>
#include <vector_math.h>

#include "check.h"

struct CpuHost {};
enum CpuFault { CPU_FAULT_TRAP = 9 };
__device__ float f16_to_float(int) { return 1; }
__device__ int float_bits = 2;

class Hidden {
  static constexpr int sizes[2] = {3, 4};

 public:
  __device__ static int first() { return sizes[0]; }
};

struct __align__(16) Wide{};

__global__ void check(int *failed_line) {
  T three = dot(make_float2(1, 1), make_float2(1, 2));
  CHECK(three == 3 && N == 10 && M_PI == 3 && alignof(Wide) == 16 && SQUARE(3) == 9);
  CHECK(float(half(1.5f)) == 1.5f && f16_to_float(0) + float_bits == Hidden::first() && CPU_FAULT_TRAP == 9);
}
