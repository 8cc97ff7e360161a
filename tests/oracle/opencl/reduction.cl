// The sum, the least and the greatest of 2048 numbers: a strided loop, a tree in each group, then atomics.
#define GROUP 64

static int4 combine(int4 a, int4 b) { return (int4)(a.x + b.x, min(a.y, b.y), max(a.z, b.z), 0); }

kernel void k(global int *out, global const int *in) {
  local int4 partial[GROUP];
  uint id = get_local_id(0);
  int4 own = (int4)(0, INT_MAX, INT_MIN, 0);
  for (size_t i = get_global_id(0); i < 2048; i += get_global_size(0)) own = combine(own, in[i]);
  partial[id] = own;
  for (uint stride = GROUP / 2; stride; stride /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < stride) partial[id] = combine(partial[id], partial[id + stride]);
  }
  if (id == 0) {
    atomic_add(out, partial[0].x);
    atomic_min(out + 1, partial[0].y);
    atomic_max(out + 2, partial[0].z);
  }
}
