// Counts bytes: first for the work-group in local memory, and then for all.

__attribute__((intel_reqd_sub_group_size(16)))
kernel void histogram(global uint *counts, global const uchar *data, uint size) {
  local uint bins[256];
  for (uint bin = get_local_id(0); bin < 256; bin += get_local_size(0))
    bins[bin] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint i = get_global_id(0); i < size; i += get_global_size(0))
    atomic_inc(&bins[data[i]]);
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint bin = get_local_id(0); bin < 256; bin += get_local_size(0))
    if (bins[bin])
      atomic_add(&counts[bin], bins[bin]);
}
