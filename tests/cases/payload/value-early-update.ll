; The update stands before the last read of the old payload, but nothing needs it that soon.
; payload-copies-at-most: 0
; loop-moves-at-most: 0
target triple = "spir64-unknown-unknown"

define spir_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %n) !intel_reqd_sub_group_size !0 {
entry:
  %base = ptrtoint ptr addrspace(1) %in to i64
  %first = call <8 x i32> @llvm.genx.GenISA.LSC2DBlockCreateAddrPayload(i64 %base, i32 255, i32 63, i32 255, i32 0, i32 0, i32 16, i32 2, i32 1)
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi <2 x i32> [ zeroinitializer, %entry ], [ %result, %loop ]
  %p = phi <8 x i32> [ %first, %entry ], [ %moved, %loop ]
  %moved = call <8 x i32> @llvm.genx.GenISA.LSC2DBlockSetBlockXY(<8 x i32> %p, i32 2, i1 true, i1 false)
  %tile = call <2 x i32> @llvm.genx.GenISA.LSC2DBlockReadAddrPayload.v2i32(<8 x i32> %p, i32 0, i32 0, i32 32, i32 16, i32 2, i32 1, i1 false, i1 false, i32 0)
  %result = add <2 x i32> %sum, %tile
  %next = add i32 %i, 2
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  %lane = call spir_func i32 @_Z22get_sub_group_local_idv()
  %slot = getelementptr <2 x i32>, ptr addrspace(1) %out, i32 %lane
  store <2 x i32> %result, ptr addrspace(1) %slot, align 8
  ret void
}

declare spir_func i32 @_Z22get_sub_group_local_idv()
declare <8 x i32> @llvm.genx.GenISA.LSC2DBlockCreateAddrPayload(i64, i32, i32, i32, i32, i32, i32, i32, i32)
declare <8 x i32> @llvm.genx.GenISA.LSC2DBlockSetBlockXY(<8 x i32>, i32, i1, i1)
declare <2 x i32> @llvm.genx.GenISA.LSC2DBlockReadAddrPayload.v2i32(<8 x i32>, i32, i32, i32, i32, i32, i32, i1, i1, i32)

!0 = !{i32 16}
