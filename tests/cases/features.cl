// Small kernels for the parts of OpenCL C that the random programs lack. Each has to simulate to the
// interpreter's result, bit for bit, so none rounds in a way that is left open or depends on a race.
// They run as two groups of 32, on 1,024 numbers of each kind, with n = 13. Signed arithmetic wraps.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL FP_CONTRACT OFF

#define KERNEL(name) \
  __attribute__((intel_reqd_sub_group_size(16))) \
  kernel void name(global int *out, global const int *ints, global const float *floats, local int *scratch, int n)
#define ID get_global_id(0)
#define LOCAL_ID get_local_id(0)
#define OUT(type, index) ((global type *)(out + 16 * ID))[index]
#define IN(type) ((global const type *)ints)[ID]
#define NOINLINE __attribute__((noinline))
#define OVERLOAD __attribute__((overloadable))

KERNEL(ids) {
  OUT(int8, 0) = (int8)(get_work_dim(), get_num_groups(0), get_global_size(1), get_global_offset(0),
                        get_local_linear_id(), get_global_linear_id(), get_enqueued_local_size(0), get_group_id(n));
  OUT(int4, 2) = (int4)(get_sub_group_size(), get_max_sub_group_size(), get_sub_group_id(), get_local_size(n - 13));
}

KERNEL(integer_functions) {
  int a = ints[ID], b = ints[ID + 64];
  OUT(int8, 0) = (int8)(abs(a), abs_diff(a, b), add_sat(a, b), sub_sat((uint)a, (uint)b), hadd(a, b), rhadd(a, b),
                        mul_hi(a, b), mad_hi((uint)a, (uint)b, 5u));
  OUT(int8, 1) = (int8)(clz(a), ctz(b), popcount(a), rotate(a, b), mul24(a >> 9, b >> 9), mad24(n, a >> 12, b),
                        upsample((short)a, (ushort)b), bitselect(a, b, n));
}

KERNEL(long_arithmetic) {
  long a = IN(long), b = ints[ID + 200] | 1L;
  OUT(long4, 0) = (long4)(a * b, a / b, (ulong)a % (ulong)b, mul_hi(a, b));
  OUT(long4, 1) = (long4)(a / 1000003, (ulong)a >> (b & 63), max(a, b), clz(a) + (long)(double)a / 4);
}

KERNEL(narrow_vectors) {
  uchar16 bytes = IN(uchar16);
  short8 shorts = as_short8(bytes.sfedcba9876543210);
  OUT(uchar16, 0) = add_sat(bytes, (uchar16)(n * 9)) / (uchar)3;
  OUT(short8, 1) = select(shorts >> 3, shorts * shorts, shorts < (short)n);
  OUT(char8, 4) = convert_char8_sat(shorts);
  OUT(int, 10) = any(shorts > (short)30000) + 2 * all(as_char4(bytes.lo.lo) < (char)100) + bytes[ID % 16];
}

KERNEL(conversions) {
  float x = floats[ID];
  OUT(int4, 0) = (int4)(convert_int_rte(x), convert_int_rtn(x), convert_int_rtp(x), convert_uchar_sat(x));
  OUT(float4, 1) = convert_float4(IN(uint4));
  OUT(double2, 2) = (double2)(x, (ulong)ints[ID]);
  OUT(long, 6) = convert_long_sat(x * 1e17f);
  OUT(half2, 14) = (half2)((half)x * 0.5h, (half)(ints[ID] % 3000));
}

KERNEL(float_functions) {
  float x = floats[ID], y = floats[ID + 64];
  OUT(float8, 0) = (float8)(fabs(x), copysign(x, y), floor(x), ceil(x), round(x), rint(x), trunc(x), fma(x, y, x));
  OUT(float4, 2) = (float4)(fmin(x, y + 0.01f), clamp(x, -3.0f, 9.0f), step(x, y), sign(x));
  OUT(int4, 3) = (int4)(isnan(x), isinf(x * 1e37f), signbit(y), isfinite(y));
}

