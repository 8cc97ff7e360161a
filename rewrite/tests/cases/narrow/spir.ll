; A helper that is called with three address spaces, one of them through a stack slot, as at -O0.
; in @k lacks: load float, ptr addrspace(4)
; in @k lacks: store float*ptr addrspace(4)
; in @k has: llvm.memcpy.p1.p3.i64(ptr addrspace(1) %g, ptr addrspace(3) @tile
; has: define internal spir_func ptr addrspace(1) @last(ptr addrspace(1) %p,
; has: define internal spir_func ptr addrspace(3) @last.as3(ptr addrspace(3) %p,
; has: define internal spir_func ptr @last.as0(ptr %p,
; in @last lacks: addrspace(4)
; in @last.as3 lacks: addrspace(4)
target triple = "spir64"

@tile = internal addrspace(3) global [8 x float] undef

define internal spir_func nonnull ptr addrspace(4) @last(ptr addrspace(4) nonnull %p, i64 %n) {
entry:
  %end = getelementptr float, ptr addrspace(4) %p, i64 %n
  br label %loop
loop:
  %q = phi ptr addrspace(4) [ %p, %entry ], [ %next, %loop ]
  store float 0.0, ptr addrspace(4) %q
  %next = getelementptr float, ptr addrspace(4) %q, i64 1
  %done = icmp eq ptr addrspace(4) %next, %end
  br i1 %done, label %exit, label %loop
exit:
  ret ptr addrspace(4) %q
}

define spir_kernel void @k(ptr addrspace(1) %g) {
  %own = alloca [4 x float]
  %slot = alloca ptr addrspace(4)
  %slot.cast = addrspacecast ptr %slot to ptr addrspace(4)
  %a = addrspacecast ptr addrspace(1) %g to ptr addrspace(4)
  store ptr addrspace(4) %a, ptr addrspace(4) %slot.cast
  %again = load ptr addrspace(4), ptr addrspace(4) %slot.cast
  %x = call spir_func ptr addrspace(4) @last(ptr addrspace(4) %again, i64 4)
  %y = call spir_func ptr addrspace(4) @last(ptr addrspace(4) getelementptr (i8, ptr addrspace(4) addrspacecast (ptr addrspace(3) @tile to ptr addrspace(4)), i64 4), i64 4)
  %b = addrspacecast ptr %own to ptr addrspace(4)
  %z = call spir_func ptr addrspace(4) @last(ptr addrspace(4) %b, i64 4)
  %v = load float, ptr addrspace(4) %y
  store float %v, ptr addrspace(4) %x
  store float %v, ptr addrspace(4) %z
  call void @llvm.memcpy.p4.p4.i64(ptr addrspace(4) %a, ptr addrspace(4) addrspacecast (ptr addrspace(3) @tile to ptr addrspace(4)), i64 8, i1 false)
  ret void
}
