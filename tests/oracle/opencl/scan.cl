// Exclusive prefix sums of each run of 128 numbers, by sweeping up and down a tree.
#define RUN 128

kernel void k(global int *out, global const int *in) {
  local int tree[RUN];
  int id = get_local_id(0), start = get_group_id(0) * RUN;
  vstore2(vload2(id, in + start), id, tree);
  for (int stride = 1; stride < RUN; stride *= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    int at = (id + 1) * 2 * stride - 1;
    if (at < RUN) tree[at] += tree[at - stride];
  }
  if (id == 0) tree[RUN - 1] = 0;
  for (int stride = RUN / 2; stride; stride /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    int at = (id + 1) * 2 * stride - 1;
    if (at < RUN) {
      int left = tree[at - stride];
      tree[at - stride] = tree[at];
      tree[at] += left;
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  vstore2(vload2(id, tree), id, out + start);
}
