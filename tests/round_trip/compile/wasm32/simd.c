// Loops that clang vectorises, the intrinsics of SIMD128, and vectors that cross calls between our code and LLVM's.
#include <math.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <wasm_simd128.h>

#define APART __attribute__((noinline))
#define LOOP(NAME, TO, FROM, VALUE) \
  APART void NAME(TO *restrict out, const FROM *a, const FROM *b, int n) { \
    for (int i = 0; i < n; i++) { FROM x = a[i], y = b[i]; out[i] = VALUE; } \
  }
enum { COUNT = 203 };

LOOP(blend_bytes, uint8_t, uint8_t, (x * 77 + y * 179 + 128) >> 8)
LOOP(mix_bytes, int8_t, int8_t, x > y ? x * y : (x >> 2) - y)
LOOP(saturate, uint8_t, uint8_t, x > y ? x - y : 0)
LOOP(widen, int32_t, int16_t, x * y + 12345)
LOOP(narrow, int16_t, int32_t, x > 32767 ? 32767 : x < -32768 ? -32768 : x ^ y)
LOOP(hash_words, uint32_t, uint32_t, (x ^ x >> 15) * 0x2c1b3c6d + (y << n % 7) + (x < y))
LOOP(hash_longs, uint64_t, uint64_t, x < y ? x * 0x9e3779b97f4a7c15 : (uint64_t)((int64_t)y >> 7))
LOOP(to_floats, float, int32_t, sqrtf(fabsf((float)x)) - floorf((float)y / 3))
LOOP(to_doubles, double, int32_t, x < y ? x / 7.0 : -(double)y)
LOOP(reverse, uint16_t, uint16_t, b[n - 1 - i] + x)

APART int dot(const int16_t *a, const int16_t *b, int n) {
  unsigned sum = 0;
  for (int i = 0; i < n; i++) sum += a[i] * b[i];
  return sum;
}

APART void intrinsics(v128_t *out, const v128_t *a, const v128_t *b, int n) {
  for (int i = 0; i < n / 16; i++) {
    v128_t x = a[i], y = b[i], small = wasm_i16x8_shr(x, 7);
    *out++ = wasm_u8x16_avgr(x, y) ^ wasm_i8x16_narrow_i16x8(small, y) ^ wasm_u16x8_narrow_i32x4(y, small);
    *out++ = wasm_i32x4_dot_i16x8(x, y) + wasm_i16x8_q15mulr_sat(x, y) + wasm_u32x4_extadd_pairwise_u16x8(x);
    *out++ = wasm_v128_bitselect(wasm_i8x16_swizzle(x, wasm_u8x16_shr(y, 3)), wasm_i16x8_extmul_high_i8x16(x, y), y);
    *out++ = wasm_i32x4_shuffle(x, y, 5, 0, 3, 6) ^ wasm_f32x4_pmin(wasm_f32x4_convert_i32x4(x), wasm_f32x4_splat(9));
    *out++ = wasm_i32x4_make(wasm_i8x16_bitmask(x), wasm_v128_any_true(x & ~y), wasm_i8x16_all_true(y), i);
  }
}

typedef float floats __attribute__((vector_size(16)));
typedef short shorts __attribute__((vector_size(16)));
typedef int long_vector __attribute__((vector_size(32)));

// Assembly sends the second of each pair to LLVM.
#define CALLED(PREFIX, FIRST) \
  APART floats PREFIX##_floats(int k, floats a, shorts b) { FIRST; return a * (float)(k + b[5]); } \
  APART long_vector PREFIX##_long(long_vector a, int k, long_vector b) { FIRST; return a * k - b; } \
  APART shorts PREFIX##_variadic(int k, ...) { \
    FIRST; va_list list; va_start(list, k); \
    int first = va_arg(list, int); \
    long_vector wide = va_arg(list, long_vector); \
    return va_arg(list, shorts) + (short)(first + k + wide[0] * wide[7]); \
  }
CALLED(our, )
CALLED(their, __asm__ volatile("nop"))

#define CALLER(NAME, FIRST, PREFIX) \
  APART void NAME(int k) { \
    FIRST; \
    shorts s = PREFIX##_variadic(k, 7, (long_vector){k, 0, 0, 0, 0, 0, 0, 9}, (shorts){1, 2, 3, 4, 5, k, 7, 8}); \
    floats f = PREFIX##_floats(k, (floats){1, -2, k, 0.5f}, s); \
    long_vector l = PREFIX##_long((long_vector){1, 2, 3, k, 5, 6, 7, 8}, k, (long_vector){k, 0, 9, 0, 4, 0, 0, 3}); \
    printf("%d %d %g %g %d %d\n", s[0], s[5], f[1], f[2], l[3], l[7]); \
  }
CALLER(call_theirs, , their)
CALLER(call_ours, __asm__ volatile("nop"), our)

static uint64_t first[COUNT], second[COUNT], result[COUNT];

APART static void report(const char *name) {
  uint32_t sum = 0;
  for (unsigned i = 0; i < sizeof result; i++) sum = sum * 31 + ((unsigned char *)result)[i];
  printf("%s %x\n", name, sum);
}

int main(void) {
  uint64_t state = 1;
  for (int i = 0; i < COUNT; i++) {
    first[i] = state = state * 6364136223846793005 + 1442695040888963407;
    second[i] = i % 5 ? state * state >> i % 50 : state;
  }
#define RUN(NAME) NAME((void *)result, (void *)first, (void *)second, COUNT), report(#NAME)
  RUN(blend_bytes), RUN(mix_bytes), RUN(saturate), RUN(widen), RUN(narrow);
  RUN(hash_words), RUN(hash_longs), RUN(to_floats), RUN(to_doubles), RUN(reverse), RUN(intrinsics);
  printf("dot %d\n", dot((void *)first, (void *)second, COUNT));
  call_theirs(3), call_ours(4);
}
