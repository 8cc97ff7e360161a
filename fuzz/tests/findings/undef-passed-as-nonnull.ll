; A `nonnull` parameter is not null, even if its callers pass `undef`.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"
%Record = type { ptr, i32, i32, ptr, double }
@record0 = global %Record { ptr @record1, i32 2, i32 7, ptr @fn_unknown, double 1.5 }, align 8
@record1 = global %Record { ptr @record0, i32 0, i32 7, ptr @fn_unknown, double 1.5 }, align 8
declare i32 @fn_unknown(ptr, i32)
define void @f0() {
  %v1 = call i1 @f2(ptr undef, ptr @record0, ptr @record1)
  ret void
}
define internal i1 @f2(ptr nonnull %a0, ptr %a1, ptr %a2) {
  %v3 = call i1 @f4(ptr align 8 %a1, ptr %a0)
  ret i1 %v3
}
declare i1 @f4(ptr align 8 %a0, ptr %a1)
