; source: llvm/llvm-project 102791
; must-not: @ping ret range(i32 0, 1)
; must-not: @spin fn noreturn
; must-not: @forced ret range(i32 3, 4)
; must: @outside ret range(i32 0, 1)
; must: @once ret range(i32 3, 4)
; why: These are true, but would make LLVM return something other than the call's result, and the call take stack.
define i32 @ping(i32 %n) {
  %done = icmp eq i32 %n, 0
  br i1 %done, label %end, label %more
more:
  %m = sub i32 %n, 1
  %r = tail call i32 @pong(i32 %m)
  br label %end
end:
  %all = phi i32 [ 0, %0 ], [ %r, %more ]
  ret i32 %all
}
define i32 @pong(i32 %n) {
  %r = tail call i32 @ping(i32 %n)
  ret i32 %r
}
define i32 @outside(i32 %n) {
  %r = tail call i32 @ping(i32 %n)
  ret i32 %r
}
declare void @work()
define void @spin() {
  call void @work()
  tail call void @spin()
  ret void
}
define i32 @forced() {
  ret i32 3
}
define i32 @forcing() {
  %r = musttail call i32 @forced()
  ret i32 %r
}
define i32 @three() {
  ret i32 3
}
define i32 @once() {
  %r = tail call i32 @three()
  ret i32 %r
}
