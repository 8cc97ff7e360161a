; X is set once for each run of the inner loop, and two accesses share one payload.
; payload-copies-at-most: 0
; loop-moves-at-most: 4
target triple = "spir64-unknown-unknown"

define spir_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %n) !intel_reqd_sub_group_size !0 {
entry:
  %base = ptrtoint ptr addrspace(1) %in to i64
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %sum = phi <2 x i32> [ zeroinitializer, %entry ], [ %result, %latch ]
  br label %inner
inner:
  %j = phi i32 [ 0, %loop ], [ %after, %inner ]
  %after = add i32 %j, 2
  %upper = call <2 x i32> @llvm.genx.GenISA.LSC2DBlockRead.v2i32(i64 %base, i32 255, i32 63, i32 255, i32 %i, i32 %j, i32 32, i32 16, i32 2, i32 1, i1 false, i1 false, i32 0)
  %lower = call <2 x i32> @llvm.genx.GenISA.LSC2DBlockRead.v2i32(i64 %base, i32 255, i32 63, i32 255, i32 %i, i32 %after, i32 32, i32 16, i32 2, i32 1, i1 false, i1 false, i32 0)
  %tile = sub <2 x i32> %upper, %lower
  %tall = icmp slt i32 %after, 6
  br i1 %tall, label %inner, label %latch
latch:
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
declare <2 x i32> @llvm.genx.GenISA.LSC2DBlockRead.v2i32(i64, i32, i32, i32, i32, i32, i32, i32, i32, i32, i1, i1, i32)

!0 = !{i32 16}