KERNEL(doubles) {
  double x = floats[ID], y = ints[ID] + 0.5;
  OUT(double4, 0) = (double4)(x * y + 0.1, x / y, sqrt(fabs(y)), fmax(x, y));
  OUT(float2, 4) = (float2)((float)(x * 0.3), x < y);
}

KERNEL(vector_access) {
  vstore3(vload3(ID, floats + 1).zxy, 0, &OUT(float, 1));
  vstore4(vload4(ID, (global const uchar *)ints + 3), 0, &OUT(uchar, 17));
  vstore_half(floats[ID], 12, &OUT(half, 0));
  OUT(float, 7) = vload_half(12, &OUT(half, 0));
  vstore8(vload8(n, (global const short *)ints + 1), 2, &OUT(short, 0));
}

constant short weights[3][5] = {{1, 4, 6, 4, 1}, {-1, -2, 0, 2, 1}, {1, 0, -2, 0, 1}};
global int counter = 7;

KERNEL(program_variables) {
  int sum = 0;
  for (int i = 0; i < 5; i++)
    sum += weights[ID % 3][i] * (ints[ID + i] >> 8);
  OUT(int2, 0) = (int2)(sum + counter, "0123456789abcdef"[sum & 15]);
}

typedef struct {
  char tag;
  float3 place;
  short history[5];
} Record;

static NOINLINE Record advanced(Record record, int steps) {
  for (int i = 0; i < steps; i++)
    record.history[i % 5] += record.tag++;
  record.place *= 2;
  return record;
}

KERNEL(structs) {
  Record before = {ID, vload3(ID, floats), {1, 2, 3}}, after = advanced(before, ints[ID] & 7);
  OUT(float4, 0) = (float4)(after.place - before.place, after.tag);
  OUT(int, 4) = after.history[ID % 5] - before.history[n % 5];
}

typedef struct {
  int words[11];
} Large;

KERNEL(block_copies) {
  int counts[40] = {0};
  for (int i = 0; i < n; i++)
    counts[(uint)ints[ID + i] % 40]++;
  OUT(Large, 0) = IN(Large);
  OUT(int, 12) = counts[ID % 40] + counts[n];
}

static NOINLINE void bump(int *place, int by) { *place += by; }

KERNEL(generic_pointers) {
  int mine = 3;
  scratch[LOCAL_ID] = 5;
  bump(&mine, n);
  bump(ID % 3 == 0 ? (int *)&mine : ID % 3 == 1 ? (int *)&scratch[LOCAL_ID] : (int *)&OUT(int, 0), ID);
  OUT(int2, 1) = (int2)(mine, scratch[LOCAL_ID]);
}

KERNEL(tree_reduction) {
  scratch[LOCAL_ID] = ints[ID];
  for (size_t stride = get_local_size(0) / 2; stride > 0; stride /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (LOCAL_ID < stride)
      scratch[LOCAL_ID] += scratch[LOCAL_ID + stride];
  }
  if (LOCAL_ID == 0)
    out[get_group_id(0)] = scratch[0];
}

KERNEL(bitonic_sort) {
  local float keys[32];
  uint me = LOCAL_ID;
  keys[me] = floats[ID];
  for (uint run = 2; run <= get_local_size(0); run *= 2)
    for (uint gap = run / 2; gap; gap /= 2) {
      work_group_barrier(CLK_LOCAL_MEM_FENCE);
      float mine = keys[me], other = keys[me ^ gap];
      work_group_barrier(CLK_LOCAL_MEM_FENCE);
      keys[me] = (mine < other) == (!(me & gap) == !(me & run)) ? mine : other;
    }
  OUT(float, 0) = keys[me];
}

