// Work-items that cooperate: local memory, barriers, atomics and operations across a wave.
#include "kernel.h"

kernel void reduce(global float *sums, global const float *in, local float *scratch) {
  uint id = local_x();
  scratch[id] = in[global_x()];
  for (uint span = __builtin_amdgcn_workgroup_size_x() / 2; span; span /= 2) {
    sync();
    if (id < span) scratch[id] += scratch[id + span];
  }
  if (id == 0) sums[group_x()] = scratch[0];
}

kernel void histogram(global uint *bins, global const uchar *data, uint n) {
  local uint counts[256];
  counts[local_x()] = 0;
  sync();
  for (uint i = global_x(); i < n; i += __builtin_amdgcn_grid_size_x()) FETCH(add, &counts[data[i]], 1);
  sync();
  FETCH(add, &bins[local_x()], counts[local_x()]);
}

kernel void bitonic_sort(global int *keys, global short *tags) {
  local int key[256];
  local short tag[256];
  uint id = local_x();
  key[id] = keys[global_x()];
  tag[id] = id;
  for (uint size = 2; size <= 256; size *= 2)
    for (uint step = size / 2; step; step /= 2) {
      sync();
      uint other = id ^ step;
      int a = key[id], b = key[other];
      short t = tag[id];
      if (other > id && (a > b) == !(id & size)) key[id] = b, key[other] = a, tag[id] = tag[other], tag[other] = t;
    }
  keys[global_x()] = key[id];
  tags[global_x()] = tag[id];
}

kernel void insert_keys(global uint *table, global const uint *keys, global uint *full) {
  uint key = keys[global_x()];
  for (uint probe = 0; probe < 64; probe++) {
    uint found = 0;
    if (__atomic_compare_exchange_n(&table[(key * 2654435761u + probe) % 4096], &found, key, false,
                                    __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE) || found == key)
      return;
  }
  __atomic_store_n(full, 1, __ATOMIC_RELEASE);
}

kernel void statistics(global int *x, global ulong *wide, global float *total, local int *near, local long *far) {
  int v = __atomic_load_n(&x[global_x() + 8], __ATOMIC_ACQUIRE);
  FETCH(min, x, v), FETCH(max, x + 1, v), FETCH(or, near + 1, v), FETCH(sub, far, v);
  x[2] = FETCH(xor, wide + v, 5) + FETCH(and, near, v) + __atomic_exchange_n(far + 2, v, __ATOMIC_SEQ_CST);
  x[3] = FETCH(max, (local uint *)near + v, 9) + __sync_val_compare_and_swap(near + 3, v, 1) +
         __sync_val_compare_and_swap(wide + 1, v, 1);
  FETCH(add, total, FETCH(add, (local float *)near + 4, 0.5f * v));
}

kernel void compact(global int *out, global uint *count, global const int *in) {
  int v = in[global_x()];
  ulong keep = __builtin_amdgcn_ballot_w64(v > 0);
  uint rank = __builtin_amdgcn_mbcnt_hi(keep >> 32, __builtin_amdgcn_mbcnt_lo(keep, 0)), start = 0;
  if (local_x() % 64 == 0) start = FETCH(add, count, __builtin_popcountl(keep));
  v += __builtin_amdgcn_ds_bpermute(4 * (local_x() ^ 1), v) + __builtin_amdgcn_readlane(v, 63);
  __builtin_amdgcn_wave_barrier();
  if (v > 0) out[__builtin_amdgcn_readfirstlane(start) + rank] = v;
}
