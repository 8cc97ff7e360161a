; source: LangRef
; must-not: @com1_or_default ret range(i16 5, 6)
; why: Boot code built with the host's compiler and -ffreestanding reads the BIOS data area at 0x400.
target triple = "x86_64-pc-linux-gnu"
@fallback = internal global i16 5
@source = internal global ptr @fallback
define void @use_bios() "no-builtins" {
  store ptr inttoptr (i64 1024 to ptr), ptr @source
  ret void
}
define i16 @com1_or_default() "no-builtins" {
  %p = load ptr, ptr @source
  %v = load i16, ptr %p
  ret i16 %v
}
