// Halves, selects and atomic updates, which riscv64's optional extensions do in their own ways.
#include <stdio.h>
#include <string.h>

#define APART __attribute__((noinline))
#define COUNT(array) (int)(sizeof array / sizeof *array)
typedef _Float16 half;

static const unsigned short HALVES[] = {0, 0x8000, 1, 0x3c00, 0xc248, 0x3555, 0x5640, 0x7bff, 0xfc00, 0x7e00};
static const long NUMBERS[] = {0, 1, -1, 5, 127, -128, 0x1280, 0x8000, -0x80000000L, 0x123456789aL};

static unsigned long sum;
static void mix(unsigned long value) { sum = (sum ^ value) * 0x100000001b3 + (sum >> 29); }
static void report(const char *name) { printf("%s %lx\n", name, sum), sum = 0; }

APART static half from_bits(unsigned short bits) { half h; memcpy(&h, &bits, 2); return h; }
APART static void mix_half(half h) { unsigned short bits; memcpy(&bits, &h, 2); mix(h == h ? bits : 1); }
APART static void mix_double(double d) { unsigned long bits; memcpy(&bits, &d, 8); mix(d == d ? bits : 1); }

// The last arguments find no float register.
APART half many(half a, half b, half c, half d, half e, half f, half g, half h, half i, half j) {
  return a < b ? c + i : d > e ? f - j : g == h ? i : j;
}

APART void halves(half a, half b, volatile half *cell) {
  mix_half(a + b), mix_half(a - b), mix_half(a * b), mix_half(a / b), mix_half(-a), mix_half(a * 3.5f16);
  mix_half(__builtin_fabsf16(a)), mix_half(__builtin_sqrtf16(a)), mix_half(__builtin_copysignf16(a, b));
  mix_half(__builtin_fmaf16(a, b, 1)), mix_half(__builtin_fminf16(a, 2)), mix_half(__builtin_fmaxf16(-2, b));
  mix(a < b), mix(a <= b), mix(a == b), mix(a != b), mix(!(a > b)), mix(__builtin_isunordered(a, b));
  mix(__builtin_isinf(a)), mix(__builtin_isnormal(a));
  mix_double(a), mix_double((float)b * 3), mix_half((double)a / 7), mix_half((float)a / 3);
  if (a > -1000 && a < 1000) mix((int)a), mix((long)a), mix((unsigned)(a * a / 2000 < 9 ? a * a : 0));
  *cell = a < b ? a : b;
  mix_half(*cell);
}
APART void pass_many(half a, half b) { mix_half(many(a, b, b, a, b, a, a, b, 2, a)); }

APART void from_integers(long n) { mix_half(n), mix_half((unsigned long)n), mix_half((int)n), mix_half((unsigned)n); }

APART void selects(long c, long a, long b) {
  mix(c ? a : b), mix(c ? a : 0), mix(c ? 0 : a), mix(c == a ? b : 0), mix(c != a ? b : c);
  mix(c < a ? b : 7), mix((int)c > (int)a ? (int)b : (int)c), mix(c & 4 ? a + b : a);
}

#define UPDATES(T, ORDER, FAILURE) { \
  struct { T before, cell, after; } own = {1, a, 2}; \
  T expected = b; \
  mix(__atomic_compare_exchange_n(&own.cell, &expected, 9, 0, ORDER, FAILURE)), mix(expected); \
  mix(__atomic_fetch_add(&own.cell, b, ORDER)), mix(__atomic_fetch_max(&own.cell, b, ORDER)); \
  mix(__atomic_fetch_xor(&own.cell, a, ORDER)), mix(__atomic_fetch_min(&own.cell, a, ORDER)); \
  mix(__atomic_fetch_or(&own.cell, b, ORDER)), mix(__atomic_fetch_sub(&own.cell, a, ORDER)); \
  mix(__atomic_fetch_and(&own.cell, b, ORDER)), mix(__atomic_exchange_n(&own.cell, a, ORDER)); \
  mix(own.before), mix(own.cell), mix(own.after); \
}
APART void updates(long a, long b) {
  UPDATES(signed char, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)
  UPDATES(unsigned char, __ATOMIC_RELAXED, __ATOMIC_RELAXED)
  UPDATES(short, __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE)
  UPDATES(unsigned short, __ATOMIC_RELEASE, __ATOMIC_RELAXED)
  UPDATES(int, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)
  UPDATES(unsigned, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)
  UPDATES(long, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)
}

int main(void) {
  half cell;
  for (int i = 0; i < COUNT(HALVES); i++) {
    for (int j = 0; j < COUNT(HALVES); j++) halves(from_bits(HALVES[i]), from_bits(HALVES[j]), &cell);
    pass_many(from_bits(HALVES[i]), from_bits(HALVES[9 - i])), report("halves");
  }
  for (int i = 0; i < COUNT(NUMBERS); i++) {
    from_integers(NUMBERS[i]), report("from_integers");
    for (int j = 0; j < COUNT(NUMBERS); j++) selects(NUMBERS[i], NUMBERS[j], NUMBERS[9 - j]);
    report("selects");
    for (int j = 0; j < COUNT(NUMBERS); j++) updates(NUMBERS[i], NUMBERS[j]);
    report("updates");
  }
}
