// Hashes, bit counts, division and 64-bit arithmetic, on values that diverge and values that do not.
#include "kernel.h"

INLINE ulong scramble(ulong h) {
  h = (h ^ h >> 31) * 0x7fb5d329728ea185;
  return (h << 27 | h >> 37) + 0x1234567887654321 - (ulong)((long)h >> 5);
}

kernel void hash(global ulong *out, ulong seed) { out[global_x()] = scramble(scramble(seed) + global_x()); }

INLINE uint census(uint x, ulong wide) {
  return __builtin_popcount(x) + __builtin_clz(x) * __builtin_ctz(~x) + __builtin_bitreverse32(x) +
         (__builtin_bswap32(x) ^ __builtin_rotateleft32(x, wide)) + __builtin_popcountl(wide) +
         (__builtin_clzl(wide) | __builtin_ctzl(wide) << 8) + (x >> 5 & 0x3ff) + ((int)(x << 7) >> 20) +
         (uint)(__builtin_bitreverse64(wide) >> 9);
}

kernel void count_bits(global uint *x, global const ulong *wide, uint a, ulong b) {
  uint i = global_x();
  x[i] = census(x[i], wide[i]) - census(a, b);
}

kernel void divide(global int *x, global uint *y, int a, uint b) {
  uint i = global_x();
  x[i] = x[i] / a + x[i + 1] % 7 + a / (int)b;
  y[i] = y[i] % b + y[i + 1] / 10 + b / 1000;
}

kernel void divide_wide(global long *x, long a, ulong b) {
  uint i = global_x();
  x[i] = x[i] / a + (ulong)x[i + 1] % 1000003 + b / (ulong)a;
}

kernel void greatest_divisor(global uint *out, global const uint2 *pairs) {
  uint a = pairs[global_x()].x, b = pairs[global_x()].y;
  while (b) {
    uint rest = a % b;
    a = b;
    b = rest;
  }
  out[global_x()] = a;
}

kernel void crc(global uint *out, global const uchar *data, constant uint *table, uint length) {
  uint sum = ~0u;
  for (uint k = 0; k < length; k++) sum = table[(sum ^ data[global_x() * length + k]) & 255] ^ sum >> 8;
  out[global_x()] = ~sum;
}

kernel void overflow(global uint *x, global long *y, uint a, int b, long c) {
  uint i = global_x(), sum;
  int product;
  bool lost = __builtin_add_overflow(x[i], a, &sum) | __builtin_mul_overflow((int)y[i], b, &product);
  x[i] = lost ? __builtin_elementwise_sub_sat(sum, a) : __builtin_elementwise_add_sat((int)sum, b);
  y[i] = MIN(y[i] * product, c) + __builtin_abs(b) + __builtin_abs((int)sum) + (c < 0 ? ~c & y[0] : c | 5);
}
