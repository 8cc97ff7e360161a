; must: @tests arg0 captures(none)
; must-not: @tests_any arg0 captures(none)
; must-not: @tests_moved arg0 captures(none)
; must: @lends arg0 nofree
; must-not: @lends_any arg0 nofree
; why: A test for null tells nothing of a pointer that is never null, and nobody can free a caller's stack slot.
declare void @unknown(ptr)

define internal i1 @tests(ptr %p) {
  %none = icmp eq ptr %p, null
  ret i1 %none
}
define internal i1 @tests_any(ptr %p) {
  %none = icmp eq ptr %p, null
  ret i1 %none
}
define internal i1 @tests_moved(ptr %p, i64 %by) {
  %moved = getelementptr i8, ptr %p, i64 %by
  %none = icmp eq ptr %moved, null
  ret i1 %none
}
define internal void @lends(ptr %p) {
  call void @unknown(ptr %p)
  ret void
}
define internal void @lends_any(ptr %p) {
  store i64 0, ptr %p
  call void @unknown(ptr %p)
  ret void
}
define void @caller(ptr %any, i64 %by) {
  %slot = alloca i64
  call i1 @tests(ptr %slot)
  call i1 @tests_any(ptr %slot)
  call i1 @tests_any(ptr %any)
  call i1 @tests_moved(ptr %slot, i64 %by)
  call void @lends(ptr %slot)
  call void @lends_any(ptr %slot)
  call void @lends_any(ptr %any)
  ret void
}
