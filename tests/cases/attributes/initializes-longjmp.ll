; must-not: @jumps arg0 initializes((0, 4))
; must-not: @checks_first arg0 initializes((0, 4))
; must: @checks_last arg0 initializes((0, 4))
; must: @waits_first arg0 initializes((0, 4))
; must: @fills_slot arg0 initializes((0, 4))
; must: @hands_down arg0 initializes((0, 4))
; must-not: @fills_for_catcher arg0 initializes((0, 4))
; must-not: @fills_through_catcher arg0 initializes((0, 4))
; must-not: @fills_for_anyone arg0 initializes((0, 4))
; why: LLVM deletes a caller's earlier store, which is still read after a `longjmp` that comes before the write. A stack slot is not, if the jump ends its frame.
@environment = global [200 x i8] zeroinitializer
declare void @longjmp(ptr, i32)
declare i32 @setjmp(ptr) returns_twice
declare void @wait() nocallback
define void @jumps(ptr %out, i1 %bad) {
  br i1 %bad, label %leave, label %write
leave:
  call void @longjmp(ptr @environment, i32 1)
  unreachable
write:
  store i32 1, ptr %out
  ret void
}
define void @check(i1 %bad) {
  br i1 %bad, label %leave, label %stay
leave:
  call void @longjmp(ptr @environment, i32 1)
  unreachable
stay:
  ret void
}
define void @checks_first(ptr %out, i1 %bad) {
  call void @check(i1 %bad)
  store i32 1, ptr %out
  ret void
}
define void @checks_last(ptr %out, i1 %bad) {
  store i32 1, ptr %out
  call void @check(i1 %bad)
  ret void
}
define void @pause() {
  call void @wait()
  ret void
}
define void @waits_first(ptr %out) {
  call void @pause()
  store i32 1, ptr %out
  ret void
}
define internal void @fills_slot(ptr %out, i1 %bad) {
  call void @check(i1 %bad)
  store i32 1, ptr %out
  ret void
}
define internal void @fills_for_catcher(ptr %out, i1 %bad) {
  call void @check(i1 %bad)
  store i32 1, ptr %out
  ret void
}
define internal void @fills_through_catcher(ptr %out, i1 %bad) {
  call void @check(i1 %bad)
  store i32 1, ptr %out
  ret void
}
define internal void @fills_for_anyone(ptr %out, i1 %bad) {
  call void @check(i1 %bad)
  store i32 1, ptr %out
  ret void
}
define internal void @hands_down(ptr %out, i1 %bad) {
  call void @fills_slot(ptr %out, i1 %bad)
  ret void
}
define internal void @catches_between(ptr %out, i1 %bad) {
  call i32 @setjmp(ptr @environment)
  call void @fills_through_catcher(ptr %out, i1 %bad)
  ret void
}
define void @owns(ptr %any, i1 %bad) {
  %slot = alloca i32
  call void @hands_down(ptr %slot, i1 %bad)
  call void @catches_between(ptr %slot, i1 %bad)
  call void @fills_for_anyone(ptr %slot, i1 %bad)
  call void @fills_for_anyone(ptr %any, i1 %bad)
  ret void
}
define void @owns_and_catches(i1 %bad) {
  %slot = alloca i32
  call i32 @setjmp(ptr @environment)
  call void @fills_for_catcher(ptr %slot, i1 %bad)
  ret void
}
