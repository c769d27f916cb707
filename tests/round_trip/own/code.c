// What allocation and layout must keep right.
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>

#define APART __attribute__((noinline))
#define FOUR(x) x x x x
#define MANY(f) f(0) f(1) f(2) f(3) f(4) f(5) f(6) f(7) f(8) f(9) f(10) f(11) f(12) f(13) f(14) f(15) f(16) f(17) \
  f(18) f(19) f(20) f(21) f(22) f(23) f(24) f(25) f(26) f(27) f(28) f(29) f(30) f(31) f(32) f(33) f(34) f(35)

volatile uint64_t source = 0xfedcba9876543210;
volatile uint64_t sink;
APART static void disturb(void) { sink = source; }

// More sums of 32 bits than there are registers, each from a register with junk above it.
APART uint64_t extensions(int rounds) {
#define MAKE(n) uint64_t v##n = (uint32_t)source + n##u, w##n = source;
#define TURN(n) v##n = rounds & 1 << n % 5 ? (uint32_t)w##n : (uint32_t)(v##n + w##n);
#define FOLD(n) sum = sum * 31 + v##n + (w##n >> 60);
  uint64_t sum = 0;
  MANY(MAKE)
  while (rounds--) {
    disturb();
    MANY(TURN)
  }
  MANY(FOLD)
  return sum;
}

// Reloads and zeros are needed between comparisons and their users, and between the halves of sums.
APART uint64_t flags(uint64_t limit) {
#define LOAD(n) uint64_t v##n = source * (2 * n + 1);
#define PICK(n) wide += (unsigned __int128)v##n << 40; sum += v##n < limit ? 0 : v##n; limit ^= sum;
  uint64_t sum = 0;
  unsigned __int128 wide = 0;
  MANY(LOAD)
  disturb();
  MANY(PICK)
  return sum ^ wide ^ wide >> 64;
}

// Nothing that is spilled may come between a reserving load and its store.
APART uint64_t reservations(_Atomic uint64_t *word, _Atomic uint8_t *byte) {
#define SWAP(n) { uint64_t old = *word; __c11_atomic_compare_exchange_strong(word, &old, old + v##n, 5, 5); } \
  __c11_atomic_fetch_nand(byte, v##n, 5);
  MANY(LOAD)
  MANY(SWAP)
  return *word + *byte;
}

// Floats of each width live across calls.
typedef float Four __attribute__((vector_size(16)));
APART long double floats(int n) {
#define FLOAT(n) double d##n = (double)(source >> n); long double l##n = d##n / 3; Four f##n = {n, source & n, 1, 2};
#define TOTAL(n) sum += d##n - l##n + f##n[0] * f##n[1] + f##n[3];
  long double sum = n;
  MANY(FLOAT)
  disturb();
  MANY(TOTAL)
  return sum;
}

// Branches, a jump table and constants, on either side of more code than a short form can pass.
#define LONG FOUR(FOUR(FOUR(FOUR(FOUR(sink = source;)))))
APART double far_branches(int n) {
  double x = 1.25;
  do {
    switch (n) {
    case 0: x *= 3.5; break;
    case 1: LONG x += 7.125; break;
    case 2: x -= 0.375; continue;
    case 3: if (source & 1) { LONG } break;
    case 4: x /= 9.5; break;
    case 6: return x;
    }
    x += 0.0625;
  } while (n--);
  return x;
}

// Slots and arguments on either side of a large array, whose copy is an argument too.
typedef struct { char bytes[70001]; } Large;
APART static long ends(Large large, long a, long b, long c, long d, long e, long f, long g, long h, long i) {
  volatile char own[100000];
  own[0] = large.bytes[0], own[99999] = large.bytes[70000];
  return own[0] + own[99999] * 3 + a + b + c + d + e + f + g + h * 5 + i * 7;
}
APART long far_slots(void) {
  Large large;
  large.bytes[0] = 11, large.bytes[70000] = 13;
  return ends(large, 1, 2, 3, 4, 5, 6, 7, 8, 9);
}

// Labels in tables, as addresses and as distances, with values that differ on each edge.
APART int computed(const unsigned char *code) {
  static const void *const places[] = {&&add, &&twice, &&stop};
  static const int distances[] = {&&add - &&add, &&twice - &&add, &&stop - &&add};
  int value = 1, steps = 0;
  goto *places[*code++];
add:
  value += ++steps;
  goto *(&&add + distances[*code++]);
twice:
  value *= 2;
  if (value > 100) goto add;
  goto *places[*code++];
stop:
  return value * 100 + steps;
}

// These would overflow any stack if they were calls. Their arguments on the stack change places.
#define TEN long a, long b, long c, long d, long e, long f, long g, long h, long i, long j
#ifdef __riscv
// LLVM cannot do this here, so the calls are plain, and few enough.
#define musttail nomerge
#define ROUNDS 1003
#else
#define ROUNDS 1000003
#endif
static long ping(long n, TEN);
static long (*volatile onward)(long, TEN) = ping;
APART static long pong(long n, TEN) { __attribute__((musttail)) return onward(n, b, a, d, c, f, e, h, j, g, i + 1); }
APART static long ping(long n, TEN) {
  if (n == 0) return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j;
  __attribute__((musttail)) return pong(n - 1, j, a, b, c, d, e, f, g, h, i);
}

// A list is walked twice, and passed on.
APART static void lists(const char *format, ...) {
  va_list first, second;
  va_start(first, format);
  va_copy(second, first);
  vprintf(format, first);
  printf("%d\n", va_arg(second, int));
  va_end(first), va_end(second);
}

int main(void) {
  _Atomic uint64_t word = 1;
  _Atomic uint8_t byte = 2;
  printf("%lx %lx %lx\n", extensions(9), flags(1ul << 63), reservations(&word, &byte));
  printf("%Lg %g %ld\n", floats(3), far_branches(5), far_slots());
  printf("%d %ld\n", computed((unsigned char[]){0, 1, 1, 0, 1, 1, 1, 1, 1, 2, 2}), ping(ROUNDS, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10));
  lists("%d %g %Lg %d %d %d %d %d %d %d %g %g %g %g %g %g %g %g\n", 1, 2.0, 3.0L, 4, 5, 6, 7, 8, 9, 10, 1., 2., 3., 4., 5., 6., 7., 8.);
}
