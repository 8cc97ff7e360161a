; source: LangRef
; must-not: @header arg0 dereferenceable(16)
; why: writable covers as many bytes as dereferenceable does, so a larger size would allow stores to bytes that are only read.
define i32 @header(ptr noalias writable dereferenceable(4) %p) {
  store i32 0, ptr %p
  %q = getelementptr inbounds i8, ptr %p, i64 12
  %v = load i32, ptr %q
  ret i32 %v
}
declare void @fill(ptr writable dereferenceable(4))
define void @site(ptr dereferenceable(16) %p) {
  call void @fill(ptr %p)
  ret void
}
