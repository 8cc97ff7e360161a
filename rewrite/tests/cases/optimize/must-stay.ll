; A musttail call keeps its `ret`, even if its result is constant or it never returns. An `optnone` body is
; left alone. A dead block whose address is taken keeps that address.
; in @constant has: ret i32 %r
; in @stuck has: ret i32 %r
; in @frozen has: add i32 1, 2
; has: blockaddress(@jump, %live)
; has: blockaddress(@jump, %dead)
; in @jump lacks: @effect
declare void @effect()
declare i32 @halt() noreturn

@labels = global [2 x ptr] [ptr blockaddress(@jump, %dead), ptr blockaddress(@jump, %live)]

define internal i32 @seven() {
  ret i32 7
}

define i32 @constant() {
  %r = musttail call i32 @seven()
  ret i32 %r
}

define i32 @stuck() {
  %r = musttail call i32 @halt()
  ret i32 %r
}

define i32 @frozen() noinline optnone {
  %r = add i32 1, 2
  ret i32 %r
}

define void @jump(ptr %to) {
  br i1 false, label %gone, label %dispatch
gone:
  br label %dead
dead:
  call void @effect()
  ret void
dispatch:
  indirectbr ptr %to, [label %live]
live:
  ret void
}
