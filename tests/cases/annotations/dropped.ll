; both results are dropped, and the field is used through another address
target datalayout = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-G1"
target triple = "spir64-unknown-unknown"
%S = type { i32, i32, i32 }
@A = private unnamed_addr addrspace(1) constant [5 x i8] c"tagA\00", section "llvm.metadata"
@B = private unnamed_addr addrspace(1) constant [5 x i8] c"tagB\00", section "llvm.metadata"
@C = private unnamed_addr addrspace(1) constant [5 x i8] c"tagC\00", section "llvm.metadata"
define spir_kernel void @k(ptr addrspace(1) %o, ptr addrspace(1) %a) {
entry:
  %s = alloca %S, align 4
  %n = load i32, ptr addrspace(1) %a, align 4
  %f = getelementptr inbounds %S, ptr %s, i32 0, i32 1
  %p = call ptr @llvm.ptr.annotation.p0.p1(ptr %f, ptr addrspace(1) @A, ptr addrspace(1) null, i32 1, ptr addrspace(1) null)
  %q = call ptr @llvm.ptr.annotation.p0.p1(ptr %f, ptr addrspace(1) @B, ptr addrspace(1) null, i32 1, ptr addrspace(1) null)
  store i32 %n, ptr %f, align 4
  %g = getelementptr inbounds %S, ptr %s, i32 0, i32 2
  store i32 5, ptr %g, align 4
  %again = getelementptr inbounds %S, ptr %s, i32 0, i32 1
  %r = load i32, ptr %again, align 4
  store i32 %r, ptr addrspace(1) %o, align 4
  ret void
}
