// Transposes a matrix through tiles in local memory, so that reads and writes are both contiguous.

#define TILE 16

__attribute__((intel_reqd_sub_group_size(16)))
kernel void transpose(global float *out, global const float *in, int width, int height) {
  local float tile[TILE][TILE + 1];
  int x = get_local_id(0), y = get_local_id(1);
  int left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;
  if (left + x < width && top + y < height)
    tile[y][x] = in[(top + y) * width + left + x];
  barrier(CLK_LOCAL_MEM_FENCE);
  if (top + x < height && left + y < width)
    out[(left + y) * height + top + x] = tile[x][y];
}
