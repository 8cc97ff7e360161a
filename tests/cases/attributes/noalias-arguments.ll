; must: @apart arg0 noalias
; must: @apart arg1 noalias
; must-not: @twice arg0 noalias
; must-not: @after_leak arg0 noalias
; must-not: @round_the_loop arg0 noalias
; why: An argument is not noalias if another reaches the same object, or if the object was let out, perhaps in an earlier round.
@seen = global ptr null
define internal void @apart(ptr %a, ptr %b) {
  store i8 1, ptr %a
  store i8 2, ptr %b
  ret void
}
define internal void @twice(ptr %a, ptr %b) {
  store i8 1, ptr %a
  store i8 2, ptr %b
  ret void
}
define internal void @after_leak(ptr %a) {
  store i8 1, ptr %a
  %other = load ptr, ptr @seen
  store i8 2, ptr %other
  ret void
}
define internal void @round_the_loop(ptr %a) {
  store i8 1, ptr %a
  %other = load ptr, ptr @seen
  store i8 2, ptr %other
  ret void
}
define void @caller(i1 %again) {
entry:
  %x = alloca i8
  %y = alloca i8
  %z = alloca i8
  call void @apart(ptr %x, ptr %y)
  call void @twice(ptr %x, ptr %x)
  store ptr %y, ptr @seen
  call void @after_leak(ptr %y)
  br label %loop
loop:
  call void @round_the_loop(ptr %z)
  store ptr %z, ptr @seen
  br i1 %again, label %loop, label %out
out:
  ret void
}
