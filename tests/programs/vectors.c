// Loops that clang vectorises. With an argument, it prints each one's time for so many rounds.
#include "check.h"
#include <stdlib.h>
#include <time.h>

// It is odd, so that each loop has a tail.
#define LENGTH 1003
#define EACH for (int i = 0; i < n; i++)

static u8 bytes[3][LENGTH];
static i16 shorts[2][LENGTH];
static i32 words[3][2 * LENGTH];
static float singles[2][LENGTH];
static double doubles[2][LENGTH];

KEEP void scale_and_add(int n, float *restrict y, const float *x, float a) { EACH y[i] = a * x[i] - y[i]; }

KEEP i32 sum(int n, const i32 *x) {
  u32 all = 0;
  EACH all += x[i];
  return all;
}

KEEP i32 dot(int n, const i16 *x, const i16 *y) {
  u32 all = 0;
  EACH all += x[i] * y[i];
  return all;
}

KEEP i32 greatest(int n, const i32 *x) {
  i32 best = INT32_MIN;
  EACH best = x[i] > best ? x[i] : best;
  return best;
}

KEEP void blend(int n, u8 *restrict to, const u8 *x, const u8 *y, u8 share) {
  EACH to[i] = (x[i] * share + y[i] * (255 - share)) >> 8;
}

KEEP void lower_case(int n, u8 *restrict to, const u8 *x) { EACH to[i] = x[i] >= 'A' && x[i] <= 'Z' ? x[i] + 32 : x[i]; }

KEEP void scramble(int n, i32 *restrict to, const i32 *from) {
  EACH {
    u32 x = from[i] + (u32)i;
    x ^= x << 13, x ^= x >> 17;
    to[i] = x * 0x2545f491;
  }
}

KEEP void quantise(int n, i16 *restrict to, const float *x) {
  EACH {
    float scaled = x[i] * 300;
    scaled = scaled > 32767 ? 32767 : scaled;
    to[i] = scaled < -32768 ? -32768 : scaled;
  }
}

KEEP void distance(int n, double *restrict to, const double *x, const i32 *y) { EACH to[i] = __builtin_fabs(x[i] - y[i]); }

KEEP void pair_differences(int n, i32 *restrict to, const i32 *x) { EACH to[i] = (u32)x[2 * i] - x[2 * i + 1]; }

static const char *const names[] = {"scale_and_add", "sum",      "dot",      "greatest", "blend",
                                    "lower_case",    "scramble", "quantise", "distance", "pair_differences"};

KEEP static void run(int kernel, int n) {
  switch (kernel) {
  case 0: scale_and_add(n, singles[1], singles[0], 0.5f); break;
  case 1: mix(sum(n, words[0])); break;
  case 2: mix(dot(n, shorts[0], shorts[1])); break;
  case 3: mix(greatest(n, words[0])); break;
  case 4: blend(n, bytes[2], bytes[0], bytes[1], 77); break;
  case 5: lower_case(n, bytes[2], bytes[0]); break;
  case 6: scramble(n, words[2], words[0]); break;
  case 7: quantise(n, shorts[1], singles[0]); break;
  case 8: distance(n, doubles[1], doubles[0], words[0]); break;
  default: pair_differences(n, words[2], words[0]);
  }
}

KEEP static void mix_bytes(const void *start, size_t size) {
  for (size_t i = 0; i < size; i++) mix(((const u8 *)start)[i]);
}

int main(int count, char **arguments) {
  int rounds = count > 1 ? atoi(arguments[1]) : 0;
  for (int i = 0; i < LENGTH; i++) {
    mix(i);
    bytes[0][i] = digest, bytes[1][i] = digest >> 8;
    shorts[0][i] = digest >> 16, shorts[1][i] = digest >> 32;
    words[0][i] = digest >> 5, words[0][LENGTH + i] = digest >> 31;
    singles[0][i] = shorts[0][i] / 128.0f, doubles[0][i] = words[0][LENGTH + i] / 8.0;
  }
  for (int kernel = 0; kernel < COUNT(names); kernel++) {
    for (int n = 0; n <= LENGTH; n += 59) run(kernel, n);
    mix_bytes(bytes[2], sizeof bytes[2]), mix_bytes(shorts[1], sizeof shorts[1]);
    mix_bytes(words[2], sizeof words[2]), mix_bytes(singles[1], sizeof singles[1]);
    mix_bytes(doubles[1], sizeof doubles[1]);
    report(names[kernel]);
#ifndef __wasm__
    clock_t start = rounds ? clock() : 0;
    for (int round = 0; round < rounds; round++) run(kernel, LENGTH);
    if (rounds) printf("  %ld us\n", (long)(clock() - start));
#endif
  }
}
