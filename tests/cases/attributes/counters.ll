; must: @down ret range(i32 0, 255)
; must: @up ret range(i32 5, -2147483648)
; must-not: @wraps ret range(i8 5, -128)
; must-not: @both_ways ret range(i32 5, -2147483648)
; must-not: @starts_undefined ret range(i32 5, -2147483648)
; must: @index ret noundef
; must-not: @index_not_used ret noundef
; why: A counter that cannot wrap stays on one side of its first value. One that has indexed a load is not poison.
declare noundef i1 @stops()

define i32 @down(i8 noundef %count) {
entry:
  %wide = zext i8 %count to i32
  %first = add nsw i32 %wide, -1
  br label %test
test:
  %i = phi i32 [ %first, %entry ], [ %next, %body ]
  %more = icmp sge i32 %i, 0
  br i1 %more, label %body, label %none
body:
  %next = add nsw i32 %i, -1
  %stop = call i1 @stops()
  br i1 %stop, label %found, label %test
found:
  ret i32 %i
none:
  ret i32 0
}
define i32 @up() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 5, %entry ], [ %next, %loop ]
  %next = add nsw i32 %i, 1
  %stop = call i1 @stops()
  br i1 %stop, label %out, label %loop
out:
  ret i32 %i
}
define i8 @wraps() {
entry:
  br label %loop
loop:
  %i = phi i8 [ 5, %entry ], [ %next, %loop ]
  %next = add nuw i8 %i, 1
  %stop = call i1 @stops()
  br i1 %stop, label %out, label %loop
out:
  ret i8 %i
}
define i32 @both_ways() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 5, %entry ], [ %more, %loop ], [ %less, %again ]
  %more = add nsw i32 %i, 1
  %less = sub nsw i32 %i, 1
  %turn = call i1 @stops()
  br i1 %turn, label %again, label %loop
again:
  %stop = call i1 @stops()
  br i1 %stop, label %out, label %loop
out:
  ret i32 %i
}
define i32 @starts_undefined(i1 noundef %known) {
entry:
  %first = select i1 %known, i32 5, i32 undef
  br label %loop
loop:
  %i = phi i32 [ %first, %entry ], [ %next, %loop ]
  %next = add nsw i32 %i, 1
  %stop = call i1 @stops()
  br i1 %stop, label %out, label %loop
out:
  ret i32 %next
}
define i32 @index(ptr %text) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %wide = sext i32 %i to i64
  %at = getelementptr inbounds i8, ptr %text, i64 %wide
  %letter = load i8, ptr %at
  %next = add nsw i32 %i, 1
  %stop = icmp eq i8 %letter, 0
  br i1 %stop, label %out, label %loop
out:
  ret i32 %i
}
define i32 @index_not_used(ptr %text, ptr %last) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %wide = sext i32 %i to i64
  %at = getelementptr inbounds i8, ptr %text, i64 %wide
  store ptr %at, ptr %last
  %next = add nsw i32 %i, 1
  %stop = call i1 @stops()
  br i1 %stop, label %out, label %loop
out:
  ret i32 %i
}
