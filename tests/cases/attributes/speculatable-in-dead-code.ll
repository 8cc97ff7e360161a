; source: LangRef
; must-not: @same arg0 range(i32 2, 3)
; why: A speculatable call may be hoisted out of dead code, so what it passes on counts even if it never runs as written.
define internal i32 @same(i32 %x) {
  ret i32 %x
}
define internal i32 @hoistable() speculatable nounwind willreturn memory(none) {
  %r = call i32 @same(i32 1)
  ret i32 %r
}
define internal i32 @pick(i1 %c) {
entry:
  br i1 %c, label %never, label %always
never:
  %a = call i32 @hoistable()
  ret i32 %a
always:
  %b = call i32 @same(i32 2)
  ret i32 %b
}
define i32 @root() {
  %r = call i32 @pick(i1 false)
  ret i32 %r
}
