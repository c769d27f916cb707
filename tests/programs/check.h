// What the small programs share. Each operation under test is a function of its own, so that it
// reaches the selector unfolded, and prints one digest of its results over awkward inputs.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

typedef int8_t i8;
typedef int16_t i16;
typedef int32_t i32;
typedef int64_t i64;
typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
#ifdef __SIZEOF_INT128__
typedef __int128 i128;
typedef unsigned __int128 u128;
#else
typedef _BitInt(128) i128;
typedef unsigned _BitInt(128) u128;
#endif

#define KEEP __attribute__((noinline))
#define COUNT(array) (int)(sizeof(array) / sizeof *(array))
#define BITS(type) (int)(8 * sizeof(type))

// Not const, so that the optimizer cannot know them.
u64 edges[] = {
    0, 1, 2, 3, 7, 31, 32, 63, 64, 127, 128, 255, 256, 2047, 2048, 4095, 4096, 0x7fff, 0x8000,
    0xffff, 0x7fffffff, 0x80000000, 0xffffffff, 0x100000000, 0x7fffffffffffffff,
    0x8000000000000000, -1, -2, -128, -129, -2048, -2049, -0x8000, -0x80000000ll,
    0x0123456789abcdef, 0xfedcba9876543210, 0xdeadbeef00c0ffee,
};

static u64 digest;

KEEP static void mix(u64 value) {
  digest = (digest ^ value) * 0x9e3779b97f4a7c15 + 1;
  digest ^= digest >> 29;
}

KEEP static void report(const char *name) {
  printf("%s %016llx\n", name, (unsigned long long)digest);
  fflush(stdout);
  digest = 0;
}

// Calls `probe` on every pair of edge values.
KEEP static void sweep(const char *name, u64 (*probe)(u64, u64)) {
  for (int i = 0; i < COUNT(edges); i++)
    for (int j = 0; j < COUNT(edges); j++)
      mix(probe(edges[i], edges[j]));
  report(name);
}

// On ARM, a function with a 64-bit result never reaches the selector.
#ifdef __arm__
typedef u32 answer;
#else
typedef u64 answer;
#endif

// Defines a function of `a` and `b`, both of `type`, and has it swept before `main`.
#define CASE(type, name, ...)                                                      \
  KEEP answer name##_##type(type a, type b) { return __VA_ARGS__; }                \
  static u64 probe_##name##_##type(u64 a, u64 b) { return name##_##type(a, b); }   \
  __attribute__((constructor)) static void run_##name##_##type(void) {             \
    sweep(#name "_" #type, probe_##name##_##type);                                 \
  }

#define SIGNED_TYPES(apply) apply(i8) apply(i16) apply(i32) apply(i64)
#define UNSIGNED_TYPES(apply) apply(u8) apply(u16) apply(u32) apply(u64)
