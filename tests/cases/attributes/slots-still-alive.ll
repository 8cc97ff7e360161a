; must: @alive ret noundef
; must-not: @ended ret noundef
; must-not: @ended_on_one_path ret noundef
; must-not: @ended_in_the_round_before ret noundef
; must-not: @never_written ret noundef
; must-not: @restored ret noundef
; must-not: @argument_area ret noundef
; must-not: @dead_by_callee ret noundef
; must-not: @dead_by_call ret noundef
; must-not: @dead_after_unwinding ret noundef
; must-not: @dead_global ret noundef
; why: A load from a stack slot yields what was stored, but poison once the slot's lifetime has ended, or a callee's stores to it are dead.
declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)
declare noundef i1 @stops()

define internal void @may_fail(ptr %status) {
  %fails = call i1 @stops()
  br i1 %fails, label %fail, label %out
fail:
  store i32 7, ptr %status
  br label %out
out:
  ret void
}
define i32 @alive() {
  %status = alloca i32
  call void @llvm.lifetime.start.p0(ptr %status)
  store i32 0, ptr %status
  call void @may_fail(ptr %status)
  %result = load i32, ptr %status
  call void @llvm.lifetime.end.p0(ptr %status)
  ret i32 %result
}
define i32 @ended() {
  %status = alloca i32
  call void @llvm.lifetime.start.p0(ptr %status)
  store i32 0, ptr %status
  call void @may_fail(ptr %status)
  call void @llvm.lifetime.end.p0(ptr %status)
  %result = load i32, ptr %status
  ret i32 %result
}
define i32 @ended_on_one_path(i1 noundef %early) {
  %status = alloca i32
  call void @llvm.lifetime.start.p0(ptr %status)
  store i32 0, ptr %status
  call void @may_fail(ptr %status)
  br i1 %early, label %end, label %out
out:
  %result = load i32, ptr %status
  ret i32 %result
end:
  call void @llvm.lifetime.end.p0(ptr %status)
  br label %out
}
define i32 @ended_in_the_round_before() {
entry:
  %status = alloca i32
  call void @llvm.lifetime.start.p0(ptr %status)
  store i32 0, ptr %status
  call void @may_fail(ptr %status)
  br label %loop
loop:
  %result = load i32, ptr %status
  %stop = call i1 @stops()
  br i1 %stop, label %out, label %end
end:
  call void @llvm.lifetime.end.p0(ptr %status)
  br label %loop
out:
  ret i32 %result
}
define i32 @never_written() {
  %status = alloca i32
  call void @llvm.lifetime.start.p0(ptr %status)
  call void @may_fail(ptr %status)
  %result = load i32, ptr %status
  call void @llvm.lifetime.end.p0(ptr %status)
  ret i32 %result
}

declare ptr @llvm.stacksave.p0()
declare void @llvm.stackrestore.p0(ptr)
define i32 @restored() {
  %top = call ptr @llvm.stacksave.p0()
  %status = alloca i32
  store i32 0, ptr %status
  call void @may_fail(ptr %status)
  call void @llvm.stackrestore.p0(ptr %top)
  %result = load i32, ptr %status
  ret i32 %result
}

define internal void @takes_area(ptr inalloca(i32) %area) {
  ret void
}
define i32 @argument_area() {
  %area = alloca inalloca i32
  store i32 0, ptr %area
  call void @takes_area(ptr inalloca(i32) %area)
  %result = load i32, ptr %area
  ret i32 %result
}

define internal void @scribbles(ptr dead_on_return %scratch) {
  store i32 2, ptr %scratch
  ret void
}
define i32 @dead_by_callee() {
  %slot = alloca i32
  store i32 0, ptr %slot
  call void @scribbles(ptr %slot)
  %result = load i32, ptr %slot
  ret i32 %result
}
define i32 @dead_by_call() {
  %slot = alloca i32
  store i32 0, ptr %slot
  call void @may_fail(ptr dead_on_return %slot)
  %result = load i32, ptr %slot
  ret i32 %result
}
@scratch = internal global i32 1
define i32 @dead_global() {
  call void @scribbles(ptr dead_on_return @scratch)
  %result = load i32, ptr @scratch
  ret i32 %result
}

declare i32 @__gxx_personality_v0(...)
define internal void @builds(ptr dead_on_unwind %object) {
  store i32 2, ptr %object
  call i1 @stops()
  ret void
}
define i32 @dead_after_unwinding() personality ptr @__gxx_personality_v0 {
  %slot = alloca i32
  store i32 0, ptr %slot
  invoke void @builds(ptr dead_on_unwind %slot) to label %built unwind label %failed
built:
  ret i32 1
failed:
  landingpad { ptr, i32 } catch ptr null
  %result = load i32, ptr %slot
  ret i32 %result
}
