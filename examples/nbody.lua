-- Bodies under gravity. A float4 holds a position and, in w, a mass.
local cuda = require("cuda")

local module = cuda.compile([=[
  #include <vector_math.h>

  __global__ void pull(float4 *velocities, const float4 *bodies, int n, float dt) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    for (int j = 0; j < n; j++) {
      float4 towards = bodies[j] - bodies[i];
      towards.w = 0;
      float inverse = rsqrtf(dot(towards, towards) + 0.01f);
      velocities[i] += towards * (bodies[j].w * inverse * inverse * inverse * dt);
    }
  }

  __global__ void drift(float4 *bodies, const float4 *velocities, int n, float dt) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) bodies[i] += velocities[i] * dt;
  }]=])
local pull, drift = module:kernel("pull"), module:kernel("drift")

local n, dt = 500, 1e-4
local bodies, velocities = cuda.rand(n, "f32x4", { seed = 1 }), cuda.zeros(n, "f32x4")
for _ = 1, 20 do
  pull(n, velocities, bodies, n, dt)
  drift(n, bodies, velocities, n, dt)
end

-- The bodies move, and their momentum stays what it was: none.
local momenta = velocities * bodies:lane(4)
assert(momenta:sum():length() < 1e-4 * momenta:abs():sum():length())
print("the first body is at", bodies[1], "correct")
