; must-not: @lock fn memory(argmem: readwrite)
; must: @count fn memory(argmem: readwrite)
; why: After an acquire, any memory may hold what another thread wrote, so no load may be moved across the call.
define void @lock(ptr %flag) {
  %old = atomicrmw xchg ptr %flag, i32 1 acquire
  ret void
}
define void @count(ptr %counter) {
  %old = atomicrmw add ptr %counter, i32 1 monotonic
  ret void
}
