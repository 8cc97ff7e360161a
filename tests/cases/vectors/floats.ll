; floating-point intrinsics and an ordered reduction on five lanes
target datalayout = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-G1"
target triple = "spir64-unknown-unknown"
define spir_kernel void @k(ptr addrspace(1) %o, ptr addrspace(1) %a) {
entry:
  %v = load <5 x i32>, ptr addrspace(1) %a, align 4
  %f = sitofp <5 x i32> %v to <5 x float>
  %s = call <5 x float> @llvm.fmuladd(<5 x float> %f, <5 x float> %f, <5 x float> splat (float 1.0))
  %sum = call float @llvm.vector.reduce.fadd(float 0.0, <5 x float> %s)
  %max = call float @llvm.vector.reduce.fmax(<5 x float> %s)
  %x = fptoui float %sum to i100
  %y = fptosi float %max to i11
  %r = trunc i100 %x to i32
  %t = sext i11 %y to i32
  store i32 %r, ptr addrspace(1) %o, align 4
  %o1 = getelementptr i32, ptr addrspace(1) %o, i64 1
  store i32 %t, ptr addrspace(1) %o1, align 4
  ret void
}
