; source: LangRef
; must-not: @promised arg0 readnone
; must-not: @paired arg0 readnone
; must-not: @waits arg0 readnone
; must-not: @shared arg0 noalias
; why: A copy of a pointer that ends with the call is no capture, yet what is accessed through the copy is still argument memory.
define i32 @unbox(ptr %box) {
  %p = load ptr, ptr %box
  %v = load i32, ptr %p
  ret i32 %v
}
define i32 @promised(ptr captures(none) %p) {
  %box = alloca ptr
  store ptr %p, ptr %box
  %v = call i32 @unbox(ptr %box)
  ret i32 %v
}
define void @paired(ptr captures(none) %p) {
  %pair = insertvalue { ptr, i64 } poison, ptr %p, 0
  %q = extractvalue { ptr, i64 } %pair, 0
  store i8 1, ptr %q
  ret void
}
define void @waits(ptr %p) {
  %box = alloca ptr
  store ptr %p, ptr %box
  %v = call i32 @unbox(ptr %box)
  %stuck = icmp eq i32 %v, 0
  br i1 %stuck, label %spin, label %out
spin:
  br label %spin
out:
  ret void
}
define internal i8 @shared(ptr %a, ptr captures(none) %b) {
  call void @paired(ptr %b)
  %v = load i8, ptr %a
  ret i8 %v
}
define i8 @same_twice() {
  %slot = alloca i8
  %v = call i8 @shared(ptr %slot, ptr %slot)
  ret i8 %v
}
