// The softmax of each row of a matrix, by one subgroup.

__attribute__((intel_reqd_sub_group_size(16)))
kernel void softmax(global float *out, global const float *in, int columns) {
  int start = (get_group_id(0) * get_num_sub_groups() + get_sub_group_id()) * columns;
  int lane = get_sub_group_local_id();
  float largest = -INFINITY, sum = 0;
  for (int i = lane; i < columns; i += 16)
    largest = fmax(largest, in[start + i]);
  largest = sub_group_reduce_max(largest);
  for (int i = lane; i < columns; i += 16)
    sum += native_exp(in[start + i] - largest);
  float scale = 1 / sub_group_reduce_add(sum);
  for (int i = lane; i < columns; i += 16)
    out[start + i] = native_exp(in[start + i] - largest) * scale;
}
