; must: @through_callee ret range(i32 5, 6)
; must: @get ret range(i32 7, 8)
; must-not: @other_field ret range(i32 5, 6)
; must-not: @restarted ret range(i32 5, 6)
; must-not: @perhaps ret range(i32 5, 6)
; why: A load yields what was stored in its field, and not undef, only if a store to it has surely run in this lifetime.
declare noalias ptr @malloc(i64) allockind("alloc,uninitialized") allocsize(0) "alloc-family"="malloc"
declare void @llvm.lifetime.start.p0(ptr)
define internal void @set(ptr %p) {
  store i32 5, ptr %p
  ret void
}
define i32 @through_callee() {
  %slot = alloca i32
  call void @set(ptr %slot)
  %v = load i32, ptr %slot
  ret i32 %v
}
define internal i32 @get(ptr %pair) {
  %second = getelementptr inbounds i8, ptr %pair, i64 4
  %v = load i32, ptr %second
  ret i32 %v
}
define i32 @on_the_heap() {
  %pair = call ptr @malloc(i64 8)
  %second = getelementptr inbounds i8, ptr %pair, i64 4
  store i32 7, ptr %second
  %v = call i32 @get(ptr %pair)
  ret i32 %v
}
define i32 @other_field() {
  %pair = alloca [2 x i32]
  %second = getelementptr inbounds i8, ptr %pair, i64 4
  call void @set(ptr %pair)
  %v = load i32, ptr %second
  call void @set(ptr %second)
  ret i32 %v
}
define i32 @restarted() {
  %slot = alloca i32
  call void @llvm.lifetime.start.p0(ptr %slot)
  call void @set(ptr %slot)
  call void @llvm.lifetime.start.p0(ptr %slot)
  %v = load i32, ptr %slot
  ret i32 %v
}
define i32 @perhaps(i1 %c) {
entry:
  %slot = alloca i32
  br i1 %c, label %write, label %read
write:
  call void @set(ptr %slot)
  br label %read
read:
  %v = load i32, ptr %slot
  ret i32 %v
}
