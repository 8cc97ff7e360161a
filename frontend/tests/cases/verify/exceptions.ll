; Unwind edges and pads.
declare i32 @g(...)
define void @f(i1 %c) personality ptr @g {
e:
  %v = invoke i32 @g() to label %n unwind label %u
n:
  %p = phi i32 [%v, %e], [%v, %n]
  br label %n
u:
  %l = landingpad i32 cleanup
  resume i32 %l
}
; ---
; says: the definition of %v does not dominate
declare i32 @g(...)
define void @f(i1 %c) personality ptr @g {
  %v = invoke i32 @g() to label %n unwind label %u
n:
  ret void
u:
  %l = landingpad i32 cleanup
  resume i32 %v
}
; ---
; says: the definition of %v does not dominate
declare i32 @g(...)
define void @f(i1 %c) personality ptr @g {
  %v = invoke i32 @g() to label %n unwind label %u
n:
  resume i32 %v
u:
  %l = landingpad i32 cleanup
  br label %n
}
; ---
; says: does not dominate the edge from %e
declare i32 @g(...)
define void @f(i1 %c) personality ptr @g {
e:
  %v = invoke i32 @g() to label %n unwind label %u
n:
  ret void
u:
  %p = phi i32 [%v, %e]
  %l = landingpad i32 cleanup
  ret void
}
; ---
; says: %u, which is no pad
declare i32 @g(...)
define void @f(i1 %c) personality ptr @g {
  invoke i32 @g() to label %n unwind label %u
n:
  ret void
u:
  ret void
}
; ---
; says: enters this pad
declare i32 @g(...)
define void @f(i1 %c) personality ptr @g {
  br label %u
u:
  %l = landingpad i32 cleanup
  ret void
}
; ---
; says: needs a clause
declare i32 @g(...)
define void @f(i1 %c) personality ptr @g {
  ret void
u:
  %l = landingpad i32
  ret void
}
; ---
; says: only phis may come before
declare i32 @g(...)
define void @f(i1 %c) personality ptr @g {
  ret void
u:
  %a = add i32 1, 1
  %l = landingpad i32 cleanup
  ret void
}
; ---
; says: needs a personality
define void @f() {
  resume i32 0
}
; ---
; says: every landingpad and resume: expected i32, got i64
declare i32 @g(...)
define void @f(i1 %c) personality ptr @g {
  ret void
u:
  %l = landingpad i32 cleanup
  resume i64 0
}
; ---
declare i32 @g(...)
define void @f(i1 %c) personality ptr @g {
  invoke i32 @g() to label %n unwind label %s
s:
  %w = catchswitch within none [label %h] unwind label %k
h:
  %p = catchpad within %w [ptr null]
  call i32 @g() ["funclet"(token %p)]
  catchret from %p to label %n
k:
  %q = cleanuppad within none []
  cleanupret from %q unwind to caller
n:
  ret void
}
; ---
; says: %n is no catchpad
declare i32 @g(...)
define void @f(i1 %c) personality ptr @g {
  invoke i32 @g() to label %n unwind label %s
s:
  %w = catchswitch within none [label %n] unwind to caller
n:
  ret void
}
; ---
; says: it must leave a catchpad
declare i32 @g(...)
define void @f(i1 %c) personality ptr @g {
  ret void
k:
  %q = cleanuppad within none []
  catchret from %q to label %n
n:
  ret void
}
; ---
; says: the types that may pass
define void @f() personality ptr @f {
  ret void
u:
  %l = landingpad i32 filter [1 x ptr] poison
  ret void
}
