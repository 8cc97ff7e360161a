; must-not: @f arg0 initializes((0, 4))
; why: The callee may keep the pointer and jump back before it writes.
@buf = global [200 x i8] zeroinitializer, align 16
@keep = global ptr null
declare i32 @_setjmp(ptr) returns_twice
declare void @g(ptr initializes((0, 4)))
define i32 @f(ptr %p) {
 %j = call i32 @_setjmp(ptr @buf)
 %z = icmp eq i32 %j, 0
 br i1 %z, label %a, label %b
a:
 call void @g(ptr %p)
 ret i32 0
b:
 %q = load ptr, ptr @keep
 %v = load i32, ptr %q
 store i32 1, ptr %p
 ret i32 %v
}
