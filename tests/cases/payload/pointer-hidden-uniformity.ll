; All lanes take the same way, but that cannot be seen. The source of the copy needs no second one.
; payload-copies-at-most: 1
; loop-moves-at-most: 1
target triple = "spir64-unknown-unknown"

define spir_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %n) !intel_reqd_sub_group_size !0 {
entry:
  %base = ptrtoint ptr addrspace(1) %in to i64
  %lane = call spir_func i32 @_Z22get_sub_group_local_idv()
  %limit = lshr i32 %lane, 4
  %p = call ptr @llvm.genx.GenISA.LSC2DBlockCreateAddrPayload.p0(i64 %base, i32 255, i32 63, i32 255, i32 0, i32 0, i32 16, i32 2, i32 1)
  %first = call ptr @llvm.genx.GenISA.LSC2DBlockCreateAddrPayload.p0(i64 %base, i32 255, i32 63, i32 255, i32 16, i32 0, i32 16, i32 2, i32 1)
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %sum = phi <2 x i32> [ zeroinitializer, %entry ], [ %result, %latch ]
  %q = phi ptr [ %first, %entry ], [ %chosen, %latch ]
  %early = icmp eq i32 %i, %limit
  br i1 %early, label %latch, label %restart
restart:
  %fresh = call ptr @llvm.genx.GenISA.LSC2DBlockCopyAddrPayload.p0(ptr %p)
  br label %latch
latch:
  %chosen = phi ptr [ %q, %loop ], [ %fresh, %restart ]
  call void @llvm.genx.GenISA.LSC2DBlockSetAddrPayloadField.p0.i32(ptr %chosen, i32 6, i32 2, i1 true)
  %tile = call <2 x i32> @llvm.genx.GenISA.LSC2DBlockReadAddrPayload.v2i32.p0(ptr %chosen, i32 0, i32 0, i32 32, i32 16, i32 2, i32 1, i1 false, i1 false, i32 0)
  %result = add <2 x i32> %sum, %tile
  %next = add i32 %i, 2
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  %again = call <2 x i32> @llvm.genx.GenISA.LSC2DBlockReadAddrPayload.v2i32.p0(ptr %p, i32 0, i32 0, i32 32, i32 16, i32 2, i32 1, i1 false, i1 false, i32 0)
  %total = sub <2 x i32> %result, %again
  %slot = getelementptr <2 x i32>, ptr addrspace(1) %out, i32 %lane
  store <2 x i32> %total, ptr addrspace(1) %slot, align 8
  ret void
}

declare spir_func i32 @_Z22get_sub_group_local_idv()
declare ptr @llvm.genx.GenISA.LSC2DBlockCreateAddrPayload.p0(i64, i32, i32, i32, i32, i32, i32, i32, i32)
declare ptr @llvm.genx.GenISA.LSC2DBlockCopyAddrPayload.p0(ptr)
declare void @llvm.genx.GenISA.LSC2DBlockSetAddrPayloadField.p0.i32(ptr, i32, i32, i1)
declare <2 x i32> @llvm.genx.GenISA.LSC2DBlockReadAddrPayload.v2i32.p0(ptr, i32, i32, i32, i32, i32, i32, i1, i1, i32)

!0 = !{i32 16}
