; source: LangRef
; must-not: @back ret noundef
; must-not: @near ret noundef
; why: inbounds applies after each index, so an offset that leaves the object and comes back is poison.
@g = global [4 x i8] zeroinitializer
define ptr @back(ptr noundef %p) {
  %q = getelementptr inbounds [100 x i8], ptr %p, i64 1, i64 -100
  ret ptr %q
}
define ptr @near(ptr dereferenceable(4) %p) {
  %q = getelementptr inbounds [100 x i8], ptr %p, i64 1, i64 -99
  ret ptr %q
}
