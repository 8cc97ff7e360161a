; must: @alive ret noundef
; must-not: @ended ret noundef
; must-not: @ended_on_one_path ret noundef
; must-not: @ended_in_the_round_before ret noundef
; must-not: @never_written ret noundef
; why: A load from a stack slot yields what was stored, but poison once the slot's lifetime has ended.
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
