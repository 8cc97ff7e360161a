; source: LangRef
; must-not: @boot fn nounwind
; why: Freestanding code may call a low address, whatever its triple says.
target triple = "x86_64-pc-linux-gnu"
@entry = internal global ptr @idle
define internal void @idle() "no-builtins" {
  ret void
}
define void @use_rom() "no-builtins" {
  store ptr inttoptr (i64 512 to ptr), ptr @entry
  ret void
}
define void @boot() "no-builtins" {
  %f = load ptr, ptr @entry
  call void %f()
  ret void
}
