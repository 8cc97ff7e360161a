// A sparse matrix times a vector. Row r has r % 7 entries. The squares of the results are summed with a
// compare-and-swap loop.
kernel void k(global int *out, global const int *in) {
  global const int *values = in, *columns = in + 1024, *vector = in + 2048;
  int row = get_global_id(0);
  double sum = 0;
  for (int entry = row * 8; entry < row * 8 + row % 7; entry++) sum += (double)values[entry] * vector[abs(columns[entry])];
  out[row] = sum;

  volatile global uint *total = (global uint *)out + get_global_size(0);
  uint square = (uint)out[row] * out[row], seen = 0, expected;
  do {
    expected = seen;
    seen = atomic_cmpxchg(total, expected, expected + square);
  } while (seen != expected);
}
