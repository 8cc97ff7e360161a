; source: Microsoft's documentation of try-except
; must-not: @probe arg0 nonnull
; must-not: @probe fn willreturn
; must-not: @is_readable ret range(i32 1, 2)
; why: Under __try, a bad access leads to the handler.
target triple = "x86_64-pc-windows-msvc"
declare i32 @__C_specific_handler(...)
define internal i8 @probe(ptr %p) noinline nounwind {
  %v = load i8, ptr %p
  ret i8 %v
}
define i32 @is_readable(ptr %p) nounwind personality ptr @__C_specific_handler {
  %v = invoke i8 @probe(ptr %p) noinline to label %read unwind label %dispatch
read:
  ret i32 1
dispatch:
  %s = catchswitch within none [label %handler] unwind to caller
handler:
  %pad = catchpad within %s [ptr null]
  catchret from %pad to label %failed
failed:
  ret i32 0
}
