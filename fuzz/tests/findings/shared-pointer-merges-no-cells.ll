; The load in @reader may read three objects, and that must not spoil what is known of @limit.
@limit = internal global i32 5, align 4
@other = internal global i32 4, align 4
define i32 @check() {
  %value = load i32, ptr @limit, align 4
  %small = icmp ult i32 %value, 4
  br i1 %small, label %never, label %done
never:
  br label %done
done:
  ret i32 0
}
define void @users() {
  %slot = alloca i32, align 4
  %a = call ptr @same(ptr @limit)
  call void @reader(ptr %slot)
  %b = call ptr @same(ptr %slot)
  ret void
}
define void @reader(ptr %unused) {
  %any = call ptr @same(ptr @other)
  %value = load i32, ptr %any, align 4
  ret void
}
define internal ptr @same(ptr %p) {
  ret ptr %p
}
