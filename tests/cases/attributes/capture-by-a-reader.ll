; must: @compares arg0 captures(none)
; must: @passes_on arg0 captures(none)
; why: A function that only reads, returns nothing and ends cannot keep a pointer, so its caller does not capture it there.
@seen = global i32 0
define void @compares(ptr %p, ptr %q) {
  %same = icmp eq ptr %p, %q
  ret void
}
define void @passes_on(ptr %p, ptr %q) {
  call void @compares(ptr %p, ptr %q)
  store i32 1, ptr @seen
  ret void
}
