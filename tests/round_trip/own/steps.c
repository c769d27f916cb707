// x86-64 traps after each instruction of `watched`. The watcher then spoils what lies below the
// stack pointer, and unwinds as a profiler would.
long watched(long n);

#ifdef WATCHER
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <ucontext.h>
#include <unwind.h>

static volatile long steps, lost;
static void *caller;

static _Unwind_Reason_Code visit(struct _Unwind_Context *frame, void *found) {
  *(int *)found |= (void *)_Unwind_GetIP(frame) == caller;
  return _URC_NO_REASON;
}

static void on_step(int signal, siginfo_t *info, void *context) {
  int found = 0;
  _Unwind_Backtrace(visit, &found);
  memset((char *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RSP] - 128, 0x5a, 128);
  steps++, lost += !found;
}

// The flag is set and cleared by the handler, so that no instruction of this file needs to.
static void on_toggle(int signal, siginfo_t *info, void *context) {
  ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] ^= 0x100;
}

static void on_trap(int signal, siginfo_t *info, void *context) {
  (info->si_code == TRAP_TRACE ? on_step : on_toggle)(signal, info, context);
}

__attribute__((noinline)) static long stepping(long n) {
  caller = __builtin_return_address(0);
  __asm__ volatile("int3" ::: "memory");
  n = watched(n);
  __asm__ volatile("int3" ::: "memory");
  return n;
}

int main(void) {
  static char for_handler[1 << 17];
  sigaltstack(&(stack_t){.ss_sp = for_handler, .ss_size = sizeof for_handler}, 0);
  sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO | SA_ONSTACK}, 0);
  long plain = watched(5), stepped = stepping(5);
  printf("%s, with %ld steps lost\n", plain == stepped && steps > 200 ? "right" : "wrong", lost);
}
#else
#define APART __attribute__((noinline))

APART static long leaf(long n) {
  volatile long few[4] = {n, 1, 2, 3};
  return few[n & 3] + (long)((long double)few[0] / 3);
}

APART static long large(long n) {
  volatile long many[2000];
  many[0] = n, many[1999] = leaf(n);
  return many[0] + many[1999];
}

APART static long varying(long n) {
  volatile long some[n * 300];
  some[0] = large(n);
  return some[0] + leaf(n + 1);
}

APART static long exits(long a, long b, long c) {
  long d = leaf(a);
  if (d & 1) return large(b + d);
  if (leaf(b) & 1) return leaf(a + b + c + d);
  return a * b + c * leaf(d);
}

long watched(long n) {
  long total = 0;
  for (long i = 1; i <= n; i++) total += exits(i, total, n) + varying(i);
  return total;
}
#endif
