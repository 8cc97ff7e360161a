; source: LangRef
; must-not: @again fn norecurse
; must-not: @again fn willreturn
; why: On the 68000, bsr calls a subroutine, though on x86 it scans bits.
target triple = "m68k-unknown-linux-gnu"
define void @again() {
  call void asm sideeffect "bsr again", "~{memory}"()
  ret void
}
