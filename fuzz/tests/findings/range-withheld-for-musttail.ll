; Knowing the callee of a `musttail` call keeps its range from being written.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"
@fn_slot2 = internal global ptr @callback3, align 8
define i32 @callback0(ptr %a0, i32 %a1) {
  %v6 = load ptr, ptr @fn_slot2, align 8
  %v7 = musttail call i32 %v6(ptr %a0, i32 %a1)
  ret i32 %v7
}
define i32 @callback3(ptr %a0, i32 range(i32 2, -1) %a1) {
  ret i32 %a1
}
