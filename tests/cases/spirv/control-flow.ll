; Dominators come first, dead blocks go, and a phi has one entry for each predecessor.
; has: %joined = OpPhi (Int 32 0) (Constant (Int 32 0) 1) %entry %late %first
; has: OpLoopMerge %exit %loop DontUnroll
; has: OpBranch %second
; lacks: %dead
target triple = "spir64"

define i32 @f(i64 %x, i1 %c) {
entry:
  switch i64 %x, label %first [i64 1, label %second i64 4294967296, label %second]
second:
  %joined = phi i32 [1, %entry], [1, %entry], [%late, %first], [%late, %first], [2, %dead]
  br label %loop
dead:
  br label %second
first:
  %late = trunc i64 %x to i32
  br i1 %c, label %second, label %second
loop:
  %i = phi i32 [%joined, %second], [%next, %loop]
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 9
  br i1 %more, label %loop, label %exit, !llvm.loop !0
exit:
  ret i32 %next
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.disable"}
