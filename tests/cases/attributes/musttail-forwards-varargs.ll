; source: LangRef
; must-not: @thunk fn memory(none)
; why: A musttail call forwards the variadic arguments, and the callee may write through the pointers among them.
declare void @scan(i32, ...) memory(argmem: readwrite)
define void @thunk(i32 %n, ...) {
  musttail call void (i32, ...) @scan(i32 %n, ...)
  ret void
}
