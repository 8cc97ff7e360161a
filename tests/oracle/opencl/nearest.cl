// The assignment step of k-means: for each point in four dimensions, the nearest of eight centres.
typedef struct { int index; float distance; } best;

kernel void k(global int *out, global const int4 *in) {
  float4 point = convert_float4(in[8 + get_global_id(0)]);
  best nearest = {-1, INFINITY};
  for (int centre = 0; centre < 8; centre++) {
    float4 difference = fabs(point - convert_float4(in[centre]));
    float distance = dot(difference, difference);
    if (isless(distance, nearest.distance) && !any(isnan(difference))) nearest = (best){centre, distance};
  }
  out[get_global_id(0)] = nearest.index;
}
