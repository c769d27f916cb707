// Jump tables, computed goto, indirect and tail calls, long jumps, traps and inline assembly.
#include "check.h"

#define ARM(n) case n: mix(b * (n + 3)); if (b & 1) break;
#define ARMS(n) ARM(n) ARM(n + 1) ARM(n + 2) ARM(n + 3) ARM(n + 5) ARM(n + 6) ARM(n + 7)
#define SWITCHES(T)                                                                   \
  CASE(T, dense, ({ switch (a) { ARMS(0) ARMS(8) ARMS(26) default: mix(0); } 0; }))   \
  CASE(T, offset, ({ switch (a) { ARMS((T)-8) ARMS(120) } 0; }))                      \
  CASE(T, members, ({ switch (a) { case 1: case 7: case 31: case 32: case 63: mix(b); } 0; }))

SWITCHES(u8) SWITCHES(i32) SWITCHES(u32) SWITCHES(i64)

KEEP u64 interpret(u64 code, u64 value) {
  static const void *const steps[] = {&&stop, &&add, &&twice, &&invert};
#define NEXT goto *steps[(code >>= 2) & 3]
  NEXT;
add:
  value += 7;
  NEXT;
twice:
  value *= 2;
  NEXT;
invert:
  value = ~value;
  NEXT;
stop:
  return value;
}
CASE(u64, computed_goto, interpret(a, b))

KEEP u64 label_in_register(u64 a) {
  void *volatile next = a & 1 ? &&odd : &&even;
  goto *next;
odd:
  return a * 3;
even:
  return a / 2;
}
CASE(u64, label_address, label_in_register(a))

KEEP static u64 first(u64 a, u64 b) { return a - b; }
KEEP static u64 second(u64 a, u64 b) { return b ? second(b, a % b) : a; }
u64 (*callees[])(u64, u64) = {first, second, interpret};
CASE(u64, indirect, callees[a % 3](a, b) + 1)
CASE(u64, indirect_tail, callees[b % 3](b, a))
CASE(u64, chosen, (a < b ? first : second)(a, b))

// Values that trade places each time round need their PHIs read before any is written.
CASE(u8, rotation, ({
  u64 x = a, y = b, z = 1;
  double real = 0;
  _Bool flag = 0;
  for (int i = 0; i < a; i++) {
    u64 old = x;
    x = y, y = z, z = flag ? old : old + i, flag = !flag, real += 0.5;
  }
  x + 3 * y + 5 * z + flag + (i64)real;
}))

#ifndef __wasm__
#include <setjmp.h>
static jmp_buf landing;
KEEP static void leave(int code) { longjmp(landing, code); }
CASE(u8, long_jump, ({ volatile int n = a; if (!setjmp(landing)) n += b, leave(1); n; }))
#endif

CASE(u64, traps, ({ if (a == 12345) __builtin_trap(); if (b == 12345) __builtin_debugtrap(); a; }))

#if defined __riscv
#define ADD "add %0, %0, %1"
#define LOAD "ld %0, %1"
#define REAL "+f"
#elif defined __aarch64__
#define ADD "add %0, %0, %1"
#define LOAD "ldr %0, %1"
#define REAL "+w"
#elif defined __x86_64__
#define ADD "addq %1, %0"
#define LOAD "movq %1, %0"
#define REAL "+x"
#endif

CASE(u64, barrier, ({ __asm__ volatile("" ::: "memory"); a; }))
CASE(u32, opaque, ({ __asm__("" : "+r"(a)); a + b; }))
#if defined(ADD) && !defined(NO_ASSEMBLY)
CASE(u64, assembly, ({ __asm__(ADD : "+r"(a) : "r"(b) : "cc"); a; }))
CASE(u64, assembly_constant, ({ __asm__(ADD : "+r"(a) : "i"(42) : "cc"); a; }))
CASE(u64, assembly_memory, ({ __asm__(LOAD : "=&r"(a) : "m"(edges[b & 15])); a; }))
CASE(u32, assembly_real, ({ double real = a; __asm__("" : REAL(real)); (i64)real; }))
#endif

int main(void) {}
