; What came round a loop in the first pass no longer does, once a callee is known not to return.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"
%Record = type { ptr, i32, i32, ptr, double }
@record0 = global %Record { ptr @record0, i32 0, i32 7, ptr @callback3, double 1.5 }, align 8
declare void @unknown0(ptr captures(ret: provenance), i32)
@record2 = constant %Record { ptr @record0, i32 0, i32 7, ptr @callback3, double 1.5 }, align 8
define ptr @f0(i32 %a0) {
entry:
  %v1 = call i32 @f2(i8 4, i32 5, ptr null)
  br label %loop2
loop2:
  %v4 = phi i32 [ %v1, %entry ], [ %a0, %loop2 ]
  %v7 = icmp sle i32 %v1, %v4
  %v13 = call i8 @f1(i1 %v7)
  br label %loop2
}
define i8 @f1(i1 %a0) {
entry:
  call void @unknown0(ptr @record2, i32 3)
  store i32 255, ptr null, align 4
  br label %loop2
loop2:
  %v4 = phi i8 [ -1, %entry ], [ %v6, %loop2 ]
  %v6 = lshr i8 %v4, 1
  br i1 0, label %loop2, label %exit3
exit3:
  ret i8 %v4
}
define i32 @f2(i8 %a0, i32 %a1, ptr %int2) {
  ret i32 %a1
}
declare ptr @callback3(ptr %a0, i32 %a1)
