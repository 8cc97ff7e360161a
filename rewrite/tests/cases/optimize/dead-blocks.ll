; The mode is 1 or 9, so the case between them never runs, and neither does the default.
; lacks: @never
; in @run has: i32 1, label
; in @run has: i32 9, label
; in @run lacks: i32 5, label
; beyond-lto: @never
declare void @one()
declare void @nine()
declare void @never()

define internal void @run(i32 %mode) noinline {
  switch i32 %mode, label %other [ i32 1, label %a  i32 5, label %b  i32 9, label %c ], !prof !0
a:
  call void @one()
  ret void
b:
  call void @never()
  br label %other
c:
  call void @nine()
  ret void
other:
  call void @never()
  ret void
}

define void @main(i1 %c) {
  %mode = select i1 %c, i32 1, i32 9
  call void @run(i32 %mode)
  ret void
}

!0 = !{!"branch_weights", i32 1, i32 2, i32 3, i32 4}
