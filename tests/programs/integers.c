// Arithmetic, comparisons and conversions at every width, on registers and on constants.
#include "check.h"

#define DIVISIBLE (b != 0 && b != (typeof(b))-1)

#define ARITHMETIC(T)                                      \
  CASE(T, add, (T)((u64)a + b))                            \
  CASE(T, subtract, (T)((u64)a - b))                       \
  CASE(T, multiply, (T)((u64)a * b))                       \
  CASE(T, multiply_add, (T)((u64)a * b + a))               \
  CASE(T, multiply_subtract, (T)(b - (u64)a * b))          \
  CASE(T, negate, (T)-(u64)a)                              \
  CASE(T, divide, DIVISIBLE ? (T)(a / b) : 0)              \
  CASE(T, remainder, DIVISIBLE ? (T)(a % b) : 0)           \
  CASE(T, by_constants, (u64)(a / 7) + a % 10 + b / 16 + b % 4) \
  CASE(T, scale, (T)((u64)a * 9 + (u64)b * 24))            \
  CASE(T, left, (T)((u64)a << (b & (BITS(T) - 1))))        \
  CASE(T, right, (T)(a >> (b & (BITS(T) - 1))))            \
  CASE(T, shifted_operand, (T)((a >> 3) ^ ((u64)b << 5)))  \
  CASE(T, widened_operand, edges[34] + ((u64)a << 2) - b)  \
  CASE(T, widened_product, (u64)a * b)                     \
  CASE(T, least, a < b ? a : b)                            \
  CASE(T, greatest, a > b ? a : b)                         \
  CASE(T, distance, (T)(a > b ? (u64)a - b : (u64)b - a))  \
  CASE(T, order, (a > b) - (a < b))                        \
  CASE(T, both, a > 3 && b < 100 ? a : ~b)                 \
  COMPARE(T, equal, ==) COMPARE(T, unequal, !=) COMPARE(T, below, <) \
  COMPARE(T, at_most, <=) COMPARE(T, above, >) COMPARE(T, at_least, >=)

// As a value, as a choice and as a branch.
#define COMPARE(T, name, op)                                                           \
  CASE(T, name, (a op b) | (a op 0) << 1 | (a op (T)-1) << 2 | (b op (T)2048) << 3)    \
  CASE(T, choose_##name, a op b ? edges[35] ^ a : (u64)b + 1)                          \
  CASE(T, branch_##name, ({ if (a op b) mix(1); if (a op 0) mix(2); if (b op 127) mix(3); 0; }))

SIGNED_TYPES(ARITHMETIC)
UNSIGNED_TYPES(ARITHMETIC)

// Constants at the limits of the immediate fields.
#define IMMEDIATE(T, name, c) \
  CASE(T, name, ({ mix(c); mix(a + (T)c); mix(a & (T)c); mix(b | (T)c); mix(b ^ (T)c); a < (T)c; }))
#define IMMEDIATES(T)                                                                   \
  IMMEDIATE(T, c7f, 0x7f) IMMEDIATE(T, c80, 0x80) IMMEDIATE(T, c7ff, 0x7ff)             \
  IMMEDIATE(T, c800, 0x800) IMMEDIATE(T, cfff, 0xfff) IMMEDIATE(T, c1001, 0x1001)       \
  IMMEDIATE(T, minus800, -0x800) IMMEDIATE(T, minus801, -0x801)                         \
  IMMEDIATE(T, cfff000, 0xfff000) IMMEDIATE(T, c7ffff800, 0x7ffff800)                   \
  IMMEDIATE(T, c80000000, 0x80000000) IMMEDIATE(T, cffffffff, 0xffffffff)               \
  IMMEDIATE(T, stripes, 0x00ff00ff00ff00ff) IMMEDIATE(T, top, 0x8000000000000000)       \
  IMMEDIATE(T, hole, ~(1ull << 40)) IMMEDIATE(T, halves, 0xffff1234ffff5678)            \
  IMMEDIATE(T, dense, 0x123456789abcdef1) IMMEDIATE(T, run, 0x00007ffffff00000)

IMMEDIATES(u32)
IMMEDIATES(u64)

int main(void) {}
