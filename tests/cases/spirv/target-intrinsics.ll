; The intrinsics of LLVM's own SPIR-V target.
; has: BuiltIn GlobalInvocationId
; has: BuiltIn NumWorkgroups
; has: %lane = OpLoad (Int 32 0) %__spirv_BuiltInSubgroupLocalInvocationId
; has: OpControlBarrier
; has: %shuffled = OpGroupNonUniformShuffle
; has: %largest = OpGroupNonUniformUMax
; has: %votes = OpGroupNonUniformBallot
; has: %local = OpGenericCastToPtrExplicit
; has: length
target triple = "spirv64"

define spir_func void @f(ptr addrspace(4) %p, i32 %dimension, <3 x float> %point) {
  %id = call i64 @llvm.spv.thread.id.i64(i32 %dimension)
  %groups = call i32 @llvm.spv.num.workgroups.i32(i32 1)
  %lane = call i32 @llvm.spv.subgroup.local.invocation.id()
  call void @llvm.spv.group.memory.barrier.with.group.sync()
  %shuffled = call i32 @llvm.spv.wave.readlane.i32(i32 %groups, i32 %lane)
  %largest = call i64 @llvm.spv.wave.reduce.umax.i64(i64 %id)
  %votes = call <4 x i32> @llvm.spv.wave.ballot(i1 true)
  %local = call ptr addrspace(3) @llvm.spv.generic.cast.to.ptr.explicit.p3(ptr addrspace(4) %p)
  %far = call float @llvm.spv.length.v3f32(<3 x float> %point)
  ret void
}
