; A call that never runs must not cost @one its `noundef`.
@limit = internal global i32 -1, align 4
define i32 @one() {
  ret i32 1
}
define internal void @uncalled() {
  %value = load i32, ptr @limit, align 4
  %small = icmp ult i32 %value, 4
  br i1 %small, label %never, label %done
never:
  %poison = call range(i32 2, -1) i32 @one()
  br label %done
done:
  ret void
}
