// Calling conventions and the stack: variadic functions, aggregates, alloca and large frames.
#include <stdarg.h>

#include "check.h"

KEEP u64 from_list(const char *kinds, va_list list) {
  u64 sum = 0;
  for (; *kinds; kinds++)
    sum = sum * 31 + (*kinds == 'i'   ? va_arg(list, int)
                      : *kinds == 'l' ? va_arg(list, i64)
                      : *kinds == 'd' ? (i64)va_arg(list, double)
                                      : *va_arg(list, i64 *));
  return sum;
}

#define READ_TWICE(last)                                        \
  va_list list, copy;                                           \
  va_start(list, last);                                         \
  va_copy(copy, list);                                          \
  u64 sum = from_list(last, list) + 3 * from_list(last, copy);  \
  va_end(copy);                                                 \
  va_end(list)

KEEP u64 variadic(const char *kinds, ...) {
  READ_TWICE(kinds);
  return sum;
}

// The named arguments fill the registers, so that the others start on the stack.
KEEP u64 crowded(int a, int b, int c, int d, int e, int f, int g, int h, double x, const char *kinds, ...) {
  READ_TWICE(kinds);
  return sum + a + b + c + d + e + f + g + h + (i64)x;
}

#define ARGUMENTS "ildpdddddddddlli", a, (i64)b, 1.5 * a, edges + 3, 1., 2., 3., 4., 5., 6., 7., 8., 1. * b, 9ll, -10ll, b
CASE(i32, variadic, variadic(ARGUMENTS) + variadic(""))
CASE(i32, crowded, crowded(1, 2, 3, 4, 5, 6, 7, 8, 9.5, ARGUMENTS))

KEEP u64 many(i8 a, u8 b, i16 c, u16 d, i32 e, u32 f, i64 g, float h, double i, i8 j, u16 k, i32 l, _Bool m, i128 n) {
  return (u64)a + b + c + d + e + f + g + (i64)(h + i) + j + k + l + m + (n >> 60);
}
CASE(u64, many, many(a, a, a, a, a, a, a, (u8)b, (i16)b, b, b, b, b, (i128)a << 30))

#define AGGREGATE(name, A, B)                                                      \
  struct name { A first; B second; };                                              \
  KEEP struct name swap_##name(struct name s) { return (struct name){s.second, s.first}; } \
  CASE(u8, name, ({ struct name s = swap_##name((struct name){a, b}); (i64)s.first * 999 + (i64)s.second; }))
AGGREGATE(bytes, u8, i16)
AGGREGATE(words, u64, u64)
AGGREGATE(mixed, float, i32)
AGGREGATE(doubles, double, double)
AGGREGATE(large, i128, u64)

KEEP u64 fill(u8 *bytes, u64 count, u64 seed) {
  u64 sum = 0;
  for (u64 i = 0; i < count; i += 1 + count / 16)
    sum += bytes[i] = seed + i;
  return sum;
}

CASE(u8, alloca, fill(__builtin_alloca(a + 1), a, b))
CASE(u8, arrays, ({
  u64 sum = 0;
  for (int n = 1; n < (a & 7); n++) {
    u8 varying[n * 9 + b];
    sum += fill(varying, sizeof varying, sum) + varying[0];
  }
  sum;
}))
CASE(u8, aligned, ({ _Alignas(128) u8 block[40]; fill(block, 40, a) + (uintptr_t)block % 128; }))
CASE(u8, large_frame, ({
  u8 near[8], far[70000];
  volatile u32 last = b;
  fill(near, 8, b) + fill(far, sizeof far, a) + fill(far + 69990, 8, b) + far[69991] + last;
}))
#ifndef __wasm__
CASE(u8, frame_address, (__builtin_frame_address(0) != 0) + (__builtin_return_address(0) != 0))
#endif

int main(void) {}
