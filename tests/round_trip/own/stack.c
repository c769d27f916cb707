// Alignment, variable lengths, second returns and the stack protector.
#include <alloca.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline))

volatile long one = 1;
APART static long misaligned(const void *address, long alignment) { return (uintptr_t)address * one % alignment; }
APART static long sum(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j) {
  return a + b + c + d + e + f + g + h + i * 3 + j * 5;
}

// Arguments go below objects of all kinds, and must not overwrite them.
APART long together(int size, long a, long b, long c, long d, long e, long f, long g, long on_stack) {
  _Alignas(256) char aligned[300];
  long total = 0;
  memset(aligned, 1, sizeof aligned);
  char *kept = alloca(size);
  memset(kept, 2, size);
  for (int round = 0; round < 3000; round++) {
    _Alignas(128) char varying[size + round];
    memset(varying, 3, size + round);
    total += sum(a, b, c, d, e, f, g, on_stack, round, size) + varying[0] + varying[size + round - 1];
    total += 1000000 * (misaligned(varying, 128) + misaligned(aligned, 256) + misaligned(kept, 16));
  }
  return total + aligned[0] + aligned[299] + kept[0] + kept[size - 1];
}

// Only the second return needs the first values, so their places look free on the first.
#define SOME(f) f(0) f(1) f(2) f(3) f(4) f(5) f(6) f(7) f(8) f(9) f(10) f(11) f(12) f(13) f(14) f(15)
static jmp_buf place;
APART static void jump(long unless) { if (unless != 1) longjmp(place, 1); }
APART long twice(void) {
#define FIRST(n) long first##n = one * (n + 2);
#define LATER(n) long later##n = one * -n;
#define ADD_FIRST(n) + first##n * n
#define ADD_LATER(n) + later##n * n
  SOME(FIRST)
  if (setjmp(place)) return 0 SOME(ADD_FIRST);
  SOME(LATER)
  jump(one);
  jump(0 SOME(ADD_LATER));
  return -1;
}

APART static void fill(char *bytes, long count) { while (count--) ((volatile char *)bytes)[count] = 'x'; }
APART static void overrun(long count) {
  char buffer[32];
  fill(buffer, count);
}
// An overrun must meet the secret before it meets any other variable, however large.
APART static int is_array_on_top(void) {
  struct { long a, b, c, d; } other;
  char buffer[8];
  fill((char *)&other, sizeof other);
  fill(buffer, sizeof buffer);
  return (uintptr_t)buffer * one > (uintptr_t)&other * one;
}
static void on_abort(int signal) { _exit(signal); }
static int after_overrun(long count) {
  int status;
  fflush(stdout);
  if (fork() == 0) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(SIGABRT, on_abort);
    close(2);
    overrun(count);
    _exit(0);
  }
  wait(&status);
  return status;
}

int main(void) {
  printf("%ld\n", together(5000, 1, 2, 3, 4, 5, 6, 7, 8));
  printf("%ld %d %d %d\n", twice(), after_overrun(32), after_overrun(48), is_array_on_top());
}
