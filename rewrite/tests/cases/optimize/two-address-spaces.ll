; has: define internal*@sum4*(ptr addrspace(1)
; lacks: load float, ptr %
; has: load float, ptr addrspace(1) %p, align 16, !invariant.load
; has: load float, ptr addrspace(3) @sh, align 16
; lacks: addrspace(3) @sh, align 16, !invariant.load
; beyond-lto: %a = load float, ptr %p,
target triple = "nvptx64-nvidia-cuda"
; sum4 adds four adjacent floats. The kernel knows the pointer is global, read-only, unaliased, 16-aligned.
define internal float @sum4(ptr %p) noinline {
  %p1 = getelementptr inbounds i8, ptr %p, i64 4
  %p2 = getelementptr inbounds i8, ptr %p, i64 8
  %p3 = getelementptr inbounds i8, ptr %p, i64 12
  %a = load float, ptr %p, align 4
  %b = load float, ptr %p1, align 4
  %c = load float, ptr %p2, align 4
  %d = load float, ptr %p3, align 4
  %ab = fadd float %a, %b
  %cd = fadd float %c, %d
  %s = fadd float %ab, %cd
  ret float %s
}
define ptx_kernel void @k(ptr noalias align 16 %in, ptr noalias %out) {
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %i = zext i32 %t to i64
  %q = getelementptr inbounds [4 x float], ptr %in, i64 %i
  %s = call float @sum4(ptr %q)
  %w = getelementptr inbounds float, ptr %in, i64 %i
  %x = load float, ptr %w, align 4
  %r = fmul float %s, %x
  %o = getelementptr inbounds float, ptr %out, i64 %i
  store float %r, ptr %o, align 4
  ret void
}
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
@sh = internal addrspace(3) global [4 x float] undef, align 16
define ptx_kernel void @k2(ptr %out, float %v) {
  store float %v, ptr addrspace(3) @sh
  %s = call float @sum4(ptr addrspacecast (ptr addrspace(3) @sh to ptr))
  store float %s, ptr %out
  ret void
}
