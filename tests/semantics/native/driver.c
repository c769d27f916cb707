// Reads states, runs the probe that each one names, and writes the states that result.
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

// As in machine.rs.
#define MEMORY_ADDRESS ((void *)0x20000000)
typedef struct {
    _Alignas(16) uint64_t low;
    uint64_t high;
} slot;
static struct state {
    slot probe, flags, memory[4], general[10], floating[8];
} state;

extern void (*const probes[])(void);

// Loads the registers, calls the probe and stores the registers.
void enter(struct state *state, void (*probe)(void));

static sigjmp_buf recovery;

static void recover(int signal) { siglongjmp(recovery, signal); }

int main(void) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS;
    if (mmap(MEMORY_ADDRESS, 4096, PROT_READ | PROT_WRITE, flags, -1, 0) != MEMORY_ADDRESS) {
        perror("mmap");
        return 1;
    }
    struct sigaction action = {.sa_handler = recover, .sa_flags = SA_NODEFER};
    const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        sigaction(signals[i], &action, NULL);

    while (fread(&state, sizeof state, 1, stdin) == 1) {
        memcpy(MEMORY_ADDRESS, state.memory, sizeof state.memory);
        int signal = sigsetjmp(recovery, 0);
        if (signal == 0)
            enter(&state, probes[state.probe.low]);
        state.probe.low = signal;
        memcpy(state.memory, MEMORY_ADDRESS, sizeof state.memory);
        fwrite(&state, sizeof state, 1, stdout);
    }
    return 0;
}
