; must: @check fn nounwind
; must-not: @stale fn nounwind
; why: A floating-point constant is followed through calls, and decides a comparison.
declare void @complain()
define internal double @version() {
  ret double 504.0
}
define internal void @check(double %wanted) {
  %have = call double @version()
  %differs = fcmp une double %have, %wanted
  br i1 %differs, label %fail, label %out
fail:
  call void @complain()
  ret void
out:
  ret void
}
define void @stale() {
  call void @check(double 504.0)
  %have = call double @version()
  %old = fcmp olt double %have, 505.0
  br i1 %old, label %fail, label %out
fail:
  call void @complain()
  ret void
out:
  ret void
}
