; source: LangRef
; must: @plain arg0 range(i32 1, 2)
; must-not: @in_section arg0 range(i32 1, 2)
; must-not: @copied arg0 range(i32 1, 2)
; must-not: @copied_by_pointer arg0 range(i32 1, 2)
; must-not: @entered_late arg0 range(i32 1, 2)
; must-not: @sys$call arg0 range(i32 1, 2)
; must-not: @read_setting ret range(i32 5, 6)
; why: Its section, a copy of its bytes, an offset or assembly leads to a function as well as its name does.
target triple = "x86_64-pc-linux-gnu"
@slot = internal global ptr @copied_by_pointer
@late = internal global ptr @entered_late
@setting = internal global i32 5 #0
attributes #0 = { "data-section"="settings" }
define internal void @plain(i32 %n) { ret void }
define internal void @in_section(i32 %n) section "boot" { ret void }
define internal void @copied(i32 %n) { ret void }
define internal void @copied_by_pointer(i32 %n) { ret void }
define internal void @entered_late(i32 %n) { ret void }
define internal void @sys$call(i32 %n) { ret void }
define void @run(ptr %page, ptr %other) {
  call void @plain(i32 1)
  call void @in_section(i32 1)
  call void @copied(i32 1)
  call void @copied_by_pointer(i32 1)
  call void @entered_late(i32 1)
  call void @sys$call(i32 1)
  call void @llvm.memcpy.p0.p0.i64(ptr %page, ptr @copied, i64 32, i1 false)
  %f = load ptr, ptr @slot
  %byte = load i8, ptr %f
  store i8 %byte, ptr %other
  %g = load ptr, ptr @late
  %inside = getelementptr i8, ptr %g, i64 4
  call void %inside(i32 1)
  call void asm sideeffect "call sys$$call", ""()
  ret void
}
define i32 @read_setting() {
  %v = load i32, ptr @setting
  ret i32 %v
}
