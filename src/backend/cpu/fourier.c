// Stockham's passes serve lengths whose factors are small. Bluestein's method turns any other into a
// convolution of such a length.
#include "backend/cpu/fourier.h"

#include <math.h>
#include <string.h>

enum { LARGEST_RADIX = 31, ROOTS_IN_A_RUN = 256 };

static Number plus(Number a, Number b) { return (Number){a.re + b.re, a.im + b.im}; }
static Number minus(Number a, Number b) { return (Number){a.re - b.re, a.im - b.im}; }
static Number times(Number a, Number b) {
  return (Number){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
static Number conjugate(Number a) { return (Number){a.re, -a.im}; }
static Number times_minus_i(Number a) { return (Number){a.im, -a.re}; }

// exp(-2 pi i k / n), exactly at quarter turns.
static Number root(int64_t k, int64_t n) {
  double angle = M_PI_2 * (double)(4 * k % n) / (double)n;
  Number z = {cos(angle), 0 - sin(angle)};
  for (int64_t quarter = 4 * k / n; quarter > 0; quarter--) z = times_minus_i(z);
  return z;
}

// 0 if no factor is small enough.
static int radix_for(int64_t length) {
  if (length % 4 == 0) return 4;
  for (int radix = 2; radix <= LARGEST_RADIX; radix++)
    if (length % radix == 0) return radix;
  return 0;
}

static int64_t padded_length(int64_t length) {
  int64_t rest = length, padded = 4;
  while (rest > 1 && radix_for(rest)) rest /= radix_for(rest);
  if (rest == 1) return length;
  while (padded < 2 * length - 1) padded *= 2;
  return padded / 4 * 3 >= 2 * length - 1 ? padded / 4 * 3 : padded;
}

// A pass splits each of `stride` interleaved transforms, of `radix * parts` points, into `radix` shorter
// ones.
typedef struct {
  Number *restrict out;
  const Number *restrict in, *roots;
  int64_t stride, parts;
} Pass;

static void pass_of_four(Pass pass) {
  int64_t stride = pass.stride, quarter = stride * pass.parts;
  for (int64_t first = 0; first < quarter; first += stride) {
    Number w1 = pass.roots[first], w2 = pass.roots[2 * first], w3 = pass.roots[3 * first];
    const Number *in = pass.in + first;
    Number *out = pass.out + 4 * first;
    for (int64_t q = 0; q < stride; q++) {
      Number a = in[q], b = in[q + quarter], c = in[q + 2 * quarter], d = in[q + 3 * quarter];
      Number turned = times_minus_i(minus(b, d));
      out[q] = plus(plus(a, c), plus(b, d));
      out[q + stride] = times(plus(minus(a, c), turned), w1);
      out[q + 2 * stride] = times(minus(plus(a, c), plus(b, d)), w2);
      out[q + 3 * stride] = times(minus(minus(a, c), turned), w3);
    }
  }
}

static inline void pass_of_any(Pass pass, int radix) {
  int64_t stride = pass.stride, part = stride * pass.parts;
  Number turns[LARGEST_RADIX][LARGEST_RADIX];
  for (int k = 0; k < radix; k++)
    for (int j = 0; j < radix; j++) turns[k][j] = pass.roots[j * k % radix * part];
  for (int64_t first = 0; first < part; first += stride)
    for (int64_t q = 0; q < stride; q++)
      for (int k = 0; k < radix; k++) {
        const Number *in = pass.in + first + q;
        Number sum = in[0];
        for (int j = 1; j < radix; j++) sum = plus(sum, k ? times(in[j * part], turns[k][j]) : in[j * part]);
        pass.out[radix * first + k * stride + q] = k ? times(sum, pass.roots[k * first]) : sum;
      }
}

// The result is in one of the two arrays.
static Number *run_passes(const Fourier *fourier, Number *in, Number *out) {
  for (int64_t stride = 1, rest = fourier->padded; rest > 1;) {
    int radix = radix_for(rest);
    rest /= radix;
    Pass pass = {out, in, fourier->roots, stride, rest};
    switch (radix) { // constants let the compiler unroll
      case 2: pass_of_any(pass, 2); break;
      case 3: pass_of_any(pass, 3); break;
      case 4: pass_of_four(pass); break;
      case 5: pass_of_any(pass, 5); break;
      default: pass_of_any(pass, radix); break;
    }
    stride *= radix;
    out = in;
    in = pass.out;
  }
  return in;
}

int64_t fourier_bytes(int64_t length) {
  int64_t padded = padded_length(length);
  return (padded == length ? 3 * length : 4 * padded + length) * (int64_t)sizeof(Number);
}

static void prepare_chirp(Fourier *fourier) {
  int64_t length = fourier->length, padded = fourier->padded;
  fourier->chirp_spectrum = fourier->roots + padded;
  fourier->chirp = fourier->chirp_spectrum + padded;
  memset(fourier->line, 0, (size_t)padded * sizeof(Number));
  for (int64_t k = 0, square = 0; k < length; square = (square + 2 * k + 1) % (2 * length), k++) {
    fourier->chirp[k] = root(square, 2 * length);
    fourier->line[k] = fourier->line[(padded - k) % padded] = conjugate(fourier->chirp[k]);
  }
  const Number *spectrum = run_passes(fourier, fourier->line, fourier->spare);
  for (int64_t k = 0; k < padded; k++)
    fourier->chirp_spectrum[k] = (Number){spectrum[k].re / (double)padded, spectrum[k].im / (double)padded};
}

Fourier fourier_prepare(int64_t length, void *memory) {
  int64_t padded = padded_length(length);
  Number *line = memory;
  Fourier fourier = {length, padded, line, .spare = line + padded, .roots = line + 2 * padded};
  for (int64_t k = 0; k < padded; k++) { // a product is far quicker than a sine, and nearly as close
    int64_t within = k % ROOTS_IN_A_RUN;
    bool is_product = within > 0 && within < k;
    fourier.roots[k] = is_product ? times(fourier.roots[k - within], fourier.roots[within]) : root(k, padded);
  }
  if (padded != length) prepare_chirp(&fourier);
  return fourier;
}

const Number *fourier_transform(const Fourier *fourier) {
  int64_t length = fourier->length, padded = fourier->padded;
  Number *line = fourier->line;
  if (padded == length) return run_passes(fourier, line, fourier->spare);
  for (int64_t k = 0; k < padded; k++)
    line[k] = k < length ? times(line[k], fourier->chirp[k]) : (Number){0, 0};
  const Number *result = run_passes(fourier, line, fourier->spare);
  for (int64_t k = 0; k < padded; k++) line[k] = conjugate(times(result[k], fourier->chirp_spectrum[k]));
  result = run_passes(fourier, line, fourier->spare);
  for (int64_t k = 0; k < length; k++) line[k] = times(conjugate(result[k]), fourier->chirp[k]);
  return line;
}
