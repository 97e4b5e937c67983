-- Draws the Mandelbrot set with one fused kernel.
--   lua5.4 examples/mandelbrot.lua OUT.png
local cuda = require("cuda")

local colour = cuda.elementwise("x, y", "shade(x, y)", {
  dtype = "f32x3",
  preamble = [=[
    __device__ float3 shade(float cx, float cy) {
      float x = 0, y = 0;
      for (int n = 0; n < 200; n++) {
        float next = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = next;
        if (x * x + y * y < 256) continue;
        float t = sqrtf(fmaxf(n + 2 - log2f(log2f(x * x + y * y)), 0) / 80);
        return make_float3(t * t * 2, t * t * 1.3f, 0.15f + t * (1 - t) * 2);
      }
      return make_float3(0, 0, 0);
    }]=],
})

local picture = colour(cuda.linspace(-2.2, 0.8, 600), cuda.linspace(1, -1, 400):reshape({ 400, 1 }))
cuda.save(arg[1] or "mandelbrot.png", picture)

assert(picture:get(200, 440):length() == 0 and picture:get(1, 1):length() > 0)
print("correct")
