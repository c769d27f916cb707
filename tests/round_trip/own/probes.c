// A frame that is larger than its stack must fault in the guard page, not reach the memory below.
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { PAGE = 4096, BELOW = 256 * PAGE, STACK = 16 * PAGE };

static char *guard;
static sigjmp_buf back;
static volatile int length = 2 * STACK;

__attribute__((noinline)) static void touch(volatile char *lowest) { *lowest = 1; }
static void fixed(void) {
  char bytes[2 * STACK];
  touch(bytes);
}
static void variable(void) {
  char bytes[length];
  touch(bytes);
}

static void on_fault(int signal, siginfo_t *info, void *context) {
  siglongjmp(back, (unsigned long)((char *)info->si_addr - guard) < PAGE ? 1 : 2);
}

static const char *attempt(void (*function)(void)) {
  static ucontext_t inner, outer;
  switch (sigsetjmp(back, 1)) {
  case 1: return "guard";
  case 2: return "another fault";
  }
  getcontext(&inner);
  inner.uc_stack = (stack_t){.ss_sp = guard + PAGE, .ss_size = STACK}, inner.uc_link = &outer;
  makecontext(&inner, function, 0);
  swapcontext(&outer, &inner);
  return "passed over";
}

// An argument needs more alignment than the stack has.
typedef struct { _Alignas(64) long a; long b; } Aligned;
__attribute__((noinline)) static long last_of(int count, ...) {
  va_list list;
  va_start(list, count);
  long total = 0;
  while (count--) total = total * 10 + va_arg(list, Aligned).b;
  va_end(list);
  return total;
}
__attribute__((noinline)) static long at_depth(int depth) {
  volatile char padding[16 * depth + 1];
  padding[0] = 0;
  return last_of(2, (Aligned){1, 2}, (Aligned){3, 4}) + padding[0];
}

int main(void) {
  static char for_handler[1 << 17];
  guard = (char *)mmap(0, BELOW + PAGE + STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + BELOW;
  mprotect(guard, PAGE, PROT_NONE);
  sigaltstack(&(stack_t){.ss_sp = for_handler, .ss_size = sizeof for_handler}, 0);
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK}, 0);
  printf("fixed: %s\n", attempt(fixed));
  printf("variable: %s\n", attempt(variable));
  for (int depth = 0; depth < 4; depth++) printf("%ld ", at_depth(depth));
}
