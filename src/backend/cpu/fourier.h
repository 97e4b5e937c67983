// A Fourier transform of any length, in doubles. It is our own, because the usual libraries are under the GPL
// or have only floats.
#pragma once

#include "base/util.h"

typedef struct {
  double re, im;
} Number;

typedef struct {
  int64_t length, padded; // they differ if the length has a large prime factor
  Number *line;           // the caller writes its input here
  Number *spare, *roots, *chirp, *chirp_spectrum;
} Fourier;

int64_t fourier_bytes(int64_t length);
Fourier fourier_prepare(int64_t length, void *memory);
// Transforms `line`, forwards and unscaled. The result lasts until the next input is written.
const Number *fourier_transform(const Fourier *fourier);
