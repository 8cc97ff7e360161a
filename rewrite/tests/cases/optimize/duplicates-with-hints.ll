; The copies differ only in what they promise and assume, none of which may be said of the other's callers.
; has: define internal*@get.a(
; lacks: @get.b(
; in @get.a lacks: dereferenceable
; in @get.a lacks: nsw
; in @get.a lacks: @llvm.assume
declare void @use(i32)

define internal void @get.a(ptr dereferenceable(64) %p, i32 %n) minsize noinline {
  %is_small = icmp ult i32 %n, 10
  call void @llvm.assume(i1 %is_small)
  call void @use(i32 %n)
  %v = load i32, ptr %p
  %w = add nsw i32 %v, %n
  call void @use(i32 %w)
  ret void
}
define internal void @get.b(ptr %p, i32 %n) minsize noinline {
  call void @use(i32 %n)
  %v = load i32, ptr %p
  %w = add i32 %v, %n
  call void @use(i32 %w)
  ret void
}
define void @main(ptr %a, ptr %b, i32 %m, i32 %n) {
  call void @get.a(ptr %a, i32 %m)
  call void @get.b(ptr %b, i32 %n)
  ret void
}
