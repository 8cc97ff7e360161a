; must-not: @f ret range(i32 5, 6)
; must-not: @g ret range(i32 5, 6)
; why: A copy of `undef` undoes an earlier store, and a range would make poison of it.
@k = private constant { i32, i32 } { i32 undef, i32 7 }
define i32 @f() {
 %a = alloca { i32, i32 }
 store i32 5, ptr %a
 call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr @k, i64 8, i1 false)
 %v = load i32, ptr %a
 ret i32 %v
}
define internal void @init(ptr %p) {
 call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr @k, i64 8, i1 false)
 ret void
}
define i32 @g(i1 %c) {
 %a = alloca { i32, i32 }
 call void @init(ptr %a)
 br i1 %c, label %s, label %e
s:
 store i32 5, ptr %a
 br label %e
e:
 %v = load i32, ptr %a
 ret i32 %v
}
