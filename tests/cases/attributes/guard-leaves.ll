; source: LangRef
; must-not: @guarded ret range(i32 1, 2)
; must-not: @bails fn noreturn
; why: A failed guard deoptimises, and the function then returns whatever the continuation yields.
declare void @llvm.experimental.guard(i1, ...)
define i32 @guarded(i1 %c) {
  call void (i1, ...) @llvm.experimental.guard(i1 %c) [ "deopt"() ]
  ret i32 1
}
define void @bails() {
  call void (i1, ...) @llvm.experimental.guard(i1 false) [ "deopt"() ]
  unreachable
}
