// The values of the special functions are SciPy's.
#include <cmath>

#include "check.h"

__device__ bool is_near(double a, double b) { return fabs(a - b) <= 4e-15 * fabs(b); }

// The compiler cannot compute with what this gives, so the device does.
template <class T>
__device__ T v(T value) {
  volatile T held = value;
  return held;
}

__device__ void check_special(int *failed_line) {
  CHECK(is_near(erfinv(v(1e-20)), 8.86226925452758e-21) && is_near(erfinv(v(0.3)), 0.2724627147267543));
  CHECK(is_near(erfinv(v(-0.75)), -0.8134198475976185) && is_near(erfinv(v(0.999999)), 3.458910737275499));
  CHECK(erfinv(v(-1.0)) == -INFINITY && isnan(erfinv(v(1.5))) && fabs(erfinvf(v(0.3f)) - 0.2724627f) < 1e-6f);
  CHECK(is_near(erfcinv(v(1e-300)), 26.209469960516124) && is_near(erfcinv(v(1e-5)), 3.1234132743408756));
  CHECK(is_near(erfcinv(v(0.7)), 0.27246271472675443) && is_near(erfcinv(v(1.9)), -1.1630871536766738));
  CHECK(is_near(erfcx(v(-5.5)), 27443409954929.71) && is_near(erfcx(v(0.5)), 0.6156903441929258));
  CHECK(is_near(erfcx(v(20.0)), 0.028174348741051323) && is_near(erfcx(v(30.0)), 0.018795888861416754));
  CHECK(is_near(erfcx(v(1e10)), 5.641895835477563e-11) && erfcx(v(-30.0)) == INFINITY);
  CHECK(is_near(normcdfinv(v(1e-100)), -21.273453560965322) &&
        is_near(normcdfinv(v(0.975)), 1.959963984540054));
  CHECK(is_near(cyl_bessel_i0(v(0.5)), 1.0634833707413234) &&
        is_near(cyl_bessel_i0(v(-30.0)), 781672297823.9775));
  CHECK(is_near(cyl_bessel_i0(v(700.0)), 1.5295933476718735e302) && cyl_bessel_i1(v(0.0)) == 0);
  CHECK(is_near(cyl_bessel_i1(v(0.5)), 0.25789430539089636) &&
        is_near(cyl_bessel_i1(v(-30.0)), -768532038938.9569));
  CHECK(is_near(j0(v(1.5)), 0.5118276717359181) && is_near(j1(v(1.5)), 0.5579365079100997));
  CHECK(is_near(y0(v(1.5)), 0.38244892379775886) && is_near(y1(v(1.5)), -0.41230862697391135));
  CHECK(fabs(jn(3, v(1.5)) - 0.06096395114113964) < 1e-12 && fabs(yn(3, v(1.5)) + 2.073541399060686) < 1e-12);
}

__device__ void check_rounding(int *failed_line) {
  const float one = v(1.0f);
  CHECK(__fadd_rn(one, 1e-20f) == 1 && __fadd_ru(one, 1e-20f) == 1 + 0x1p-23f && __fadd_rd(one, 1e-20f) == 1);
  CHECK(__dsub_rz(v(1.0), 1e-30) == 1 - 0x1p-53 && __dsub_rn(v(1.0), 1e-30) == 1);
  CHECK(__fdiv_ru(v(1.0f), 3) == 0x1.555556p-2f && __frcp_rd(v(3.0f)) == 0x1.555554p-2f);
  CHECK(__dsqrt_ru(v(2.0)) - __dsqrt_rz(v(2.0)) == 0x1p-52 && __fma_rd(v(-1.0), 1e-30, 1) == 1 - 0x1p-53);
  CHECK(__int2float_ru(v(16777217)) == 16777218 && __ull2double_rz(v(~0ULL)) == 0x1p64 - 2048);
  CHECK(__double2float_rz(v(1e300)) == FLT_MAX && v(1.0f) + 1e-20f == 1);
}

__device__ void check_integers(int *failed_line) {
  CHECK(__vadd4(v(0x01ff7f80U), 0x010101ff) == 0x0200807f &&
        __vaddus4(v(0x01ff7f80U), 0x010101ff) == 0x02ff80ff);
  CHECK(__vaddss4(v(0x01ff7f80U), 0x010101ff) == 0x02007f80 && __vabsss2(v(0x8000fffeU)) == 0x7fff0002);
  CHECK(__vcmplts2(v(0xffff0001U), 0) == 0xffff0000 && __vsetgtu4(v(0xff000100U), 0) == 0x01000100);
  CHECK(__vavgs2(v(0xfffd0003U), 0) == 0xfffe0002 && __vsads4(v(0x807f0001U), 0x7f800000) == 511);
  CHECK(__dp4a(v(0x01ff0203), 0x04050607, 100) == 132 && __dp2a_hi(v(0x00020003U), 0x04050607U, 1U) == 24);
  CHECK(__dp4a(make_uchar4(1, 2, 3, 255), make_uchar4(1, 1, 1, 2), 0U) == 516);
  CHECK(__vimax3_s16x2(v(0xffff0001U), 0xfffe0005, 0x80000002) == 0xffff0005 &&
        __viaddmin_s32_relu(v(-5), 2, 9) == 0);
  bool high, low;
  CHECK(__vibmin_u16x2(v(0x00010009U), 0x00010002, &high, &low) == 0x00010002 && high && !low);
  CHECK(__hadd(v(INT_MAX), INT_MAX - 1) == INT_MAX - 1 && __urhadd(v(~0U), ~1U) == ~0U);
  CHECK(__funnelshift_lc(v(7U), 9, 40) == 7 && __fns(v(0xaaU), 0, 2) == 3 && __fns(v(0xaaU), 4, -3) == ~0U);
  CHECK(llmin(v(-3LL), 2) == -3 && ullmax(v(~0ULL), 2) == ~0ULL && labs(v(-4L)) == 4);
}

__global__ void check(int *failed_line) {
  int quotient;
  const double sides[] = {2, v(3.0), 6};
  CHECK(isnan(nan("")) && isnan(std::nanf("")) && ilogb(v(1e-310)) == -1030 && ilogbf(v(0.0f)) == INT_MIN);
  CHECK(remquo(v(10.0), 3.0, &quotient) == 1 && quotient == 3 && scalbln(v(3.0), 4L) == 48);
  CHECK(is_near(norm(3, sides), 7) && is_near(rnorm(3, sides), 1.0 / 7) &&
        is_near(norm4d(v(1.0), 1.0, 3.0, 5.0), 6));
  CHECK(__double2hiint(v(-2.0)) == int(0xc0000000) && __hiloint2double(0x3ff00000, v(1)) == 1 + 0x1p-52);
  check_special(failed_line);
  check_rounding(failed_line);
  check_integers(failed_line);
}
