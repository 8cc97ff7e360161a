; Both arms run, one after the other. An update in place in each would move the payload twice.
; payload-copies-at-most: 2
; loop-moves-at-most: 0
target triple = "spir64-unknown-unknown"

define spir_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %n) !intel_reqd_sub_group_size !0 {
entry:
  %base = ptrtoint ptr addrspace(1) %in to i64
  %lane = call spir_func i32 @_Z22get_sub_group_local_idv()
  %first = call <8 x i32> @llvm.genx.GenISA.LSC2DBlockCreateAddrPayload(i64 %base, i32 255, i32 63, i32 255, i32 0, i32 0, i32 16, i32 2, i32 1)
  %low = icmp ult i32 %lane, 5
  br i1 %low, label %some, label %others
some:
  %p = call <8 x i32> @llvm.genx.GenISA.LSC2DBlockSetBlockXY(<8 x i32> %first, i32 %n, i1 true, i1 false)
  br label %done
others:
  %q = call <8 x i32> @llvm.genx.GenISA.LSC2DBlockSetBlockXY(<8 x i32> %first, i32 %n, i1 true, i1 false)
  br label %done
done:
  %moved = phi <8 x i32> [ %p, %some ], [ %q, %others ]
  %result = call <2 x i32> @llvm.genx.GenISA.LSC2DBlockReadAddrPayload.v2i32(<8 x i32> %moved, i32 0, i32 0, i32 32, i32 16, i32 2, i32 1, i1 false, i1 false, i32 0)
  %slot = getelementptr <2 x i32>, ptr addrspace(1) %out, i32 %lane
  store <2 x i32> %result, ptr addrspace(1) %slot, align 8
  ret void
}

declare spir_func i32 @_Z22get_sub_group_local_idv()
declare <8 x i32> @llvm.genx.GenISA.LSC2DBlockCreateAddrPayload(i64, i32, i32, i32, i32, i32, i32, i32, i32)
declare <8 x i32> @llvm.genx.GenISA.LSC2DBlockSetBlockXY(<8 x i32>, i32, i1, i1)
declare <2 x i32> @llvm.genx.GenISA.LSC2DBlockReadAddrPayload.v2i32(<8 x i32>, i32, i32, i32, i32, i32, i32, i1, i1, i32)

!0 = !{i32 16}
