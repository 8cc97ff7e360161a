; an integer of an odd width, a parameter and a function
target datalayout = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-G1"
target triple = "spir64-unknown-unknown"
%S = type { i32, i32, i32 }
@A = private unnamed_addr addrspace(1) constant [5 x i8] c"tagA\00", section "llvm.metadata"
@B = private unnamed_addr addrspace(1) constant [5 x i8] c"tagB\00", section "llvm.metadata"
@C = private unnamed_addr addrspace(1) constant [5 x i8] c"tagC\00", section "llvm.metadata"
@llvm.global.annotations = appending global [1 x { ptr, ptr addrspace(1), ptr addrspace(1), i32, ptr addrspace(1) }] [{ ptr, ptr addrspace(1), ptr addrspace(1), i32, ptr addrspace(1) } { ptr @f, ptr addrspace(1) @C, ptr addrspace(1) null, i32 1, ptr addrspace(1) null }], section "llvm.metadata"
define internal spir_func i32 @f(ptr addrspace(1) %p) {
  call void @llvm.var.annotation.p1.p1(ptr addrspace(1) %p, ptr addrspace(1) @A, ptr addrspace(1) null, i32 1, ptr addrspace(1) null)
  %n = load i24, ptr addrspace(1) %p, align 4
  %m = call i24 @llvm.annotation.i24.p1(i24 %n, ptr addrspace(1) @B, ptr addrspace(1) null, i32 1)
  %r = zext i24 %m to i32
  ret i32 %r
}
define spir_kernel void @k(ptr addrspace(1) %o, ptr addrspace(1) %a) {
entry:
  %r = call spir_func i32 @f(ptr addrspace(1) %a)
  store i32 %r, ptr addrspace(1) %o, align 4
  ret void
}
