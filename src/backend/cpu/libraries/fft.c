// The CPU device's "fft" routine, which gives what cuFFT's gives. Each line of each axis is copied out, as
// complex doubles, for cpu/fourier.c.
#include "backend/cpu/cpu.h"
#include "backend/cpu/fourier.h"

enum { OUT, IN, IS_INVERSE };

static Number load(const char *element, int scalar) {
  const float *floats = (const void *)element;
  const double *doubles = (const void *)element;
  switch (scalar) {
    case F32: return (Number){floats[0], 0};
    case F64: return (Number){doubles[0], 0};
    case C64: return (Number){floats[0], floats[1]};
    default: return (Number){doubles[0], doubles[1]};
  }
}

static void store(char *element, int scalar, Number z) {
  float *floats = (void *)element;
  double *doubles = (void *)element;
  switch (scalar) {
    case F32: floats[0] = (float)z.re; break;
    case F64: doubles[0] = z.re; break;
    case C64: floats[0] = (float)z.re, floats[1] = (float)z.im; break;
    default: doubles[0] = z.re, doubles[1] = z.im; break;
  }
}

// The side that has only half of a real signal's spectrum is the shorter.
static int64_t length_along(const Layout *out, const Layout *in, int axis) {
  return max64(out->shape.extents[axis], in->shape.extents[axis]);
}

// An inverse transform is the conjugate of the transform of the conjugate.
static void transform_axis(const Layout *out, const Layout *in, int axis, bool is_inverse, void *workspace) {
  int64_t n = length_along(out, in, axis), given = in->shape.extents[axis], wanted = out->shape.extents[axis];
  int64_t in_step = in->strides[axis], out_step = out->strides[axis], inner = in_step / dtype_size(in->dtype);
  double sign = is_inverse ? -1 : 1;
  Fourier fourier = fourier_prepare(n, workspace);
  for (int64_t line = 0, lines = shape_count(&in->shape) / given; line < lines; line++) {
    const char *from = in->data + line / inner * given * in_step + line % inner * dtype_size(in->dtype);
    char *to = out->data + line / inner * wanted * out_step + line % inner * dtype_size(out->dtype);
    for (int64_t k = 0; k < given; k++) {
      fourier.line[k] = load(from + k * in_step, in->dtype.scalar);
      fourier.line[k].im *= sign;
    }
    for (int64_t k = given; k < n; k++)
      fourier.line[k] = (Number){fourier.line[n - k].re, -fourier.line[n - k].im};
    const Number *result = fourier_transform(&fourier);
    for (int64_t k = 0; k < wanted; k++)
      store(to + k * out_step, out->dtype.scalar, (Number){result[k].re, sign * result[k].im});
  }
}

static Status run(Context *context, NativeStream *stream, const RoutineCall *call) {
  (void)context;
  (void)stream;
  const Layout *out = buffer_at(call, OUT), *in = buffer_at(call, IN);
  bool is_inverse = call->arguments[IS_INVERSE].integer, to_real = !scalar_is_complex(out->dtype.scalar);
  int last = in->shape.ndim - 1;
  for (int axis = 1; to_real && axis < last; axis++)
    transform_axis(in, in, axis, is_inverse, call->workspace);
  transform_axis(out, in, last, is_inverse, call->workspace);
  for (int axis = 1; !to_real && axis < last; axis++)
    transform_axis(out, out, axis, is_inverse, call->workspace);
  return OK;
}

static Status prepare(Context *context, RoutineCall *call) {
  (void)context;
  const Layout *out = buffer_at(call, OUT), *in = buffer_at(call, IN);
  for (int axis = 1; axis < in->shape.ndim; axis++)
    call->workspace_bytes = max64(call->workspace_bytes, fourier_bytes(length_along(out, in, axis)));
  return OK;
}

static const Routine ROUTINES[] = {{.name = "fft", .run = run, .prepare = prepare}, {0}};
Library cpu_fft_library = {.routines = ROUTINES};
