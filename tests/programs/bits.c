// Counting, reversing, rotating, masking and bit fields.
#include "check.h"

#define PLACE(T) (b & (BITS(T) - 1))

#define TRICKS(T)                                                             \
  CASE(T, population, __builtin_popcountg(a))                                 \
  CASE(T, parity, __builtin_popcountg(a) & 1)                                 \
  CASE(T, leading, __builtin_clzg(a, BITS(T)))                                \
  CASE(T, trailing, __builtin_ctzg(a, BITS(T)))                               \
  CASE(T, leading_nonzero, __builtin_clzg((T)(a | 1)))                        \
  CASE(T, trailing_nonzero, a ? __builtin_ctzg(a) : b)                        \
  CASE(T, reverse, (T)__builtin_elementwise_bitreverse(a))                    \
  CASE(T, rotate_left, (T)(a << PLACE(T) | a >> (-b & (BITS(T) - 1))))        \
  CASE(T, rotate_right, (T)(a >> PLACE(T) | a << (-b & (BITS(T) - 1))))       \
  CASE(T, rotate_constant, (T)(a << 3 | a >> (BITS(T) - 3)))                  \
  CASE(T, funnel, (T)(a << 5 | b >> (BITS(T) - 5)))                           \
  CASE(T, and_not, (T)(a & ~b))                                               \
  CASE(T, or_not, (T)(a | ~b))                                                \
  CASE(T, xor_not, (T)~(a ^ b))                                               \
  CASE(T, lowest, (T)(a & -a))                                                \
  CASE(T, without_lowest, (T)(a & (a - 1)))                                   \
  CASE(T, through_lowest, (T)(a ^ (a - 1)))                                   \
  CASE(T, set, (T)(a | (T)1 << PLACE(T)))                                     \
  CASE(T, clear, (T)(a & ~((T)1 << PLACE(T))))                                \
  CASE(T, flip, (T)(a ^ (T)1 << PLACE(T)))                                    \
  CASE(T, test, a >> PLACE(T) & 1)                                            \
  CASE(T, low_bits, a & (((T)1 << PLACE(T)) - 1))                             \
  CASE(T, extract, a >> 3 & 0x1f)                                             \
  CASE(T, insert, (T)((a & ~(T)0x78) | (b << 3 & 0x78)))                      \
  CASE(T, branch_on_bit, ({ if (a & 4) mix(1); if (b >> (BITS(T) - 1)) mix(2); if (a & b) mix(3); 0; }))

UNSIGNED_TYPES(TRICKS)

CASE(u16, swap, __builtin_bswap16(a))
CASE(u32, swap, __builtin_bswap32(a))
CASE(u64, swap, __builtin_bswap64(a))
CASE(u64, swap48, __builtin_bswap64(a) >> 16)
CASE(i32, sign_bits, __builtin_clrsb(a))
CASE(i64, sign_bits, __builtin_clrsbll(a))
CASE(i64, signed_field, (i64)((u64)a << 13) >> 40)
CASE(i32, signed_field, (i32)((u32)a << 7) >> 20)
CASE(u64, index, (a << 1) + ((b << 2) + ((u64)(u32)a << 3)) + (u32)b)

struct fields {
  i32 small : 3;
  u32 medium : 13;
  i64 wide : 41;
  u32 flag : 1;
} fields;

KEEP void set_fields(u64 a, u64 b) {
  fields.small = a;
  fields.medium += b;
  fields.wide = a ^ b;
  fields.flag ^= 1;
}
CASE(u64, fields, (set_fields(a, b), fields.small + fields.medium + fields.wide + fields.flag))

int main(void) {}
