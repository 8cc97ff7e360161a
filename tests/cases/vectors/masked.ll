; vectors of pointers, with masked accesses of every kind
target datalayout = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-G1"
target triple = "spir64-unknown-unknown"
define spir_kernel void @k(ptr addrspace(1) %o, ptr addrspace(1) %a) {
entry:
  %p = getelementptr i32, ptr addrspace(1) %a, <5 x i24> <i24 4, i24 3, i24 2, i24 1, i24 0>
  %v = call <5 x i32> @llvm.masked.gather(<5 x ptr addrspace(1)> align 4 %p, <5 x i1> <i1 1, i1 0, i1 1, i1 1, i1 1>, <5 x i32> splat (i32 -1))
  call void @llvm.masked.store(<5 x i32> %v, ptr addrspace(1) align 4 %o, <5 x i1> <i1 1, i1 1, i1 1, i1 1, i1 0>)
  %w = call <4 x i32> @first(ptr addrspace(1) %a)
  %q = getelementptr i32, ptr addrspace(1) %o, <4 x i64> <i64 9, i64 10, i64 11, i64 13>
  call void @llvm.masked.scatter(<4 x i32> %w, <4 x ptr addrspace(1)> align 4 %q, <4 x i1> <i1 1, i1 1, i1 0, i1 1>)
  ret void
}
define internal <4 x i32> @first(ptr addrspace(1) %a) {
  %v = call <7 x i32> @llvm.masked.load(ptr addrspace(1) align 4 %a, <7 x i1> <i1 1, i1 0, i1 1, i1 1, i1 0, i1 0, i1 0>, <7 x i32> splat (i32 7))
  %w = shufflevector <7 x i32> %v, <7 x i32> poison, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  ret <4 x i32> %w
}
