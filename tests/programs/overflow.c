// Overflow checks, saturation, carries and 128-bit integers.
#include "check.h"

#ifdef __wasm__
// Debian's 128-bit division is built with a stack protector, which WASI's C library lacks.
__attribute__((weak)) uintptr_t __stack_chk_guard;
__attribute__((weak)) void __stack_chk_fail(void) { __builtin_trap(); }
#endif

#define CHECKED(T, op)                                                                      \
  CASE(T, op##_flag, ({ T r; int over = __builtin_##op##_overflow(a, b, &r); mix(r); over; })) \
  CASE(T, op##_branch, ({ T r; if (__builtin_##op##_overflow(a, b, &r)) mix(1); r; }))      \
  CASE(T, op##_constant, ({ T r; __builtin_##op##_overflow(a, (T)100, &r) ? b : r; }))
#define OVERFLOWS(T)                                         \
  CHECKED(T, add) CHECKED(T, sub) CHECKED(T, mul)            \
  CASE(T, add_saturating, __builtin_elementwise_add_sat(a, b)) \
  CASE(T, sub_saturating, __builtin_elementwise_sub_sat(a, b))

SIGNED_TYPES(OVERFLOWS)
UNSIGNED_TYPES(OVERFLOWS)

#define CHAIN(builtin)                                       \
  ({                                                         \
    unsigned long long carry;                                \
    mix(builtin(a, b, 0, &carry));                           \
    builtin(b, ~a, carry, &carry) + carry;                   \
  })
CASE(u64, carry_chain, CHAIN(__builtin_addcll))
CASE(u64, borrow_chain, CHAIN(__builtin_subcll))
CASE(u64, high_product, (u128)a * b >> 64)
CASE(i64, high_product, (i128)a * b >> 64)
CASE(i64, mixed_product, (u128)(i128)a * (u64)b >> 64)

#define WIDE(T, name, expression)                            \
  KEEP T name##_##T(T a, T b) { return expression; }         \
  CASE(u64, name##_##T, ({                                   \
    u128 result = name##_##T((u128)a << 64 | b, (u128)(i64)b * 3 + (a & 0x7f)); \
    mix(result >> 64);                                       \
    (u64)result;                                             \
  }))
// A 32-bit machine's library cannot divide numbers of 128 bits.
#ifdef __SIZEOF_INT128__
#define DIVIDE(a, b) a / b + a % b
#else
#define DIVIDE(a, b) (u64)a / (u64)(b | 1)
#endif
#define WIDE_OPERATIONS(T)                                   \
  WIDE(T, add, (u128)a + b)                                  \
  WIDE(T, subtract, (u128)a - b)                             \
  WIDE(T, multiply, (u128)a * b)                             \
  WIDE(T, divide, b > 0 ? DIVIDE(a, b) : 0)                  \
  WIDE(T, left, (u128)a << (b & 127))                        \
  WIDE(T, right, a >> (b & 127))                             \
  WIDE(T, fixed_shifts, (a >> 70) ^ (b >> 3) ^ ((u128)a << 9)) \
  WIDE(T, compare, (a < b) + 2 * (a == b) + 4 * (a >= 0x100)) \
  WIDE(T, greatest, a > b ? a : b)                           \
  WIDE(T, count, __builtin_popcountg((u128)a) + 256 * __builtin_clzg((u128)b, 128))

WIDE_OPERATIONS(i128)
WIDE_OPERATIONS(u128)

int main(void) {}
