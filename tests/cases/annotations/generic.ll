; a chain on a generic pointer, whose address space is narrowed, to a field of an illegal type
target datalayout = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-G1"
target triple = "spir64-unknown-unknown"
%S = type { i32, i32, i32 }
@A = private unnamed_addr addrspace(1) constant [5 x i8] c"tagA\00", section "llvm.metadata"
@B = private unnamed_addr addrspace(1) constant [5 x i8] c"tagB\00", section "llvm.metadata"
@C = private unnamed_addr addrspace(1) constant [5 x i8] c"tagC\00", section "llvm.metadata"
%T = type { i8, <6 x i32> }
define spir_kernel void @k(ptr addrspace(1) %o, ptr addrspace(1) %a) {
entry:
  %s = alloca %T
  %v = load <6 x i32>, ptr addrspace(1) %a, align 4
  %g = addrspacecast ptr %s to ptr addrspace(4)
  %f = getelementptr inbounds %T, ptr addrspace(4) %g, i32 0, i32 1
  %p = call ptr addrspace(4) @llvm.ptr.annotation.p4.p1(ptr addrspace(4) %f, ptr addrspace(1) @A, ptr addrspace(1) null, i32 1, ptr addrspace(1) null)
  %q = call ptr addrspace(4) @llvm.ptr.annotation.p4.p1(ptr addrspace(4) %p, ptr addrspace(1) @B, ptr addrspace(1) null, i32 1, ptr addrspace(1) null)
  store <6 x i32> %v, ptr addrspace(4) %q
  %r = load i32, ptr addrspace(4) %q, align 4
  store i32 %r, ptr addrspace(1) %o, align 4
  ret void
}
