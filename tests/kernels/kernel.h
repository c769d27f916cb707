// The few OpenCL built-ins that the kernels need, so that they compile with no device library.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define INLINE static inline __attribute__((always_inline))

INLINE uint local_x(void) { return __builtin_amdgcn_workitem_id_x(); }
INLINE uint local_y(void) { return __builtin_amdgcn_workitem_id_y(); }
INLINE uint local_z(void) { return __builtin_amdgcn_workitem_id_z(); }
INLINE uint group_x(void) { return __builtin_amdgcn_workgroup_id_x(); }
INLINE uint group_y(void) { return __builtin_amdgcn_workgroup_id_y(); }
INLINE uint group_z(void) { return __builtin_amdgcn_workgroup_id_z(); }
INLINE uint global_x(void) { return group_x() * __builtin_amdgcn_workgroup_size_x() + local_x(); }
INLINE uint global_y(void) { return group_y() * __builtin_amdgcn_workgroup_size_y() + local_y(); }
INLINE uint global_z(void) { return group_z() * __builtin_amdgcn_workgroup_size_z() + local_z(); }

INLINE void sync(void) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

#define MIN __builtin_elementwise_min
#define MAX __builtin_elementwise_max
#define FETCH(operation, p, v) __atomic_fetch_##operation(p, v, __ATOMIC_RELAXED)
