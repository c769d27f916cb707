// Floating-point arithmetic, comparisons and conversions. Fused operations appear only where they
// are asked for, since each selector may contract differently.
#pragma STDC FP_CONTRACT OFF
#include <math.h>

#include "check.h"

typedef float f32;
typedef double f64;
typedef long double wide;

double reals[] = {
    0.0, -0.0, 1.0, -1.0, 0.5, 1.5, 2.5, -2.5, 0.1, 127.9, -128.9, 255.5, 65535.0, 16777217.0,
    2147483520.0, -2147483648.0, 4294967040.0, 9007199254740993.0, 9.2e18, -9.2e18, 1.8e19,
    1e-40, 5e-324, 3e38, 1e308, INFINITY, -INFINITY, NAN,
};

// Which NaN comes out is not specified.
KEEP static u64 encode(double value) {
  u64 bits;
  memcpy(&bits, &value, sizeof bits);
  return (bits << 1) > 0xffe0000000000000 ? 1 : bits;
}

#define REAL_CASE(T, Result, finish, name, ...)                      \
  KEEP Result name##_##T(T a, T b) { return __VA_ARGS__; }           \
  __attribute__((constructor)) static void run_##name##_##T(void) {  \
    for (int i = 0; i < COUNT(reals); i++)                           \
      for (int j = 0; j < COUNT(reals); j++)                         \
        mix(finish(name##_##T(reals[i], reals[j])));                 \
    report(#name "_" #T);                                            \
  }
#define REAL(T, name, ...) REAL_CASE(T, T, encode, name, __VA_ARGS__)
#define WHOLE(T, name, ...) REAL_CASE(T, u64, , name, __VA_ARGS__)

#define COMPARE(T, name, test)                                       \
  WHOLE(T, name, test)                                               \
  WHOLE(T, not_##name, !(test))                                      \
  WHOLE(T, branch_##name, ({ if (test) mix(1); 0; }))                \
  WHOLE(T, pick_##name, test ? edges[34] : 5)                        \
  REAL(T, choose_##name, test ? a + 1 : b)

#define CONVERT(T, I, low, high)                                     \
  WHOLE(T, to_##I, a > (T)low && a < (T)high ? (I)a : 0)             \
  KEEP T I##_to_##T(I a) { return a; }                               \
  CASE(I, T##_from, encode(I##_to_##T(a)))

#define OPERATIONS(T, f)                                             \
  REAL(T, add, a + b) REAL(T, subtract, a - b) REAL(T, multiply, a * b) REAL(T, divide, a / b) \
  REAL(T, negate, -a) REAL(T, negated_product, -(a * b)) REAL(T, magnitude, fabs##f(a)) \
  REAL(T, root, __builtin_elementwise_sqrt(a))                       \
  REAL(T, sign, b == b ? copysign##f(a, b) : 0)                      \
  REAL(T, least, fmin##f(a, b) + (T)0) REAL(T, greatest, fmax##f(a, b) + (T)0) \
  REAL(T, floor, floor##f(a)) REAL(T, ceil, ceil##f(a)) REAL(T, trunc, trunc##f(a)) \
  REAL(T, round, round##f(a)) REAL(T, rint, rint##f(a)) REAL(T, nearbyint, nearbyint##f(a)) \
  REAL(T, fused, fma##f(a, b, a)) REAL(T, fused_subtract, fma##f(a, b, -a)) \
  REAL(T, fused_negated, fma##f(-a, b, b)) REAL(T, fused_both, fma##f(-a, b, -b)) \
  REAL(T, constants, (a * (T)0.25 + (T)0.1) * (b - (T)31) + (T)1e10) \
  REAL(T, zeros, a < 0 ? (T)0.0 : b > 1 ? (T)-0.0 : (T)1)            \
  WHOLE(T, classes, !!isnan(a) | !!isinf(a) << 1 | !!isnormal(b) << 2 | !!isfinite(b) << 3) \
  COMPARE(T, equal, a == b) COMPARE(T, below, a < b) COMPARE(T, at_most, a <= b) \
  COMPARE(T, above, a > b) COMPARE(T, at_least, a >= b) COMPARE(T, positive, a > 0) \
  COMPARE(T, unordered, isunordered(a, b)) COMPARE(T, apart, islessgreater(a, b)) \
  CONVERT(T, i8, -129, 128) CONVERT(T, u8, -1, 256) CONVERT(T, i16, -32769, 32768) \
  CONVERT(T, u16, -1, 65536) CONVERT(T, i32, -0x1p31, 0x1p31) CONVERT(T, u32, -1, 0x1p32) \
  CONVERT(T, i64, -0x1p63, 0x1p63) CONVERT(T, u64, -1, 0x1p64)

OPERATIONS(f32, f)
OPERATIONS(f64, )

REAL(f64, narrow, (f32)a)
REAL(f32, widen, (f64)a * 0.1 + b)
WHOLE(f32, bits, a == a ? (union { f32 real; u32 bits; }){a + 1}.bits : 0)
CASE(u32, from_bits, encode((union { u32 bits; f32 real; }){a + b}.real))
CASE(u64, from_bits, encode((union { u64 bits; f64 real; }){a + b}.real * 2))

// Where `long double` has 128 bits these are calls. The x87 unit is outside the rules.
#ifndef __x86_64__
REAL(wide, arithmetic, a * b - a / 3)
WHOLE(wide, below, a < b)
#endif

int main(void) {}
