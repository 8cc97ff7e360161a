; comparisons packed into an integer, and vectors of booleans in memory
target datalayout = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-G1"
target triple = "spir64-unknown-unknown"
define spir_kernel void @k(ptr addrspace(1) %o, ptr addrspace(1) %a) {
entry:
  %slot = alloca <8 x i1>
  %v = load <6 x i32>, ptr addrspace(1) %a, align 4
  %c = icmp ugt <6 x i32> %v, splat (i32 12)
  %bits = bitcast <6 x i1> %c to i6
  %r = zext i6 %bits to i32
  store i32 %r, ptr addrspace(1) %o, align 4
  store <8 x i1> <i1 1, i1 0, i1 1, i1 0, i1 0, i1 1, i1 0, i1 1>, ptr %slot
  %byte = load i8, ptr %slot
  %s = zext i8 %byte to i32
  %o1 = getelementptr i32, ptr addrspace(1) %o, i64 1
  store i32 %s, ptr addrspace(1) %o1, align 4
  ret void
}
