; A range is rounded on a cycle, and is not once @callback4 is weak.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"
@fn_table = internal global [2 x ptr] [ptr @callback5, ptr @callback4], align 8
define i32 @callback0(ptr %a0, i32 %a1) {
  %v15 = call i32 @callback4(ptr %a0, i32 %a1)
  ret i32 %a1
}
define i32 @callback2(ptr %a0, i32 %a1) {
  %v2 = icmp ult i32 %a1, 8
  br i1 %v2, label %then3, label %else4
then3:
  %v7 = getelementptr ptr, ptr @fn_table, i32 0
  %v8 = load ptr, ptr %v7, align 8
  %v9 = call i32 %v8(ptr %a0, i32 %a1)
  ret i32 %v9
else4:
  ret i32 0
}
define internal i32 @callback4(ptr %a0, i32 %a1) {
  %v1 = add i32 %a1, -1
  %v2 = icmp ult i32 %v1, 8
  br i1 %v2, label %then3, label %else4
then3:
  %v7 = getelementptr ptr, ptr @fn_table, i32 %a1
  %v8 = load ptr, ptr %v7, align 8
  %v9 = call i32 %v8(ptr %a0, i32 %v1)
  ret i32 %v9
else4:
  ret i32 %a1
}
define internal i32 @callback5(ptr %a0, i32 %a1) {
  ret i32 %a1
}
