// For the 32-bit machines. Most functions here reach the selector only because the IR is prepared.
// ARM's take and give nothing of 64 bits but doubles.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEEP __attribute__((noinline))
#define COUNT(array) (int)(sizeof(array) / sizeof *(array))

int numbers[] = {0, 1, -1, 7, 255, -256, 4096, 0x7fffffff, -0x7fffffff};
double reals[] = {0.0, -0.0, 1.0, -2.5, 0.1, 1e9, __builtin_inf(), __builtin_nan("")};
unsigned digest;

KEEP static void mix(unsigned value) { digest = (digest ^ value) * 0x9e3779b1 + (digest >> 7); }

// The double goes in integer registers on MIPS.
KEEP void mix_real(int tag, double value) {
  mix(tag);
  if (value == value)
    for (int i = 0; i < 8; i++)
      mix(((volatile unsigned char *)&value)[i]);
}

KEEP int extremes(int a, int b) {
  unsigned c = a, d = b;
  return (a < b ? a : b) ^ (a > 9 ? a : 9) * 3u ^ (c < d ? c : d) * 5 ^ (c > d ? c : d) * 7 ^ abs(b);
}

struct record { int words[5]; };
KEEP void copy(struct record *to, const struct record *from) { *to = *from; }
KEEP void clear(struct record *record) { memset(record, 0, 3 * sizeof(int)); }
KEEP void shuffle(char *bytes, int count) {
  memmove(bytes + 1, bytes, count);
  memset(bytes, count, count / 2);
}

KEEP int *find(int wanted) {
  for (int i = 0; i < COUNT(numbers); i++)
    if (numbers[i] == wanted)
      return &numbers[i];
  return NULL;
}

struct __attribute__((packed)) packed { char tag; int word; short half; float real; };
KEEP int repack(struct packed *p, int value) {
  int old = p->word + p->half;
  p->word = value, p->half = value >> 3, p->real += 1;
  return old;
}

#define KEPT(T, name, R, expression) KEEP R name##_##T(T a, T b) { return expression; }
#define FLOATS(T)                                                                          \
  KEPT(T, arithmetic, T, -(a / b) - (T)0.3 + (T)1.5)                                       \
  KEPT(T, product, T, a * b)                                                               \
  KEPT(T, ordered, int, (a < b) + 2 * (a <= b) + 4 * (a > b) + 8 * (a >= 0) + 16 * (a == b)) \
  KEPT(T, opposite, int, !(a < b) + 2 * !(a <= b) + 4 * !(a > b) + 8 * !(a >= b) + 16 * (a != b)) \
  KEPT(T, apart, int, __builtin_islessgreater(a, b) + 2 * __builtin_isunordered(a, b))     \
  KEPT(T, together, int, !__builtin_islessgreater(a, b))                                   \
  KEPT(T, choose, float, a > b ? 2.0f : (float)b)                                          \
  KEPT(T, convert, T, a >= 0 && a < 2e9 ? (T)(int)a + (T)((unsigned)a + digest) : b)       \
  KEEP static void try_##T(T a, T b) {                                                     \
    mix_real(1, arithmetic_##T(a, b)), mix_real(2, product_##T(a, b));                     \
    mix_real(3, choose_##T(a, b)), mix_real(4, convert_##T(a, b));                         \
    mix(ordered_##T(a, b)), mix(opposite_##T(a, b)), mix(apart_##T(a, b)), mix(together_##T(a, b)); \
  }
FLOATS(float)
FLOATS(double)

// A loop of one block that carries 64 bits.
#ifdef __arm__
typedef int wide;
#else
typedef long long wide;
#endif
KEEP wide descend(wide from, wide to) {
  for (; from > to; from -= 0x1234567)
    mix(from >> 9);
  return from < -to ? from : to;
}

int main(void) {
  struct record records[2] = {{{1, 2, 3, 4, 5}}};
  struct packed packed = {0};
  for (int i = 0; i < COUNT(numbers); i++)
    for (int j = 0; j < COUNT(numbers); j++) {
      mix(extremes(numbers[i], numbers[j]));
      mix(repack(&packed, numbers[j]));
      mix(find(numbers[i] ^ j) != NULL);
      mix(descend(numbers[i] / 4, numbers[j] / 4));
    }
  for (int i = 0; i < COUNT(reals); i++)
    for (int j = 0; j < COUNT(reals); j++)
      try_float(reals[i], reals[j]), try_double(reals[i], reals[j]);
  copy(&records[1], &records[0]), clear(&records[1]), shuffle((char *)records, 9);
  for (int i = 0; i < 10; i++)
    mix(records[i / 5].words[i % 5]);
  printf("%08x %g\n", digest, packed.real);
}