KERNEL(atomics) {
  int value = ints[ID];
  atomic_max(out, value);
  atomic_min((global uint *)out + 1, value);
  atomic_xor(out + 2, value);
  atomic_dec(out + 3);
  atom_add((global long *)out + 2, (long)value << 8);
  atomic_fetch_or_explicit((global atomic_int *)out + 6, 1 << ID % 20, memory_order_relaxed);
  for (int seen = 0, old; (old = atomic_cmpxchg(out + 7, seen, seen + ID)) != seen;)
    seen = old;
  int expected = ID & 1;
  OUT(int, 9) = atomic_compare_exchange_strong(&OUT(atomic_int, 8), &expected, value) + 2 * expected;
  OUT(int, 10) = atomic_exchange(&OUT(atomic_int, 8), n) + atomic_load(&OUT(atomic_int, 8));
}

int OVERLOAD intel_sub_group_shuffle_down(int, int, uint);
int OVERLOAD intel_sub_group_shuffle_up(int, int, uint);
float2 OVERLOAD intel_sub_group_shuffle(float2, uint);

KERNEL(subgroups) {
  int a = ints[ID], b = ints[ID + 64];
  OUT(long2, 0) = (long2)(sub_group_reduce_add(IN(long)), sub_group_scan_inclusive_max(IN(ulong)));
  OUT(float2, 2) = (float2)(sub_group_scan_exclusive_min(floats[ID]), sub_group_scan_inclusive_add(floats[ID]));
  OUT(int2, 3) = (int2)(intel_sub_group_shuffle_down(a, b, n), intel_sub_group_shuffle_up(a, b, 3));
  OUT(float2, 4) = intel_sub_group_shuffle(vload2(ID, floats), a & 15);
  OUT(double, 5) = sub_group_broadcast((double)a, n);
}

uint4 OVERLOAD intel_sub_group_block_read4(global const uint *);
void OVERLOAD intel_sub_group_block_write2(global uint *, uint2);

KERNEL(subgroup_blocks) {
  uint4 words = intel_sub_group_block_read4((global const uint *)ints + (ID / 16) * 64);
  intel_sub_group_block_write2((global uint *)out + (ID / 16) * 32, words.lo - words.wz);
}

KERNEL(tangled_control) {
  int state = ints[ID] & 7, total = 0;
  for (int round = 0; round < n; round++) {
    switch (state) {
    case 0: total += round;
    case 1: state += 3; continue;
    case 4: if (total > 20) goto done; break;
    case 7: if (round == 5) return; state = total % 3; break;
    default: while (state % 4) total += state++;
    }
    state = (state * 5 + round) & 7;
  }
  total = -total;
done:
  OUT(int, 0) = total;
}

KERNEL(binary_search_and_gcd) {
  uint low = 0, high = 1000, a = ints[ID], b = ints[ID + 1];
  while (low < high) {
    uint middle = (low + high) / 2;
    if (middle * middle < a % 900000) low = middle + 1; else high = middle;
  }
  while (b) {
    uint rest = a % b;
    a = b, b = rest;
  }
  OUT(uint2, 0) = (uint2)(low, a);
}

KERNEL(short_arms) {
  int x = ints[ID], chosen;
  float a = floats[ID], b = floats[ID + 1], result;
  switch (x & 3) { case 1: chosen = 5; break; case 2: chosen = 12; break; case 3: chosen = 31; break; default: chosen = 0; }
  OUT(int, 0) = chosen;
  switch (x >> 3 & 7) { case 0: result = a + b; break; case 1: result = a * b; break; default: result = -a; }
  OUT(float, 1) = result;
  if (x == 1) chosen = 5; else if (x == 7) chosen = 12; else if (x == 3) chosen = 31; else chosen = 0;
  OUT(int, 2) = chosen;
}

KERNEL(scans_of_doubles) {
  double x = ints[ID] >> 8;
  OUT(double4, 0) = (double4)(sub_group_scan_inclusive_add(x), sub_group_scan_exclusive_add(x),
                              sub_group_scan_inclusive_min(x), sub_group_scan_inclusive_max(x));
}

