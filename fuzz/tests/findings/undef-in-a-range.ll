; A call keeps its own `range`, even if the callee returns `undef`.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"
%Record = type { double }
declare i32 @__gxx_personality_v0(...)
declare i32 @unknown1(ptr , i32)
@alias_callback1 = alias i32 (ptr, i32), ptr @callback1
define i32 @callback0(ptr %a0, i32 %a1) {
  %v1 = call range(i32 2, -1) i32 @alias_callback1(ptr %a0, i32 %a1)
  %v2 = call i32 @callback2(ptr %a0, i32 %v1)
  ret i32 0
}
define i32 @callback1(ptr %a0, i32 %a1) {
  %v3 = call i32 @callback2(ptr null, i32 %a1)
  ret i32 %v3
}
define i32 @callback2(ptr %a0, i32 %a1) personality ptr @__gxx_personality_v0 {
  %v16 = alloca %Record, align 8
  %v3 = invoke i32 @unknown1(ptr %a0, i32 4) to label %normal4 unwind label %pad5
normal4:
  br label %join6
pad5:
  %v7 = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %v7
join6:
  %v19 = load i32, ptr %v16, align 4
  ret i32 %v19
}
