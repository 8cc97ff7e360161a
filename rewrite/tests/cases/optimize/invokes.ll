; No target of the indirect call can unwind. The unknown function may.
; in @main lacks: invoke void %f
; in @main has: invoke void @unknown
; in @main lacks: [ 1,
; beyond-lto: invoke void %f
declare i32 @__gxx_personality_v0(...)
declare void @work(i32) nounwind
declare void @unknown()

@table = internal constant [4 x ptr] [ptr @a, ptr @b, ptr @c, ptr @d]

define internal void @a() {
  call void @work(i32 1)
  ret void
}
define internal void @b() {
  call void @work(i32 2)
  ret void
}
define internal void @c() {
  call void @work(i32 3)
  ret void
}
define internal void @d() {
  call void @work(i32 4)
  ret void
}

define void @main(i64 %i) personality ptr @__gxx_personality_v0 {
entry:
  %slot = getelementptr inbounds ptr, ptr @table, i64 %i
  %f = load ptr, ptr %slot
  invoke void %f() to label %next unwind label %pad, !prof !0
next:
  invoke void @unknown() to label %done unwind label %pad
done:
  ret void
pad:
  %step = phi i32 [ 1, %entry ], [ 2, %next ]
  %exception = landingpad { ptr, i32 } cleanup
  call void @work(i32 %step)
  resume { ptr, i32 } %exception
}

!0 = !{!"branch_weights", i32 9, i32 1}
