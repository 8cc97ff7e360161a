; A frame must not grow if it may repeat: by its own calls, through another file, or inlined into a recursive caller.
; in @direct has: @malloc
; in @through_outside has: @malloc
; in @inlinable has: @malloc
; in @apart lacks: @malloc
; in @prints lacks: @malloc
declare noalias ptr @malloc(i64)
declare void @free(ptr)
declare void @fill(ptr captures(none)) nofree nocallback
declare i1 @more() nocallback
declare void @visit()
declare i32 @putchar(i32)
define void @direct() {
  %p = call ptr @malloc(i64 16)
  call void @fill(ptr %p)
  call void @free(ptr %p)
  %again = call i1 @more()
  br i1 %again, label %deeper, label %end
deeper:
  call void @direct()
  call void @inlinable()
  call void @apart()
  br label %end
end:
  ret void
}
define void @through_outside() {
  %p = call ptr @malloc(i64 16)
  call void @fill(ptr %p)
  call void @free(ptr %p)
  call void @visit()
  ret void
}
define internal void @inlinable() {
  %p = call ptr @malloc(i64 16)
  call void @fill(ptr %p)
  call void @free(ptr %p)
  ret void
}
define internal void @apart() noinline {
  %p = call ptr @malloc(i64 16)
  call void @fill(ptr %p)
  call void @free(ptr %p)
  ret void
}
define void @prints() {
  %p = call ptr @malloc(i64 16)
  call void @fill(ptr %p)
  call void @free(ptr %p)
  call i32 @putchar(i32 10)
  ret void
}
