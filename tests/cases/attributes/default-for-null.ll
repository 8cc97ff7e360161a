; must: @defined arg0 nonnull
; must-not: @may_be_undef arg0 nonnull
; must-not: @weak_default arg0 nonnull
; must-not: @wrong_way arg0 nonnull
; why: `p ? p : "text"` is not null where it is known to be defined. An undef `p` may pass the test and then be null.
@text = constant i8 0
@optional = extern_weak global i8
@seen = global ptr null

define internal void @defined(ptr %p) {
  store ptr %p, ptr @seen
  ret void
}
define internal void @may_be_undef(ptr %p) {
  store ptr %p, ptr @seen
  ret void
}
define internal void @weak_default(ptr %p) {
  store ptr %p, ptr @seen
  ret void
}
define internal void @wrong_way(ptr %p) {
  store ptr %p, ptr @seen
  ret void
}
define void @callers(ptr %p) {
  %is_null = icmp eq ptr %p, null
  %a = select i1 %is_null, ptr @text, ptr %p
  call void @may_be_undef(ptr %a)
  %b = select i1 %is_null, ptr @text, ptr %p
  call void @defined(ptr noundef %b)
  %c = select i1 %is_null, ptr @optional, ptr %p
  call void @weak_default(ptr noundef %c)
  %d = select i1 %is_null, ptr %p, ptr @text
  call void @wrong_way(ptr noundef %d)
  ret void
}
