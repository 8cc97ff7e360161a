; Dominance, phis and terminators.
; says: the definition of %b does not dominate this use
define void @f() {
  %a = add i32 %b, 1
  %b = add i32 1, 1
  ret void
}
; ---
; says: %1 uses its own value
; says: the definition of %3 does not dominate
define void @f() {
  %1 = add i32 %1, 1
  %2 = add i32 %3, 1
  %3 = add i32 1, 1
  ret void
}
; ---
define void @f() {
  ret void
dead:
  %a = add i32 %a, %b
  %b = add i32 %a, 1
  br label %dead
}
; ---
; says: the definition of %a does not dominate
define i32 @f(i1 %c) {
  br i1 %c, label %l, label %r
l:
  %a = add i32 1, 1
  br label %r
r:
  ret i32 %a
}
; ---
; says: the definition of %a does not dominate
define i32 @f() {
  ret i32 %a
dead:
  %a = add i32 1, 1
  unreachable
}
; ---
; says: the entry block cannot be a destination
define void @f() {
e:
  br label %e
}
; ---
; says: no entry for an edge from %l
define void @f(i1 %c) {
e:
  br i1 %c, label %l, label %r
l:
  br label %r
r:
  %p = phi i32 [1, %e]
  ret void
}
; ---
; says: %r is no predecessor of %r
define void @f() {
e:
  br label %r
r:
  %p = phi i32 [1, %e], [2, %r]
  ret void
}
; ---
; says: more entries for %e
define void @f() {
e:
  br label %r
r:
  %p = phi i32 [1, %e], [1, %e]
  ret void
}
; ---
; says: different values for %e
define void @f(i1 %c) {
e:
  br i1 %c, label %r, label %r
r:
  %p = phi i32 [1, %e], [2, %e]
  ret void
}
; ---
define void @f(i1 %c) {
e:
  br i1 %c, label %r, label %r
r:
  %p = phi i32 [1, %e], [%p, %r], [1, %e]
  br label %r
}
; ---
; says: must come before
define void @f() {
e:
  br label %r
r:
  %a = add i32 1, 1
  %p = phi i32 [1, %e]
  ret void
}
; ---
; says: does not dominate the edge from %e
define void @f() {
e:
  br label %r
r:
  %p = phi i32 [%a, %e]
  %a = add i32 1, 1
  ret void
}
; ---
; says: cannot choose between tokens
define void @f() {
e:
  br label %r
r:
  %p = phi token [none, %e]
  ret void
}
; ---
; says: case 2 has the value of case 0
define void @f() {
  switch i8 0, label %r [i8 1, label %r i8 2, label %r i8 1, label %r]
r:
  ret void
}
; ---
; says: the entry block has no address
@a = global ptr blockaddress(@f, %e)
define void @f() {
e:
  ret void
}
