// A median filter over a square of up to 5 x 5 pixels, which it sorts by insertion in private memory.

__attribute__((intel_reqd_sub_group_size(16)))
kernel void median(global ushort *out, global const ushort *in, int width, int height, int radius) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height)
    return;
  ushort sorted[25];
  int count = 0;
  for (int dy = -radius; dy <= radius; dy++)
    for (int dx = -radius; dx <= radius; dx++) {
      ushort pixel = in[clamp(y + dy, 0, height - 1) * width + clamp(x + dx, 0, width - 1)];
      int place = count++;
      for (; place > 0 && sorted[place - 1] > pixel; place--)
        sorted[place] = sorted[place - 1];
      sorted[place] = pixel;
    }
  out[y * width + x] = sorted[count / 2];
}
