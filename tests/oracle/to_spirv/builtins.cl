// Calls a built-in of every family. None may be left as an import.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_gl_msaa_sharing : enable
#pragma OPENCL EXTENSION cl_khr_mipmap_image : enable
#pragma OPENCL EXTENSION cl_khr_mipmap_image_writes : enable

#define FLOATS(T, I, U) \
  kernel void floats_##T(global T *p, global I *i, global U *u, local T *l, float s) { \
    T a = p[0], b = p[1], c; \
    I e; \
    p[2] = acospi(a) + atan2(a, b) + fma(a, b, a) + mad(a, b, a) + clamp(a, b, a) + max(a, b) + fmin(a, b); \
    p[3] = fract(a, &c) + sincos(a, l) + modf(a, p) + frexp(a, &e) + remquo(a, b, i) + lgamma_r(a, &e); \
    p[4] = ldexp(a, e) + ldexp(a, 3) + pown(a, e) + rootn(a, e) + nan(*u) + select(a, b, *u) + bitselect(a, b, c); \
    p[5] = mix(a, b, c) + step(a, b) + smoothstep(a, b, c) + sign(a) + degrees(a); \
    i[1] = ilogb(a) + convert_##I(isnan(a) + isless(a, b) + islessgreater(a, b) + signbit(a) + isordered(a, b)); \
  }
FLOATS(float, int, uint)
FLOATS(float3, int3, uint3)
FLOATS(double8, int8, ulong8)
FLOATS(half16, int16, ushort16)

#define INTS(T, U) \
  kernel void ints_##T(global T *p, global U *u, global int *r) { \
    T a = p[0], b = p[1]; \
    *u = abs(a) + abs_diff(a, b); \
    p[2] = add_sat(a, b) + hadd(a, b) + rhadd(a, b) + clamp(a, b, a) + clz(a) + ctz(a) + popcount(a); \
    p[3] = mad_hi(a, b, a) + mad_sat(a, b, a) + max(a, b) + min(a, b) + mul_hi(a, b) + rotate(a, b) + sub_sat(a, b); \
  }
INTS(char, uchar)
INTS(ushort2, ushort2)
INTS(int4, uint4)
INTS(ulong, ulong)

kernel void mixed(global float4 *f, global int4 *i, global uchar4 *c, global half *h, constant float *k) {
  f[0] = fmax(f[1], 1.0f) + clamp(f[2], 0.0f, 1.0f) + mix(f[1], f[2], 0.5f) + step(0.5f, f[1]) + native_sin(f[1]);
  f[1] = cross(f[2], f[3]) + normalize(f[2]) + dot(f[2], f[3]) + dot(*k, k[1]) + length(f[2]) + distance(f[2], f[3]);
  f[2] = shuffle(f[0], as_uint4(*i)) + shuffle2(f[0].xy, f[1].xy, as_uint4(*i)) + half_divide(f[0], f[1]);
  i[0] = min(i[1], 3) + mul24(i[1], i[2]) + mad24(i[1], i[2], i[3]) + any(i[1]) + all(i[2]) + any(i[1].x);
  i[1] = convert_int4(upsample(c[0], c[1])) + convert_int4_sat_rte(f[0]) + convert_int4_sat(as_uint4(i[2]));
  c[0] = convert_uchar4_sat(i[0]) + convert_uchar4(f[0]) + convert_uchar4_rtz(c[1]);
  f[3] = convert_float4_rtp(i[0]) + convert_float4(c[0]) + convert_float4_rtz(convert_double4(f[0]));
  f[4] = vload4(1, k) + vload3(1, k).xyzx + vload_half(1, h) + vload_half4(1, h) + vloada_half4(1, h);
  vstore4(f[0], 1, (global float *)f);
  vstore_half(*k, 0, h), vstore_half_rtz(*k, 1, h), vstore_half4(*f, 2, h), vstorea_half2_rtn(f->xy, 9, h);
  prefetch(f, 4);
  printf("%d %v4f %s\n", i->x, *f, "text");
}

__attribute__((reqd_work_group_size(8, 1, 1), work_group_size_hint(8, 1, 1), vec_type_hint(float4)))
kernel void work_items(global ulong *p, uint d) {
  p[0] = get_work_dim() + get_global_size(0) + get_global_id(d) + get_local_size(7) + get_enqueued_local_size(d);
  p[1] = get_local_id(1) + get_num_groups(2) + get_group_id(0) + get_global_offset(0) + get_global_linear_id();
  p[2] = get_local_linear_id() + get_sub_group_size() + get_max_sub_group_size() + get_num_sub_groups();
  p[3] = get_enqueued_num_sub_groups() + get_sub_group_id() + get_sub_group_local_id() + get_sub_group_lt_mask().x;
}

