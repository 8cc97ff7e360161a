// A seven-point Laplacian on a 16 x 16 x 8 grid whose edges are clamped.
static int at(global const int *grid, int3 point) {
  int3 inside = clamp(point, 0, (int3)(15, 15, 7));
  return grid[mad24(mad24(inside.z, 16, inside.y), 16, inside.x)];
}

kernel void k(global int *out, global const int *in) {
  int3 point = (int3)(get_global_id(0), get_global_id(1), get_global_id(2)), offset = (int3)(1, 0, 0);
  int sum = -6 * at(in, point);
  for (int axis = 0; axis < 3; axis++, offset = offset.zxy) sum += at(in, point + offset) + at(in, point - offset);
  out[(point.z * 16 + point.y) * 16 + point.x] = sum;
}
