// Iterations until escape, in fixed point with 24 bits of fraction.
typedef struct { long re, im; } complex;

__attribute__((noinline)) static complex iterate(complex z, complex c) {
  return (complex){((z.re * z.re - z.im * z.im) >> 24) + c.re, ((z.re * z.im) >> 23) + c.im};
}

kernel void k(global int *out, global const int *in) {
  complex c = {((long)get_global_id(0) - 22) * (3 << 19), ((long)get_global_id(1) - 16) * (3 << 19)}, z = c;
  int count = 0;
  while (count < 50 && z.re * z.re + z.im * z.im <= 4L << 48) {
    z = iterate(z, c);
    count++;
  }
  out[get_global_id(1) * get_global_size(0) + get_global_id(0)] = count;
}
