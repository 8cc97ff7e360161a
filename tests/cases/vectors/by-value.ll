; byval and sret of a struct with an odd vector, an unreachable block, and a use laid out before its definition
target datalayout = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-G1"
target triple = "spir64-unknown-unknown"
%S = type { i8, <5 x i32>, i24 }
define internal spir_func void @f(ptr sret(%S) %r, ptr byval(%S) %s) {
entry:
  br label %first
second:
  %p = phi %S [ %all, %first ], [ poison, %never ]
  %q = insertvalue %S %p, i24 9, 2
  store %S %q, ptr %r
  ret void
never:
  %self = add i24 %self, 1
  br label %second
first:
  %all = load %S, ptr %s
  br label %second
}
define spir_kernel void @k(ptr addrspace(1) %o, ptr addrspace(1) %a) {
entry:
  %s = alloca %S
  %r = alloca %S
  %v = load <5 x i32>, ptr addrspace(1) %a, align 4
  %all = insertvalue %S zeroinitializer, <5 x i32> %v, 1
  store %S %all, ptr %s
  call spir_func void @f(ptr sret(%S) %r, ptr byval(%S) %s)
  %lane = getelementptr %S, ptr %r, i32 0, i32 1, i32 4
  %x = load i32, ptr %lane
  store i32 %x, ptr addrspace(1) %o, align 4
  %last = getelementptr i8, ptr %r, i64 64
  %y = load i24, ptr %last
  %z = zext i24 %y to i32
  %o1 = getelementptr i32, ptr addrspace(1) %o, i64 1
  store i32 %z, ptr addrspace(1) %o1, align 4
  ret void
}
