; CUDA's kernels, launch bounds and barriers, as clang wrote them before LLVM 21.
source_filename = "nvvm"

@texture = global i64 0

declare void @llvm.nvvm.barrier0()
declare void @llvm.nvvm.bar.sync(i32)
declare i32 @llvm.nvvm.brev32(i32)
declare float @llvm.nvvm.fabs.f(float)
declare float @llvm.nvvm.ex2.approx.ftz.f(float)
declare float @llvm.nvvm.atomic.load.add.f32.p0(ptr, float)
declare i32 @llvm.nvvm.atomic.load.inc.32.p0(ptr, i32)
declare i32 @llvm.nvvm.ldg.global.i.i32.p0(ptr, i32)

define void @kernel(ptr %p, ptr byval(i64) %q) {
  call void @llvm.nvvm.barrier0()
  call void @llvm.nvvm.bar.sync(i32 1)
  %1 = call i32 @llvm.nvvm.ldg.global.i.i32.p0(ptr %p, i32 4)
  %2 = call i32 @llvm.nvvm.brev32(i32 %1)
  %3 = call i32 @llvm.nvvm.atomic.load.inc.32.p0(ptr %p, i32 %2)
  %4 = call float @llvm.nvvm.atomic.load.add.f32.p0(ptr %p, float 1.0)
  %5 = call float @llvm.nvvm.fabs.f(float %4)
  %6 = call float @llvm.nvvm.ex2.approx.ftz.f(float %5)
  ret void
}

!nvvm.annotations = !{!0, !1, !2, !2}
!0 = !{ptr @kernel, !"kernel", i32 1, !"maxntidy", i32 4, !"other", i32 1, !"grid_constant", !{i32 2}}
!1 = !{ptr @kernel, !"minctasm", i32 1, !"reqntidx", i32 3, !"maxntidx", i32 8, !"align", i32 131088}
!2 = !{ptr @texture, !"texture", i32 1}
