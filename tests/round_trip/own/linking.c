// Three parts of one program: a shared library and two objects.
#include <pthread.h>
#include <stdio.h>

#define APART __attribute__((noinline))

extern int shared_count, replaced(void), guarded(void), from_library(void);
extern _Thread_local int library_own;
int *address_in_library(void), *thread_address_in_library(void);

#ifdef PART_library
int shared_count = 5;
_Thread_local int library_own = 7;
static _Thread_local long zeros[3];
__attribute__((tls_model("initial-exec"))) _Thread_local int quick = 9;
APART int replaced(void) { return 1; }
APART __attribute__((visibility("protected"))) int guarded(void) { return 2; }
APART __attribute__((visibility("hidden"))) int unseen(void) { return 3; }
int (*const table[])(void) = {replaced, unseen};
int from_library(void) { return table[shared_count & 1]() * 1000 + table[0]() * 100 + guarded() * 10 + ++zeros[2] + quick++; }
int *address_in_library(void) { return &shared_count; }
int *thread_address_in_library(void) { return &library_own; }
#endif

#ifdef PART_other
int tentative[100];
int chosen(void) { return 20; }
_Thread_local char in_other[5] = "four";
__attribute__((selectany)) int one_copy = 30;
__attribute__((section("listed"), used, retain)) static const int second = 2;
__attribute__((constructor(200))) static void early(void) { puts("early"), tentative[99] = 4; }
#endif

#ifdef PART_main
int tentative[10];
extern _Thread_local char in_other[];
_Thread_local _Alignas(64) int own = 11;
extern int missing(void) __attribute__((weak)), missing_variable __attribute__((weak)), unseen(void) __attribute__((weak));
__attribute__((weak)) int chosen(void) { return 10; }
__attribute__((weak)) int unchallenged(void) { return 11; }
__attribute__((selectany)) int one_copy = 30;
__attribute__((section("listed"), used, retain)) static const int first = 1;
extern const int __start_listed[], __stop_listed[];
int replaced(void) { return 8; }
int guarded(void) { return 9; }
__attribute__((section(".text.apart"), aligned(256))) int real(void) { return 12; }
int other_name(void) __attribute__((alias("real")));
int numbers[] = {1, 2, 3}, *const middle = &numbers[1];
extern int same_numbers[3] __attribute__((alias("numbers")));

__attribute__((constructor)) static void usual(void) { puts("usual"); }
__attribute__((constructor(300))) static void later(void) { puts("later"); }
__attribute__((destructor)) static void last(void) { puts("last"); }
__attribute__((destructor(200))) static void very_last(void) { puts("very last"); }

static void *on_thread(void *unused) {
  printf("%d %d %s %d", own++, library_own++, in_other, from_library());
  printf(" %d %ld\n", thread_address_in_library() == &library_own, (long)&own % 64);
  in_other[0]++;
  return 0;
}

int main(void) {
  pthread_t thread;
  int (*volatile function)(void) = other_name;
  printf("%d %d %d\n", !missing, !&missing_variable, !unseen);
  printf("%d %d %d %d\n", chosen(), unchallenged(), one_copy, address_in_library() == &shared_count);
  printf("%d %ld %d %d\n", function(), (long)function % 256, same_numbers[2], *middle);
  printf("%ld %d\n", __stop_listed - __start_listed, __start_listed[0] + __start_listed[1]);
  on_thread(0);
  pthread_create(&thread, 0, on_thread, 0), pthread_join(thread, 0);
  on_thread(0);
}
#endif
