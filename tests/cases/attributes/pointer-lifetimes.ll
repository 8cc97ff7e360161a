; must: @reader arg0 dereferenceable(16)
; must: @reader arg0 align 16
; must-not: @late_reader arg0 dereferenceable(1)
; must-not: @dangling ret dereferenceable(1)
; must-not: @endless arg0 nonnull
; has: load i32, ptr %element, align 4
; has: call void @sink(ptr noundef nonnull align 16 dereferenceable(16) %array)
; why: A size holds only until something may be freed, and a use proves nothing at the entry if the way to it may never end.
declare void @sink(ptr)
define internal i32 @reader(ptr %p, i64 %i) {
  %element = getelementptr inbounds i32, ptr %p, i64 %i
  %v = load i32, ptr %element, align 1
  ret i32 %v
}
define internal void @late_reader(ptr %p) {
  ret void
}
define void @caller(i64 %i, ptr %heap) {
  %array = alloca [4 x i32], align 16
  call i32 @reader(ptr %array, i64 %i)
  call void @sink(ptr %array)
  store i32 0, ptr %heap
  call void @sink(ptr %heap)
  call void @late_reader(ptr %heap)
  ret void
}
define ptr @dangling() {
  %slot = alloca i64
  ret ptr %slot
}
define void @endless(ptr %p) {
  call void @endless(ptr %p)
  store i8 0, ptr %p
  ret void
}
