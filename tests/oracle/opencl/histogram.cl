// Counts the low bytes of 2048 numbers in 16 bins: in local memory, then with the atomics of OpenCL 2.0.
kernel void k(global int *out, global const int *in) {
  local uint bins[16];
  size_t id = get_local_id(0);
  if (id < 16) bins[id] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (size_t i = get_global_id(0); i < 2048; i += get_global_size(0)) atomic_inc(&bins[as_uchar4(in[i]).x >> 4]);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (id < 16) atomic_fetch_add_explicit((global atomic_int *)out + id, bins[id], memory_order_acq_rel, memory_scope_device);
}
