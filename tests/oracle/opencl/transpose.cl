// Transposes a matrix of 16 rows and 32 columns through a padded tile, which is filled by asynchronous copies.
#define TILE 8

kernel void k(global int *out, global const int *in) {
  local int tile[TILE][TILE + 1];
  size_t x = get_local_id(0), y = get_local_id(1), left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;
  event_t copied = 0;
  for (int row = 0; row < TILE; row++) copied = async_work_group_copy(tile[row], in + (top + row) * 32 + left, TILE, copied);
  wait_group_events(1, &copied);
  barrier(CLK_LOCAL_MEM_FENCE);
  out[(left + y) * 16 + top + x] = tile[x][y];
}
