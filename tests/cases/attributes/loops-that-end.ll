; must: @counted fn willreturn
; must: @wrapping fn willreturn
; must: @halving fn willreturn
; must: @walking fn willreturn
; must-not: @even_step fn willreturn
; must-not: @at_most fn willreturn
; must-not: @moving_bound fn willreturn
; must-not: @spinning fn willreturn
; must-not: @unused_counter fn willreturn
; why: A loop ends if its variable cannot wrap or must meet the bound, or if it must make progress and nobody can see it run.
define void @counted(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add nsw i32 %i, 2
  %more = icmp sle i32 %i, %n
  br i1 %more, label %loop, label %out
out:
  ret void
}
define void @wrapping(i8 %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 9, %entry ], [ %next, %loop ]
  %next = add i8 %i, 3
  %done = icmp eq i8 %next, %n
  br i1 %done, label %out, label %loop
out:
  ret void
}
define void @halving(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ %n, %entry ], [ %next, %loop ]
  %next = lshr i32 %i, 1
  %more = icmp ne i32 %next, 0
  br i1 %more, label %loop, label %out
out:
  ret void
}
define void @walking(ptr %list) {
entry:
  br label %loop
loop:
  %node = phi ptr [ %list, %entry ], [ %next, %loop ]
  %next = load ptr, ptr %node
  %more = icmp ne ptr %next, null
  br i1 %more, label %loop, label %out, !llvm.loop !0
out:
  ret void
}
define void @even_step(i8 %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %next = add i8 %i, 2
  %done = icmp eq i8 %next, %n
  br i1 %done, label %out, label %loop
out:
  ret void
}
define void @at_most(i8 %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %next = add i8 %i, 1
  %more = icmp ule i8 %next, %n
  br i1 %more, label %loop, label %out
out:
  ret void
}
define void @moving_bound() {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %next = add i8 %i, 1
  %more = icmp ne i8 %i, %next
  br i1 %more, label %loop, label %out
out:
  ret void
}
define void @spinning(ptr %flag) mustprogress {
entry:
  br label %loop
loop:
  %set = load atomic i8, ptr %flag monotonic, align 1
  %more = icmp eq i8 %set, 0
  br i1 %more, label %loop, label %out
out:
  ret void
}
define void @unused_counter(i1 %forever) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add nsw i32 %i, 1
  br i1 %forever, label %loop, label %out
out:
  ret void
}
!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.mustprogress"}
