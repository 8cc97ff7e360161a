; An imported function has two addresses, and a large frame must not be inlined into a recursion.
; in @handle has: call i32 %
; in @handle lacks: @from_dll
; in @walk lacks: @spacious
; in @simple has: call i32 @own
target triple = "x86_64-pc-windows-msvc"
@handler = internal global ptr @from_dll
@visitor = internal global ptr @spacious
@plain = internal global ptr @own
declare dllimport i32 @from_dll(i32)
declare i32 @fill(ptr)
define internal i32 @own(i32 %n) {
  ret i32 %n
}
define void @use_own() {
  store ptr @own, ptr @handler
  ret void
}
define i32 @handle(i32 %n) {
  %f = load ptr, ptr @handler
  %r = call i32 %f(i32 %n)
  ret i32 %r
}
define internal i32 @spacious() {
  %buffer = alloca [512 x i8]
  %r = call i32 @fill(ptr %buffer)
  ret i32 %r
}
define void @walk() {
  %f = load ptr, ptr @visitor
  %r = call i32 %f()
  %more = icmp ne i32 %r, 0
  br i1 %more, label %again, label %end
again:
  call void @walk()
  call i32 @fill(ptr null)
  br label %end
end:
  ret void
}
define i32 @simple(i32 %n) {
  %f = load ptr, ptr @plain
  %r = call i32 %f(i32 %n)
  ret i32 %r
}
