; An indirect call gets the `dereferenceable` of its target, even if that has a frame.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"
%Record = type { ptr, i32, i32, ptr, double }
@record0 = global %Record { ptr null, i32 0, i32 7, ptr @callback1, double 1.5 }, align 8
define dereferenceable(4) ptr @callback0(ptr %a0, i32 %a1) {
  %v26 = alloca %Record, align 8
  ret ptr %v26
}
define ptr @callback1(ptr %a0, i32 %a1) {
  ret ptr @record0
}
define ptr @f5(ptr %a0) {
  %v1 = icmp ne ptr %a0, null
  %v2 = select i1 %v1, ptr @callback1, ptr @callback0
  %v3 = call ptr %v2(ptr %a0, i32 5)
  ret ptr %v3
}
