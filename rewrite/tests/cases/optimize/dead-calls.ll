; The loop is known to end, so the call, whose result is unused, does nothing. One that may not end stays.
; in @main lacks: @sum
; in @main has: @spin
; beyond-lto: @sum(
define internal i32 @sum(ptr %p, i32 %n) noinline {
entry:
  br label %loop
loop:
  %i = phi i32 [ %n, %entry ], [ %next, %loop ]
  %total = phi i32 [ 0, %entry ], [ %more, %loop ]
  %q = getelementptr i32, ptr %p, i32 %i
  %v = load i32, ptr %q
  %more = add i32 %total, %v
  %next = lshr i32 %i, 1
  %done = icmp eq i32 %next, 0
  br i1 %done, label %exit, label %loop
exit:
  ret i32 %more
}

define internal i32 @other(ptr %p, i32 %n) noinline {
  %v = load i32, ptr %p
  ret i32 %v
}

define internal void @spin(ptr %p) {
entry:
  br label %loop
loop:
  %q = phi ptr [ %p, %entry ], [ %next, %loop ]
  %next = load ptr, ptr %q
  %done = icmp eq ptr %next, null
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

@checks = internal constant [4 x ptr] [ptr @sum, ptr @other, ptr @sum, ptr @other]

define void @main(ptr %p, i32 %n, i64 %which) {
  %slot = getelementptr inbounds ptr, ptr @checks, i64 %which
  %check = load ptr, ptr %slot
  %unused = call i32 %check(ptr %p, i32 %n)
  call void @spin(ptr %p)
  ret void
}
