; source: LangRef
; must-not: @save ret range(i32 0, 1)
; must-not: @builtin ret range(i32 1, 2)
; why: A second return does not pass the ret instruction, and it sees the stores that were made since the first.
declare void @jump(ptr) noreturn
define i32 @save(ptr %buffer) returns_twice {
  call void asm sideeffect "movq %rbp, ($0)", "r,~{memory}"(ptr %buffer)
  ret i32 0
}
define i32 @builtin(ptr %buffer) {
entry:
  %x = alloca i32
  store i32 1, ptr %x
  %r = call i32 @llvm.eh.sjlj.setjmp(ptr %buffer)
  %first = icmp eq i32 %r, 0
  br i1 %first, label %go, label %back
go:
  store i32 2, ptr %x
  call void @jump(ptr %buffer)
  unreachable
back:
  %v = load i32, ptr %x
  ret i32 %v
}