kernel void atomics(global int *i, local uint *u, global long *l, global atomic_int *a, global atomic_float *f,
                    global atomic_flag *flag, int order, int scope) {
  atomic_add(i, 1), atomic_sub(u, 1), atomic_inc(i), atomic_dec(u), atomic_min(i, 1), atomic_max(u, 1);
  atomic_and(i, 1), atomic_or(i, 1), atomic_xor(i, 1), atomic_xchg(i, 1), atomic_cmpxchg(u, 1, 2), atom_add(l, 1);
  atomic_xchg((global float *)i, 1.0f);
  atomic_init(a, 1), atomic_store(a, atomic_load(a)), atomic_exchange(f, 2.0f), atomic_fetch_min(a, 1);
  atomic_fetch_add_explicit(a, 1, memory_order_relaxed, memory_scope_work_group);
  atomic_store_explicit(f, atomic_load_explicit(f, memory_order_acquire), memory_order_release);
  atomic_fetch_or_explicit(a, 1, (memory_order)order, (memory_scope)scope);
  int expected = 0;
  float old = 0;
  *i = atomic_compare_exchange_strong(a, &expected, 1) + atomic_flag_test_and_set(flag);
  *i += atomic_compare_exchange_weak_explicit(f, &old, 1.0f, memory_order_acq_rel, memory_order_acquire);
  atomic_flag_clear_explicit(flag, memory_order_release);
  barrier(CLK_LOCAL_MEM_FENCE), barrier(order), work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device);
  sub_group_barrier(CLK_LOCAL_MEM_FENCE), mem_fence(CLK_GLOBAL_MEM_FENCE), read_mem_fence(CLK_LOCAL_MEM_FENCE);
  atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
  int *generic_pointer = order ? (int *)i : &expected;
  *i = get_fence(generic_pointer) + !to_global(generic_pointer) + !to_local(generic_pointer) + !to_private(generic_pointer);
}

kernel void groups(global int *i, global uint *u, global float *f, global uint4 *b, local float4 *l) {
  *i = work_group_all(*i) + work_group_any(*i) + work_group_reduce_add(*i) + work_group_scan_inclusive_min(*u);
  *f = work_group_broadcast(*f, 1) + work_group_broadcast(*f, 1, 2) + work_group_broadcast(*f, 1, 2, 3);
  *f = sub_group_scan_exclusive_max(*f) + sub_group_broadcast(*f, 1) + sub_group_shuffle_xor(*f, 1);
  *i = sub_group_elect() + sub_group_non_uniform_all(*i) + sub_group_non_uniform_all_equal(*f);
  *b = sub_group_ballot(*i);
  *u = sub_group_inverse_ballot(*b) + sub_group_ballot_bit_extract(*b, 1) + sub_group_ballot_bit_count(*b);
  *u = sub_group_ballot_inclusive_scan(*b) + sub_group_ballot_find_msb(*b) + sub_group_broadcast_first(*u);
  *i = sub_group_non_uniform_reduce_mul(*i) + sub_group_non_uniform_scan_inclusive_logical_xor(*i);
  *u = sub_group_clustered_reduce_max(*u, 4) + sub_group_shuffle_up(*u, 1) + sub_group_non_uniform_broadcast(*u, 2);
  event_t events[2] = {async_work_group_copy(l, (global float4 *)f, 4, 0)};
  events[1] = async_work_group_strided_copy((global float4 *)f, l, 4, 2, events[0]);
  wait_group_events(2, events);
}

constant sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;

float4 sample(read_only image2d_t image, sampler_t sampler) { return read_imagef(image, sampler, (float2)(0.5f)); }

kernel void images(read_only image2d_t a, write_only image2d_t b, read_write image3d_t c, read_only image1d_buffer_t d,
                   read_only image2d_array_t e, read_only image2d_depth_t depth, read_only image2d_msaa_t many,
                   write_only image1d_array_t row, sampler_t sampler, global int4 *p) {
  write_imagef(b, p->xy, sample(a, nearest) + sample(a, sampler) + read_imagef(depth, nearest, p->xy));
  write_imagei(c, *p, read_imagei(c, *p) + read_imagei(d, 1) + read_imagei(many, p->xy, 1));
  write_imageui(row, p->xy, read_imageui(e, nearest, *p));
  write_imageh(b, p->xy, read_imageh(a, p->xy));
  write_imagef(b, p->xy, read_imagef(a, sampler, (float2)(0), 1.0f) + read_imagef(a, sampler, (float2)(0), (float2)(1), (float2)(2)));
  write_imagef(b, p->xy, 0, (float4)(0));
  *p = get_image_dim(c) + get_image_dim(e).xyxy + get_image_width(d) + get_image_height(many) + get_image_depth(c);
  *p += (int)get_image_array_size(row) + get_image_channel_order(a) + get_image_channel_data_type(b);
  *p += get_image_num_samples(many) + get_image_num_mip_levels(a);
}

kernel void pipes(read_only pipe int in, write_only pipe int out, global int *p) {
  read_pipe(in, p), write_pipe(out, p);
  reserve_id_t reading = reserve_read_pipe(in, 2), writing = work_group_reserve_write_pipe(out, 2);
  if (is_valid_reserve_id(reading)) read_pipe(in, reading, 0, p), commit_read_pipe(in, reading);
  write_pipe(out, writing, 1, p), work_group_commit_write_pipe(out, writing);
  *p = get_pipe_num_packets(in) + get_pipe_max_packets(out);
}

kernel void enqueues(global int *p, global ulong *times) {
  size_t sizes[2] = {4, 4};
  queue_t queue = get_default_queue();
  clk_event_t done, user = create_user_event();
  void (^block)(void) = ^{ *p = 1; };
  block();
  enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(4), block);
  enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_2D(sizes, sizes), 1, &user, &done, ^{ *p = 2; });
  enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1, 4, 2), ^(local void *l) { *p = *(local int *)l; }, 4u);
  *p = enqueue_marker(queue, 1, &user, &done) + is_valid_event(done);
  *p += get_kernel_work_group_size(block) + get_kernel_preferred_work_group_size_multiple(^{});
  *p += get_kernel_sub_group_count_for_ndrange(ndrange_1D(4), block);
  retain_event(done), set_user_event_status(user, CL_COMPLETE), release_event(user);
  capture_event_profiling_info(done, CLK_PROFILING_COMMAND_EXEC_TIME, times);
}
