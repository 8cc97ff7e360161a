// The product of two 32 x 32 matrices, through tiles in local memory.
#define N 32
#define TILE 8

__attribute__((reqd_work_group_size(TILE, TILE, 1)))
kernel void k(global int *restrict out, global const int *restrict in) {
  global const int *a = in, *b = in + N * N;
  local float left[TILE][TILE], right[TILE][TILE];
  size_t x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
  float sum = 0;
  for (int tile = 0; tile < N; tile += TILE) {
    left[y][x] = a[row * N + tile + x];
    right[y][x] = b[(tile + y) * N + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 0; i < TILE; i++) sum = fma(left[y][i], right[i][x], sum);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  out[row * N + column] = sum;
}
