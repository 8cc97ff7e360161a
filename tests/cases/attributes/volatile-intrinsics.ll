; source: LangRef
; must-not: @poll fn willreturn
; must-not: @poll fn nosync
; must-not: @pattern fn memory(argmem: write)
; must-not: @pattern arg0 captures(none)
; why: The matrix and pattern intrinsics have a volatile flag too, and polling a volatile location for ever is progress.
define void @poll(ptr %p) mustprogress {
entry:
  br label %loop
loop:
  %m = call <1 x i32> @llvm.matrix.column.major.load.v1i32.i64(ptr %p, i64 1, i1 true, i32 1, i32 1)
  %v = extractelement <1 x i32> %m, i32 0
  %c = icmp eq i32 %v, 0
  br i1 %c, label %loop, label %out
out:
  ret void
}
define void @pattern(ptr %p) {
  call void @llvm.experimental.memset.pattern.p0.i32.i64(ptr %p, i32 1, i64 4, i1 true)
  ret void
}
