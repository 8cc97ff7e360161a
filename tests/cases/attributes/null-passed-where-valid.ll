; source: LangRef
; must-not: @boot fn memory(none)
; must-not: @copy arg0 noalias
; why: Whether null can be accessed is up to the function that accesses it, not to the one that passes it.
define void @poke(ptr %p) null_pointer_is_valid {
  store i8 1, ptr %p
  ret void
}
define void @boot() {
  call void @poke(ptr null)
  ret void
}
define internal i8 @copy(ptr %a, ptr %b) null_pointer_is_valid {
  store i8 1, ptr %a
  %v = load i8, ptr %b
  ret i8 %v
}
define i8 @both() {
  %v = call i8 @copy(ptr null, ptr null)
  ret i8 %v
}
