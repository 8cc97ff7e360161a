; A `nonnull` result is not null, even if the body returns `undef`.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"
%Record = type { ptr, i32, i32, ptr, double }
@record_extern = external global %Record, align 8
@record0 = global %Record { ptr null, i32 2, i32 7, ptr @callback0, double 1.5 }, align 8
define nonnull ptr @callback0(ptr %a0, i32 %a1) {
  %v5 = icmp ult ptr %a0, @record_extern
  br i1 %v5, label %then7, label %else8
then7:
  ret ptr %a0
else8:
  %v29 = select i1 0, ptr @callback0, ptr @callback0
  %v34 = call ptr %v29(ptr @record0, i32 %a1)
  %v38 = call ptr @f1(ptr %a0, i32 %a1)
  ret ptr %v38
}
define ptr @f1(ptr %a0, i32 %a1) {
then5:
  br label %join7
join7:
  %v8 = phi ptr [ undef, %then5 ]
  ret ptr %v8
}
