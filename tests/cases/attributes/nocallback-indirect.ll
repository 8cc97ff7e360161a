; source: LangRef
; must-not: @relay fn norecurse
; why: nocallback has no effect on a function that this module defines, and the pointer may be relay itself.
define void @relay(ptr %next, ptr %after) {
  call void %next(ptr %after, ptr null) nocallback
  ret void
}
