; @shrinks was too large to inline until a branch went, and @small never was. The tail call shows that LLVM has had its say.
; A choice among two callees is not made at nine calls.
; has: = { noinline
; lacks: noinline "small"
; in @many lacks: icmp
declare void @use(i32, i32)

define internal void @shrinks(i1 %logs) {
  call void @use(i32 0, i32 0)
  br i1 %logs, label %log, label %end
log:
  call void @use(i32 1, i32 0)
  call void @use(i32 1, i32 1)
  call void @use(i32 1, i32 2)
  call void @use(i32 1, i32 3)
  call void @use(i32 1, i32 4)
  call void @use(i32 1, i32 5)
  br label %end
end:
  ret void
}
define internal void @small(i1 %logs) "small" {
  br i1 %logs, label %log, label %end
log:
  call void @use(i32 2, i32 0)
  br label %end
end:
  call void @use(i32 2, i32 1)
  ret void
}
define void @main() {
  tail call void @shrinks(i1 false)
  call void @shrinks(i1 false)
  call void @small(i1 false)
  call void @small(i1 false)
  ret void
}
declare void @left()
declare void @right()
define void @many(i1 %c) {
  %f = select i1 %c, ptr @left, ptr @right
  call void %f()
  call void %f()
  call void %f()
  call void %f()
  call void %f()
  call void %f()
  call void %f()
  call void %f()
  call void %f()
  ret void
}