NOINLINE void put_anywhere(int *into, int index, int value) { into[index] = value; }

KERNEL(first_local_argument) {
  put_anywhere(scratch, LOCAL_ID, ints[ID]);
  put_anywhere(out, 16 * ID, 1);
  barrier(CLK_LOCAL_MEM_FENCE);
  OUT(int, 1) = scratch[0];
}

KERNEL(overlapping_copies) {
  OUT(int16, 0) = IN(int16);
  __builtin_memmove(&OUT(char, ints[ID] & 7), &OUT(char, ints[ID] >> 3 & 7), ID % 50);
  __builtin_memmove(&OUT(int, n & 3), &OUT(int, 0), 4 * n);
}

KERNEL(classes_of_floats) {
  float x = as_float(ints[ID] | (ID % 3 ? 0 : 0x7f800000)), y = ID % 5 ? floats[ID] : x;
  if (ID % 7 == 0) x = as_float(as_int(x) & 0xff800000);
  double wide = as_double((long)as_int(x) << 32 | (ID & 1));
  half narrow = as_half((short)(as_int(x) >> 16));
  OUT(int4, 0) = (int4)(__builtin_isfpclass(x, 0x264), __builtin_isfpclass(x, 0x91), __builtin_isfpclass(wide, 0x112),
                        __builtin_isfpclass(narrow, 0x20b));
  OUT(int4, 1) = (int4)(isequal(x, y), isnotequal(x, y), isgreater(x, y), isgreaterequal(x, y));
  OUT(int4, 2) = (int4)(isless((float2)(x, y), y), islessequal(x, y), islessgreater(x, y));
  OUT(int4, 3) = (int4)(isordered(x, y), isunordered(x, y), isnormal(x), as_int(bitselect(x, y, floats[ID + 1])));
}

// Unoptimised code keeps the pointers to payloads in memory, which the code generator refuses.
#ifdef __OPTIMIZE__
int *__builtin_IB_subgroup_createBlock2DAddressPayload(long, int, int, int, int, int, int, int, int);
void __builtin_IB_subgroup_addBlock2DAddressPayloadBlockY(int *, int);
short8 __builtin_IB_subgroup_block_read_ap_u8_m8k32v1(int *, int, int, int);
int8 __builtin_IB_subgroup_block_read_flat_transform_u8_k32(long, int, int, int, int2);
void __builtin_IB_subgroup_block_write_ap_u32_m8k16v1(int *, int, int, int8, int);
int8 OVERLOAD intel_sub_group_i8_i8_matrix_mad_k32(short8, int8, int8);

KERNEL(integer_matrices) {
  int *rows = __builtin_IB_subgroup_createBlock2DAddressPayload((long)ints, 63, 63, 63, 0, ID / 16, 32, 8, 1);
  int8 sums = 0;
  for (int i = 0; i < n; i += 4) {
    int8 columns = __builtin_IB_subgroup_block_read_flat_transform_u8_k32((long)ints, 63, 63, 63, (int2)(i, 3));
    sums = intel_sub_group_i8_i8_matrix_mad_k32(__builtin_IB_subgroup_block_read_ap_u8_m8k32v1(rows, 4, 0, 0), columns, sums);
    __builtin_IB_subgroup_addBlock2DAddressPayloadBlockY(rows, 8);
  }
  int *tile = __builtin_IB_subgroup_createBlock2DAddressPayload((long)out, 255, 6, 255, ID / 16 * 16, 0, 16, 8, 1);
  __builtin_IB_subgroup_block_write_ap_u32_m8k16v1(tile, 0, 0, sums, 0);
}
#endif

