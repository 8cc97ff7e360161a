; source: LangRef
; must-not: @retry arg0 initializes((0, 4))
; why: A callee that unwinds need not have written, and the handler reads the old bytes through the copy that it kept.
@kept = global ptr null
declare void @fill(ptr initializes((0, 4)))
declare i32 @__gxx_personality_v0(...)
define i32 @retry(ptr %p) personality ptr @__gxx_personality_v0 {
  invoke void @fill(ptr %p) to label %ok unwind label %pad
ok:
  store i32 0, ptr %p
  ret i32 0
pad:
  %e = landingpad { ptr, i32 } catch ptr null
  %q = load ptr, ptr @kept
  %old = load i32, ptr %q
  store i32 0, ptr %p
  ret i32 %old
}
