; source: LangRef
; must-not: @as_bytes arg0 captures(none)
; must-not: @writes_through_bytes fn memory(argmem: write)
; must-not: @reads_copy ret range(i32 1, 2)
; must-not: @opaque fn memory(none)
; must-not: @calls_opaque ret range(i32 7, 8)
; must-not: @flushes ret nofpclass(zero)
; must-not: @converts ret noundef
; must-not: @checked_load ret noundef
; must: @checked_load ret nofpclass(nan)
; why: Bytes can carry a pointer, `noipa` hides a body, and the new modes, flags and metadata change values.
@cell = internal global i32 1
@slot = internal global ptr @cell
define b64 @as_bytes(ptr %p) {
  %bits = bitcast ptr %p to b64
  ret b64 %bits
}
define void @writes_through_bytes(b64 %bits) {
  %p = bitcast b64 %bits to ptr
  store i32 0, ptr %p
  ret void
}
define i32 @reads_copy() {
  %copy = alloca ptr
  %bits = load b64, ptr @slot
  store b64 %bits, ptr %copy
  %p = load ptr, ptr %copy
  store i32 2, ptr %p
  %value = load i32, ptr @cell
  ret i32 %value
}
define internal i32 @opaque() noipa {
  ret i32 7
}
define i32 @calls_opaque() {
  %value = call i32 @opaque()
  ret i32 %value
}
define float @flushes() denormal_fpenv(preservesign) {
  %wide = fpext half f0x0001 to float
  ret float %wide
}
define half @converts(i32 noundef %x) {
  %number = sitofp ninf i32 %x to half
  ret half %number
}
define float @checked_load(float noundef %x) {
  %slot = alloca float
  store float %x, ptr %slot
  %number = load float, ptr %slot, !nofpclass !{i32 3}
  ret float %number
}
