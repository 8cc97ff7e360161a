// Keeps the values above a threshold. A subgroup reserves its room with one atomic addition.

__attribute__((intel_reqd_sub_group_size(16)))
kernel void compact(global int *kept, global int *count, global const int *values, int size, int threshold) {
  int i = get_global_id(0);
  int value = i < size ? values[i] : threshold;
  int keep = value > threshold;
  int before = sub_group_scan_exclusive_add(keep);
  int start = 0;
  if (get_sub_group_local_id() == 15)
    start = atomic_add(count, before + keep);
  start = sub_group_broadcast(start, 15);
  if (keep)
    kept[start + before] = value;
}
