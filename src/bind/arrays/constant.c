#include "bind/arrays/constant.h"

#include <math.h>

#include "base/convert.h"

const char *const BOUND_NAMES[] = {"none", "lower", "upper", "exponent", "compared", NULL};

static bool is_lost_in(Scalar scalar, double value) {
  double size = fabs(value), back;
  bool is_usual = size > 1e-4 && size < 1e4 && scalar_size(scalar) > 1;
  if (size == 0 || is_usual || isnan(size)) return false;
  Element rounded;
  convert_scalar(&rounded, scalar, &size, F64);
  convert_scalar(&back, F64, &rounded, scalar);
  return back != size && (back == 0 || !isfinite(back));
}

Fit constant_fit(lua_State *L, int index, DType usual) {
  double lanes[MAX_LANES];
  DType whole = scalar_is_complex(usual.scalar) ? dtype_of(C128, 1) : dtype_of(F64, usual.lanes);
  usual = dtype_as_reals(usual);
  if (!scalar_is_float(usual.scalar) || usual.scalar == F64) return FITS;
  if (to_element(L, index, whole, false, lanes) != OK) return FITS;
  Fit fit = FITS;
  for (int lane = 0; lane < usual.lanes; lane++) {
    if (!is_lost_in(usual.scalar, lanes[lane])) continue;
    if (is_lost_in(F32, lanes[lane])) return NEEDS_F64;
    fit = NEEDS_F32;
  }
  return fit;
}

static int64_t limit_bound(int64_t value, Scalar scalar, Bound bound) {
  bool is_signed = SCALARS[scalar].kind == KIND_SIGNED;
  int64_t most = (int64_t)(UINT64_MAX >> (64 - 8 * scalar_size(scalar) + is_signed));
  if (bound != UPPER_BOUND) value = max64(value, is_signed ? -most - 1 : 0);
  return bound == LOWER_BOUND ? value : min64(value, most);
}

static Status to_exponent(lua_State *L, int index, DType dtype, Element *out) {
  TRY(to_element(L, index, dtype, false, out));
  for (int lane = 0; dtype.scalar == I64 && lane < dtype.lanes; lane++)
    if ((int64_t)out->words[lane] < 0)
      return invalid("a negative power of integers is no integer; use ^, which gives floats");
  return OK;
}

Status to_constant(lua_State *L, int index, DType dtype, Bound bound, Element *out) {
  if (bound == EXPONENT_BOUND) return to_exponent(L, index, dtype, out);
  // A Lua integer stands for the bits of a u64, so none is out of that range.
  if (bound == NO_BOUND || !scalar_is_integer(dtype.scalar) || scalar_size(dtype.scalar) == 8)
    return to_element(L, index, dtype, false, out);
  int64_t lanes[MAX_LANES];
  TRY(to_element(L, index, dtype_of(I64, dtype.lanes), false, lanes));
  for (int64_t lane = 0; lane < dtype.lanes; lane++) {
    lua_pushinteger(L, limit_bound(lanes[lane], dtype.scalar, bound));
    Status status = to_scalar(L, -1, dtype.scalar, false, (char *)out + lane * scalar_size(dtype.scalar));
    lua_pop(L, 1);
    TRY(status);
  }
  return OK;
}
