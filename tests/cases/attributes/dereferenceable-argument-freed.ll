; source: LangRef
; must-not: @release ret dereferenceable(8)
; must-not: @log arg0 dereferenceable(8)
; why: Clang marks this as dereferenceable even in a method that deletes it, so the size must not be passed on after a free.
declare void @free(ptr)
declare void @print(ptr)
define internal void @log(ptr %p) {
  call void @print(ptr %p)
  ret void
}
define ptr @release(ptr dereferenceable(8) %this) {
  call void @free(ptr %this)
  call void @log(ptr %this)
  ret ptr %this
}
