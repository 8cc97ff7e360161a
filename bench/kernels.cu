// Kernels for bench/cuda. Each reads 4 floats a thread from `in`, writes one to `out`, and calls a helper that
// is not inlined. No CUDA header is needed.
#define KERNEL extern "C" __attribute__((global)) void
#define HELPER static __attribute__((device, noinline))
#define SHARED __attribute__((shared))

constexpr int BLOCK = 256;

static __attribute__((device)) int thread() { return __nvvm_read_ptx_sreg_tid_x(); }
static __attribute__((device)) long item() { return (long)__nvvm_read_ptx_sreg_ctaid_x() * BLOCK + thread(); }

struct __attribute__((aligned(16))) Quad {
  float part[4];
};

HELPER float sum(const float *p) { return (p[0] + p[1]) + (p[2] + p[3]); }

HELPER float dot(const float *a, const float *b, int count) {
  float total = 0;
  for (int i = 0; i < count; i++) total += a[i] * b[i];
  return total;
}

HELPER void put(float *to, float value) { *to = value; }

// Only the kernel knows that the four floats are global, aligned and never written.
KERNEL quads(const Quad *__restrict__ in, float *__restrict__ out) {
  const Quad *aligned = (const Quad *)__builtin_assume_aligned(in, 16);
  out[item()] = sum(aligned[item()].part);
}

// One helper works on global and on shared memory.
KERNEL tiles(const float *__restrict__ in, float *__restrict__ out) {
  SHARED float tile[BLOCK + 32];
  put(tile + thread(), dot(in + 4 * item(), in + 4 * item(), 4));
  if (thread() < 32) put(tile + BLOCK + thread(), 1);
  __syncthreads();
  put(out + item(), dot(tile + thread(), tile, 32));
}
