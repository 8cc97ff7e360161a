; source: LangRef
; has: call void %f(ptr byval(i32) %p)
; why: writable is invalid beside a memory attribute without argmem: write, on a copied argument too, so the output must still verify.
define void @left(ptr byval(i32) %p) {
  ret void
}
define void @right(ptr byval(i32) %p) {
  ret void
}
define void @either(ptr %p, i1 %c) {
  %f = select i1 %c, ptr @left, ptr @right
  call void %f(ptr writable byval(i32) %p)
  ret void
}
