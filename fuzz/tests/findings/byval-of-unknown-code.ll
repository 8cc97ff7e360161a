; A `byval` argument must lose no less to unknown code than to a body.
define i32 @caller() {
  %slot = alloca i64, align 8
  store i32 3, ptr %slot, align 4
  %value = load i32, ptr %slot, align 4
  %small = icmp ult i32 %value, 4
  br i1 %small, label %done, label %large
large:
  br label %done
done:
  call void @callee(ptr byval(i64) align 8 %slot)
  ret i32 0
}
define void @callee(ptr byval(i64) align 8 %copy) {
  store i8 9, ptr %copy, align 1
  ret void
}
