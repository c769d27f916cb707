// One function for each trap of the round trip. It is compiled with clang's default flags.
#include <stdio.h>

#define KEEP __attribute__((noinline))

unsigned long long input = 0x0123456789abcdef;
int cases;

KEEP unsigned long long swap(unsigned long long x) { return __builtin_bswap64(x); }

KEEP static int fast_call(int x) { return cases += x; }

#define CASE(n) case n: fast_call(n);
KEEP int jump_table(int x) {
  switch (x) {
    CASE(0) CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6) CASE(7)
    CASE(8) CASE(9) CASE(10) CASE(11) CASE(12) CASE(13) CASE(14) CASE(15)
  }
  return cases;
}

int main(void) {
  fprintf(stdout, "%llx %d\n", swap(input), jump_table(input & 12));
}
