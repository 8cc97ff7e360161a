// How soon each point leaves the circle of radius 2, as a colour. Neighbours loop for different times.

__attribute__((noinline)) static int escape_time(float2 c, int limit) {
  float2 z = 0;
  for (int time = 0; time < limit; time++) {
    float2 square = z * z;
    if (square.x + square.y > 4)
      return time;
    z = (float2)(square.x - square.y + c.x, fma(2 * z.x, z.y, c.y));
  }
  return limit;
}

__attribute__((intel_reqd_sub_group_size(16)))
kernel void mandelbrot(global uchar4 *image, float left, float top, float step, int limit) {
  int x = get_global_id(0), y = get_global_id(1);
  int time = escape_time((float2)(left, top) + (float2)(x, y) * step, limit);
  uchar4 colour = (uchar4)(time, min(time * 8, 255), 255 - time, 255);
  image[y * get_global_size(0) + x] = time == limit ? (uchar4)(0, 0, 0, 255) : colour;
}
