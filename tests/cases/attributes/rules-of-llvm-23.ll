; source: LangRef
; must-not: @log arg0 dereferenceable(8)
; must-not: @waits fn nofree
; must-not: @locks fn nofree
; must-not: @probes fn willreturn
; must-not: @probes arg1 dereferenceable(4)
; must: @probes fn nofree
; must: @counts fn nofree
; why: In LLVM 23 `dereferenceable` holds only at the entry, `nofree` covers other threads, and a volatile load may trap.
@owner = global ptr null
declare void @free(ptr)
declare void @print(ptr captures(none) readonly)
declare i32 @pthread_mutex_lock(ptr)
define internal void @log(ptr %p) {
  call void @print(ptr %p)
  ret void
}
define void @frees_by_another_name(ptr dereferenceable(8) %p) {
  %same = load ptr, ptr @owner
  call void @free(ptr %same)
  call void @log(ptr %p)
  ret void
}
define i32 @waits(ptr %flag) {
  %done = load atomic i32, ptr %flag acquire, align 4
  ret i32 %done
}
define void @locks(ptr %mutex) {
  call i32 @pthread_mutex_lock(ptr %mutex)
  ret void
}
define void @counts(ptr %count) {
  atomicrmw elementwise add ptr %count, <2 x i32> splat (i32 1) monotonic
  ret void
}
define i32 @probes(ptr %device, ptr %result) {
  load volatile i8, ptr %device
  %value = load i32, ptr %result
  ret i32 %value
}
