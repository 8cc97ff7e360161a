// C = A * B for row-major half matrices, with float sums. A subgroup computes 16 x 32 elements of C.
// The blocks are read with the built-ins that Intel's compiler and Attrium both know.

ushort16 __builtin_IB_subgroup_block_read_flat_u16_m8k16v2(long base, int width, int height, int pitch, int2 at);
uint8 __builtin_IB_subgroup_block_read_flat_transform_u16_k16(long base, int width, int height, int pitch, int2 at);
float8 __attribute__((overloadable)) intel_sub_group_f16_f16_matrix_mad_k16(short8 a, int8 b, float8 sums);

#define READ_A(x, y) __builtin_IB_subgroup_block_read_flat_u16_m8k16v2((long)a, 2 * k - 1, m - 1, 2 * k - 1, (int2)(x, y))
#define READ_B(x, y) __builtin_IB_subgroup_block_read_flat_transform_u16_k16((long)b, 2 * n - 1, k - 1, 2 * n - 1, (int2)(x, y))
#define MAD(a, b, sums) intel_sub_group_f16_f16_matrix_mad_k16(as_short8(a), as_int8(b), sums)

__attribute__((intel_reqd_sub_group_size(16)))
kernel void gemm(global float *c, global const ushort *a, global const ushort *b, int m, int n, int k) {
  int column = get_group_id(0) * 32, row = get_group_id(1) * 16;
  float8 sums[2][2] = {{0, 0}, {0, 0}};
  for (int depth = 0; depth < k; depth += 32) {
    ushort16 rows[2] = {READ_A(depth, row), READ_A(depth, row + 8)};
#pragma unroll
    for (int j = 0; j < 2; j++) {
      uint8 near = READ_B(column + 16 * j, depth), far = READ_B(column + 16 * j, depth + 16);
#pragma unroll
      for (int i = 0; i < 2; i++)
        sums[i][j] = MAD(rows[i].hi, far, MAD(rows[i].lo, near, sums[i][j]));
    }
  }
  global float *out = c + row * n + column + get_sub_group_local_id();
#pragma unroll
  for (int i = 0; i < 2; i++)
#pragma unroll
    for (int r = 0; r < 8; r++, out += n) {
      out[0] = sums[i][0][r];
      out[16] = sums[i][1][r];
    }
}
