; Finding one loop dead gives another no extra round of narrowing.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"
%Record = type { ptr, i32, i32, ptr, double }
@fn_slot0 = global ptr @fn_unknown, align 8
@record2 = constant %Record { ptr @record2, i32 1, i32 7, ptr @fn_unknown, double 1.5 }, align 8
declare ptr @fn_unknown(ptr, i32)
define ptr @f0() {
entry:
  br label %loop1
loop1:
  %v4 = phi i32 [ 5, %entry ], [ -1, %exit6 ]
  br label %loop5
loop5:
  %v7 = phi ptr [ @record2, %loop1 ], [ %v25, %loop5 ]
  %v18 = load ptr, ptr @fn_slot0, align 8
  %v23 = call ptr %v18(ptr %v7, i32 2)
  %v25 = load ptr, ptr %v7, align 8
  %v26 = icmp ne ptr %v25, null
  br i1 %v26, label %loop5, label %exit6
exit6:
  br label %loop1
}