// The two pointers are the same in some lanes, which the compiler cannot tell.
KERNEL(neighbours_that_alias) {
  global int *p = &OUT(int, 0), *q = p + (ints[ID] & 3);
  p[0] = 1, p[1] = 2, p[2] = 3, p[3] = 4;
  int a = p[0];
  q[0] = 10;
  int b = p[1];
  p[4] = a, p[5] = b;
  int c = q[2];
  p[6] = c, p[7] = q[3];
  ((global short *)p)[9] = 77;
  p[9] = p[4], p[8] = p[3];
  ((global uchar *)q)[41] = a, ((global uchar *)p)[42] = b, ((global uchar *)q)[42] = c, ((global uchar *)q)[43] = 5;
}

KERNEL(indices_that_wrap) {
  uchar i = ID + 250;
  uint j = ints[ID] | 0xfffffffe;
  int k = ID;
  OUT(int4, 0) = (int4)(ints[i], ints[(uchar)(i + 1)], ints[(j + 2) & 1023], ints[j + 3]);
  OUT(int4, 1) = (int4)(ints[k + 1], ints[k * 3 - n + 20], ints[(k | 1) + 1], ints[(short)(k << 10) / 1024 + 40]);
}

KERNEL(small_ranges) {
  long small = LOCAL_ID, negative = (short)ints[ID], large = (uint)ints[ID], sum = 0;
  for (long i = -small; i < 3; i += 2) sum += i * negative;
  OUT(long4, 0) = (long4)(sum, large * small - negative, (large + negative) >> 3, negative / (small + 1) + large % (small + 7));
  OUT(int4, 2) = (int4)(small * 37 / 3, (ushort)ints[ID] % 1000u, large > negative, large < small + 0x7ffffff0);
  OUT(int4, 3) = (int4)((negative << 15) >> (small & 7), (uchar)ints[ID] * ints[n], large / 7, (ulong)negative > small);
}

static int swap_ends(int *array, int last) {
  int first = array[0];
  array[0] = array[last], array[last] = first;
  return first;
}

KERNEL(arrays_in_registers) {
  union { int dwords[4]; uchar bytes[16]; long qwords[2]; } mixed = {{n, 2, ints[ID], 4}};
  int counts[6] = {0}, copy[6];
  for (int i = 0; i < (ints[ID] & 7); i++) {
    counts[(ID + i) % 6] += i + 1;
    mixed.bytes[i * 2] ^= ID;
    if (i & 1) counts[n % 6] = n;
  }
  __builtin_memcpy(copy, counts, sizeof copy);
  copy[1] += swap_ends(counts, ID % 6);
  vstore2((int2)(7, 8), ID & 1, counts + 1);
  OUT(int8, 0) = (int8)(vload4(0, counts), vload2(2, counts), copy[1], copy[ID % 6]);
  OUT(long2, 2) = (long2)(mixed.qwords[ID & 1], mixed.qwords[0]);
}

KERNEL(unaligned_runs) {
  global const uchar *bytes = (global const uchar *)ints + n;
  vstore16(vload16(0, bytes) + (uchar)ID, 0, (global uchar *)&OUT(int, 0) + 1);
  vstore3(vload3(ID, bytes), 7, (global uchar *)&OUT(int, 0));
  if (LOCAL_ID == 0) vstore16(vload16(1, (global const short *)ints + n), 0, (local short *)scratch + 1);
  barrier(CLK_LOCAL_MEM_FENCE);
  OUT(short16, 1) = vload16(0, (local short *)scratch + 1);
}

KERNEL(logic_and_masks) {
  int a = ints[ID], b = ints[ID + 1], c = ints[n];
  OUT(int4, 0) = (int4)((a & b) | (~a & c), (a ^ b ^ c) & ~b, ((a | 5) & -9) ^ b, (a & 0x12345678) | (b & c));
  OUT(int4, 1) = isless(vload4(ID, floats), (float4)floats[n]) ^ (vload4(ID, ints) != 0);
  OUT(ulong2, 2) = (ulong2)(rotate((ulong)a * b, (ulong)c), hadd(IN(long), (long)a << 32));
  OUT(int, 12) = a > 0 ? clz(a) : b < 0 ? c + 1 : a * b;
}
