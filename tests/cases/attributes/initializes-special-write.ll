; source: LangRef
; must-not: @unordered arg0 initializes((0, 4))
; must-not: @wiped arg0 initializes((0, 4))
; must-not: @delegated arg0 initializes((0, 4))
; must-not: @indexed arg0 initializes((0, 4))
; why: A volatile or atomic write to a byte that is not yet initialised is undefined behaviour under initializes.
define void @unordered(ptr %p) {
  store atomic i32 1, ptr %p unordered, align 4
  ret void
}
define void @wiped(ptr %p) {
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 4, i1 true)
  store i32 1, ptr %p
  ret void
}
declare void @publish(ptr writeonly captures(none))
define void @delegated(ptr %p) {
  call void @publish(ptr %p)
  store i32 1, ptr %p
  ret void
}
define void @indexed(ptr %p, i64 %i) {
  %q = getelementptr i32, ptr %p, i64 %i
  store atomic i32 1, ptr %q unordered, align 4
  store i32 2, ptr %p
  ret void
}
