// An eight-tap filter with constant weights, whose result is rounded down and saturated to a byte.
constant float weights[8] = {0.25f, -0.5f, 1, 2, 0.75f, -1, 0.5f, 0.125f};

kernel void k(global int *out, global const int *in) {
  size_t id = get_global_id(0);
  float8 window = convert_float8(vload8(0, in + id));
  float sum = dot(window.lo, vload4(0, weights)) + dot(window.hi, vload4(1, weights));
  out[id] = convert_char_sat_rtn(sum);
}
