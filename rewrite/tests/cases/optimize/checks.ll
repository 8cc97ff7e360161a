; The caller's guard makes one check of the callee needless, and the loop's bound another. The third may fail.
; in @get lacks: @fail
; in @compact lacks: @fail
; in @off_by_one has: @fail
; beyond-lto: call void @fail(i64 1)
declare void @fail(i64) noreturn

define internal i8 @get(ptr %data, i64 noundef %length, i64 noundef %at) noinline {
  %inside = icmp ult i64 %at, %length
  br i1 %inside, label %load, label %failure
load:
  %address = getelementptr inbounds i8, ptr %data, i64 %at
  %byte = load i8, ptr %address
  ret i8 %byte
failure:
  call void @fail(i64 1)
  unreachable
}

define i8 @middle(ptr %data, i64 noundef %length) {
  %is_empty = icmp eq i64 %length, 0
  br i1 %is_empty, label %none, label %some
some:
  %half = lshr i64 %length, 1
  %byte = call i8 @get(ptr %data, i64 %length, i64 %half)
  ret i8 %byte
none:
  ret i8 0
}

define i64 @compact(ptr %data, i64 noundef %length) {
entry:
  br label %head
head:
  %at = phi i64 [ 0, %entry ], [ %next, %latch ]
  %kept = phi i64 [ 0, %entry ], [ %still, %latch ]
  %goes_on = icmp ne i64 %at, %length
  br i1 %goes_on, label %body, label %end
body:
  %inside = icmp ult i64 %kept, %length
  br i1 %inside, label %latch, label %failure
latch:
  %address = getelementptr inbounds i8, ptr %data, i64 %at
  %keeps = load i1, ptr %address
  %more = add i64 %kept, 1
  %still = select i1 %keeps, i64 %more, i64 %kept
  %next = add i64 %at, 1
  br label %head
failure:
  call void @fail(i64 2)
  unreachable
end:
  ret i64 %kept
}

define i64 @off_by_one(i64 noundef %length, i64 noundef %at) {
  %end = add i64 %at, 1
  %fits = icmp ule i64 %end, %length
  br i1 %fits, label %check, label %done
check:
  %inside = icmp ult i64 %at, %length
  br i1 %inside, label %done, label %failure
failure:
  call void @fail(i64 3)
  unreachable
done:
  ret i64 %end
}
