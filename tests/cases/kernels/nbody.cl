// The acceleration of each body by the gravity of all. A body is a position and a mass.

__attribute__((intel_reqd_sub_group_size(16)))
kernel void nbody(global float4 *accelerations, global const float4 *bodies, int count, float softening) {
  size_t me = get_global_id(0);
  float3 here = bodies[me].xyz, sum = 0;
  for (int other = 0; other < count; other++) {
    float4 body = bodies[other];
    float3 apart = body.xyz - here;
    float inverse = rsqrt(dot(apart, apart) + softening);
    sum += apart * (body.w * inverse * inverse * inverse);
  }
  accelerations[me] = (float4)(sum, 0);
}
