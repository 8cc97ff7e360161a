; Calls through pointers, callbacks, recursion and annotated globals.
; carries: @first must=tag_a may=tag_a
; carries: @second must= may=tag_a
; carries: @recursive must=tag_a may=tag_a
; carries: @thread must=tag_b may=tag_b
; carries: @global must=tag_b,tag_a may=tag_a,tag_b
; carries: @other_global must= may=
target triple = "x86_64-unknown-linux-gnu"
@table = internal constant [2 x ptr] [ptr @first, ptr @second]
@g = internal global i32 0
@h = internal global i32 0
@llvm.global.annotations = appending global [2 x { ptr, ptr, ptr, i32, ptr }] [
  { ptr, ptr, ptr, i32, ptr } { ptr @g, ptr @b, ptr null, i32 1, ptr null },
  { ptr, ptr, ptr, i32, ptr } { ptr @g, ptr @a, ptr null, i32 1, ptr null }], section "llvm.metadata"
declare i32 @pthread_create(ptr, ptr, ptr, ptr)

define internal void @first(i32 %x) {
  ret void
}

define internal ptr @thread(ptr %x) {
  ret ptr null
}

define internal void @recursive(i32 %x) {
  call void @recursive(i32 %x)
  ret void
}

define i32 @main(i32 %argc, ptr %argv) {
  %id = alloca i64
  %x = call i32 @llvm.annotation.i32.p0(i32 %argc, ptr @a, ptr null, i32 1)
  %entry = getelementptr [2 x ptr], ptr @table, i32 0, i32 %argc
  %callee = load ptr, ptr %entry
  call void %callee(i32 %x)
  call void @second(i32 0)
  %p = call ptr @llvm.ptr.annotation.p0.p0(ptr %argv, ptr @b, ptr null, i32 1, ptr null)
  %status = call i32 @pthread_create(ptr %id, ptr null, ptr @thread, ptr %p)
  call void @global(ptr @g)
  call void @other_global(ptr @h)
  call void @recursive(i32 %x)
  ret i32 0
}

define internal void @second(i32 %x) {
  ret void
}
define internal void @global(ptr %x) {
  ret void
}
define internal void @other_global(ptr %x) {
  ret void
}

@a = private constant [6 x i8] c"tag_a\00", section "llvm.metadata"
@b = private constant [6 x i8] c"tag_b\00", section "llvm.metadata"
