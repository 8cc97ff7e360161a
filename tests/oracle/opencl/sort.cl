// A bitonic sort of each run of 64 numbers. The helper takes generic pointers.
#define RUN 64

__attribute__((noinline)) static void order(int *low, int *high) {
  int least = min(*low, *high);
  *high = max(*low, *high);
  *low = least;
}

kernel void k(global int *out, global const int *in) {
  local int keys[RUN];
  uint id = get_local_id(0);
  keys[id] = in[get_global_id(0)];
  for (uint size = 2; size <= RUN; size <<= 1) {
    for (uint distance = size >> 1; distance; distance >>= 1) {
      barrier(CLK_LOCAL_MEM_FENCE);
      uint other = id ^ distance;
      if (other > id) order(&keys[id & size ? other : id], &keys[id & size ? id : other]);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  out[get_global_id(0)] = keys[id];
}
