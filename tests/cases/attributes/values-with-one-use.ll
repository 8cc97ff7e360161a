; must: @assumed_false ret range(i32 1, 2)
; must: @null_store ret range(i32 1, 2)
; must: @checked_by_an_access ret nonnull
; must: @only_counts ret range(i32 0, 2)
; must-not: @only_counts ret range(i32 0, 1)
; must-not: @side_door ret range(i32 0, 1)
; must-not: @second_phi ret range(i32 1, 2)
; why: A sweep leaves out the values that nothing needs. It must lose no fact by that, and take none of them for dead.
declare void @llvm.assume(i1)
declare i1 @coin()
define i32 @assumed_false(i1 %c) {
  br i1 %c, label %never, label %always
never:
  call void @llvm.assume(i1 false)
  ret i32 7
always:
  ret i32 1
}
define i32 @null_store(i1 %c) {
  br i1 %c, label %never, label %always
never:
  store i32 0, ptr null
  ret i32 7
always:
  ret i32 1
}
define ptr @checked_by_an_access(ptr %holder) {
  %p = load ptr, ptr %holder
  %field = getelementptr inbounds i8, ptr %p, i64 8
  store i32 0, ptr %field
  ret ptr %p
}
; The result does not come round the loop, but the loop decides it.
define internal i32 @counts(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %again ]
  %is_third = icmp eq i32 %i, 3
  br i1 %is_third, label %third, label %again
again:
  %next = add i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
third:
  %one = zext i1 true to i32
  ret i32 %one
done:
  ret i32 0
}
define i32 @only_counts(i32 %n) {
  %r = call i32 @counts(i32 %n)
  ret i32 %r
}
; Each of the two blocks of the loop is reached only from the other, for one of the arguments.
define internal i32 @two_doors(i32 %n) {
entry:
  %low = and i32 %n, 1
  %never = icmp ugt i32 %low, 1
  br i1 %never, label %left, label %right
left:
  %stops = call i1 @coin()
  br i1 %stops, label %out, label %right
right:
  %turns = call i1 @coin()
  br i1 %turns, label %left, label %done
out:
  %one = zext i1 true to i32
  ret i32 %one
done:
  ret i32 0
}
define i32 @side_door(i32 %n) {
  %r = call i32 @two_doors(i32 %n)
  ret i32 %r
}
define internal i32 @two_phis(i1 %c, ptr %sink) {
entry:
  br i1 %c, label %other, label %join
other:
  br label %join
join:
  %unneeded = phi i32 [ 0, %entry ], [ 1, %other ]
  %result = phi i32 [ 1, %entry ], [ 2, %other ]
  store i32 %unneeded, ptr %sink
  %sum = add i32 %result, 0
  ret i32 %sum
}
define i32 @second_phi(i1 %c, ptr %sink) {
  %r = call i32 @two_phis(i1 %c, ptr %sink)
  ret i32 %r
}
