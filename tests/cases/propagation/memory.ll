; Slots, fields, copies and the heap.
; carries: @reloaded must=tag_a may=tag_a
; carries: @neighbour must= may=
; carries: @container must= may=
; carries: @copied must= may=tag_a
; carries: @copied_neighbour must= may=
; carries: @overwritten must= may=
; carries: @one_byte must= may=tag_b
; carries: @from_heap must=tag_b may=tag_b
; carries: @or_initial must= may=tag_a
; carries: @variable must=tag_b may=tag_b
; carries: @its_contents must= may=tag_b
target triple = "x86_64-unknown-linux-gnu"
%pair = type { ptr, ptr }
@kept = internal global ptr null
declare ptr @malloc(i64)

define internal void @put(ptr %slot, ptr %value) {
  store ptr %value, ptr %slot
  ret void
}

define i32 @main(i32 %argc, ptr %argv) {
  %one = alloca %pair
  %two = alloca %pair
  %slot = alloca ptr
  %number = alloca i32
  %named = alloca i32
  %p = call ptr @llvm.ptr.annotation.p0.p0(ptr %argv, ptr @a, ptr null, i32 1, ptr null)
  %second = getelementptr %pair, ptr %one, i32 0, i32 1
  call void @put(ptr %second, ptr %p)
  store ptr %argv, ptr %one
  call void @container(ptr %one)
  %r1 = load ptr, ptr %second
  call void @reloaded(ptr %r1)
  %r2 = load ptr, ptr %one
  call void @neighbour(ptr %r2)
  call void @llvm.memcpy.p0.p0.i64(ptr %two, ptr %one, i64 16, i1 false)
  %there = getelementptr %pair, ptr %two, i32 0, i32 1
  %r3 = load ptr, ptr %there
  call void @copied(ptr %r3)
  %r4 = load ptr, ptr %two
  call void @copied_neighbour(ptr %r4)
  store ptr %p, ptr %slot
  store ptr %argv, ptr %slot
  %r5 = load ptr, ptr %slot
  call void @overwritten(ptr %r5)
  %n = call i32 @llvm.annotation.i32.p0(i32 %argc, ptr @b, ptr null, i32 1)
  store volatile i32 %n, ptr %number
  %third = getelementptr i8, ptr %number, i64 2
  %r6 = load i8, ptr %third
  call void @one_byte(i8 %r6)
  %heap = call ptr @malloc(i64 4)
  store i32 %n, ptr %heap
  store ptr %p, ptr @kept
  call void @llvm.var.annotation.p0.p0(ptr %named, ptr @b, ptr null, i32 1, ptr null)
  call void @variable(ptr %named)
  %r7 = load i32, ptr %heap
  call void @from_heap(i32 %r7)
  %r8 = load ptr, ptr @kept
  call void @or_initial(ptr %r8)
  %r9 = load i32, ptr %named
  call void @its_contents(i32 %r9)
  ret i32 0
}

define internal void @reloaded(ptr %x) {
  ret void
}
define internal void @neighbour(ptr %x) {
  ret void
}
define internal void @container(ptr %x) {
  ret void
}
define internal void @copied(ptr %x) {
  ret void
}
define internal void @copied_neighbour(ptr %x) {
  ret void
}
define internal void @overwritten(ptr %x) {
  ret void
}
define internal void @one_byte(i8 %x) {
  ret void
}
define internal void @from_heap(i32 %x) {
  ret void
}
define internal void @or_initial(ptr %x) {
  ret void
}
define internal void @variable(ptr %x) {
  ret void
}
define internal void @its_contents(i32 %x) {
  ret void
}

@a = private constant [6 x i8] c"tag_a\00", section "llvm.metadata"
@b = private constant [6 x i8] c"tag_b\00", section "llvm.metadata"
