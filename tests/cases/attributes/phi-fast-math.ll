; source: LangRef
; must-not: @either ret noundef
; why: A phi with nnan makes poison of a NaN, so its result is not noundef though its operands are.
define float @either(i1 %c, float noundef %a, float noundef %b) {
entry:
  br i1 %c, label %left, label %join
left:
  br label %join
join:
  %r = phi nnan float [ %a, %entry ], [ %b, %left ]
  ret float %r
}
