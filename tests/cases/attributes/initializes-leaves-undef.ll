; source: LangRef
; must-not: @f ret range(i32 5, 6)
; why: The bytes that a callee with `initializes` does not write become `undef`.
define internal void @maybe(ptr initializes((0, 4)) %p, i1 %c) {
 br i1 %c, label %a, label %b
a:
 store i32 5, ptr %p
 br label %b
b:
 ret void
}
define i32 @f(i1 %c) {
 %a = alloca i32
 call void @maybe(ptr %a, i1 %c)
 %v = load i32, ptr %a
 ret i32 %v
}
