; must: @visit arg0 range(i32 0, 10)
; must: @last ret range(i32 10, 11)
; must: @depth arg0 range(i32 0, 9)
; must: @guarded ret range(i32 0, 1)
; must: @guarded fn nounwind
; must-not: @frozen ret range(i32 0, 4)
; must-not: @maybe_undef ret range(i32 5, 6)
; must-not: @chosen ret range(i32 0, 8)
; must: @magnitude ret nofpclass(nan ninf nnorm nsub nzero)
; why: Ranges flow through loops, recursion and conditions, but frozen poison and undef may be anything, and undef may differ at each use.
declare void @throws()
declare double @llvm.fabs.f64(double)
define internal void @visit(i32 %i) {
  ret void
}
define i32 @last() {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp slt i32 %i, 10
  br i1 %more, label %body, label %out
body:
  call void @visit(i32 %i)
  %next = add nsw i32 %i, 1
  br label %test
out:
  call void @depth(i32 0)
  ret i32 %i
}
define internal void @depth(i32 %d) {
  %more = icmp ult i32 %d, 8
  br i1 %more, label %again, label %out
again:
  %next = add i32 %d, 1
  call void @depth(i32 %next)
  ret void
out:
  ret void
}
define i32 @guarded(i8 %byte) {
  %wide = zext i8 %byte to i32
  %huge = icmp ugt i32 %wide, 300
  br i1 %huge, label %fail, label %out
fail:
  call void @throws()
  ret i32 1
out:
  ret i32 0
}
define i32 @frozen(i32 %x) {
  %low = and i32 %x, 3
  %any = freeze i32 %low
  ret i32 %any
}
define i32 @maybe_undef(i1 %c) {
  %r = select i1 %c, i32 5, i32 undef
  ret i32 %r
}
define i32 @chosen(i32 %x) {
  %small = icmp ult i32 %x, 8
  %r = select i1 %small, i32 %x, i32 0
  ret i32 %r
}
define double @magnitude(i32 %n) {
  %real = sitofp i32 %n to double
  %r = call double @llvm.fabs.f64(double %real)
  ret double %r
}
