; source: LangRef
; must-not: @later fn nosync
; why: An unknown intrinsic whose name begins like a known one may have any signature and do anything.
declare void @llvm.assume.later()
define void @later() {
  call void @llvm.assume.later()
  ret void
}
