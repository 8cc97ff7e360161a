; Each function puts its argument in a stack slot, from which something may take it. @to_nothing is the twin that is safe,
; and @unpoisoned that of @poisoned, whose sum may overflow.
; must: @to_nothing arg0 captures(none)
; must: @unpoisoned ret noundef
; must-not: @to_weak arg0 captures(none)
; must-not: @to_bundle arg0 captures(none)
; must-not: @to_byval arg0 captures(none)
; must-not: @by_exchange arg0 captures(none)
; must-not: @by_volatile arg0 captures(none)
; must-not: @on_unwind arg0 captures(none)
; must-not: @in_cycle arg0 captures(none)
; must-not: @after_setjmp arg0 captures(none)
; must-not: @coroutine arg0 captures(none)
; must-not: @by_musttail arg0 captures(none)
; must-not: @poisoned ret noundef

@g = global ptr null
declare void @throws()
declare i32 @pers(...)
declare i32 @setjmp(ptr) returns_twice

define weak void @w(ptr %h) { ret void }

define void @nop() { ret void }

define void @leak(ptr %h) {
  %v = load ptr, ptr %h
  store ptr %v, ptr @g
  ret void
}

define void @leakv(ptr byval(ptr) %h) {
  %v = load ptr, ptr %h
  store ptr %v, ptr @g
  ret void
}

define void @tail(ptr %h) {
  musttail call void @leak(ptr %h)
  ret void
}

define void @cyc(ptr %h, i1 %c) {
  br i1 %c, label %a, label %b
a:
  call void @cyc(ptr %h, i1 false)
  ret void
b:
  call void @leak(ptr %h)
  ret void
}

define void @co(ptr %h) presplitcoroutine { ret void }

define void @to_weak(ptr %p) {
  %h = alloca ptr
  store ptr %p, ptr %h
  call void @w(ptr %h)
  ret void
}

define void @to_bundle(ptr %p) {
  %h = alloca ptr
  store ptr %p, ptr %h
  call void @nop() [ "deopt"(ptr %h) ]
  ret void
}

define void @to_byval(ptr %p) {
  %h = alloca ptr
  store ptr %p, ptr %h
  call void @leakv(ptr byval(ptr) %h)
  ret void
}

define void @by_exchange(ptr %p) {
  %h = alloca ptr
  store ptr %p, ptr %h
  %o = atomicrmw xchg ptr %h, ptr null seq_cst
  store ptr %o, ptr @g
  ret void
}

define void @by_volatile(ptr %p) {
  %h = alloca ptr
  store ptr %p, ptr %h
  %o = load volatile ptr, ptr %h
  store ptr %o, ptr @g
  ret void
}

define void @on_unwind(ptr %p) personality ptr @pers {
  %h = alloca ptr
  store ptr %p, ptr %h
  invoke void @throws() to label %ok unwind label %bad
bad:
  %l = landingpad {ptr,i32} cleanup
  call void @leak(ptr %h)
  resume {ptr,i32} %l
ok:
  ret void
}

define void @in_cycle(ptr %p) {
  %h = alloca ptr
  store ptr %p, ptr %h
  call void @cyc(ptr %h, i1 true)
  ret void
}

define void @after_setjmp(ptr %p) {
  %h = alloca ptr
  store ptr %p, ptr %h
  %j = call i32 @setjmp(ptr @g)
  call void @leak(ptr %h)
  ret void
}

define void @coroutine(ptr %p) {
  %h = alloca ptr
  store ptr %p, ptr %h
  call void @co(ptr %h)
  ret void
}

define void @by_musttail(ptr %p) {
  %h = alloca ptr
  store ptr %p, ptr %h
  call void @tail(ptr %h)
  ret void
}

define i32 @poisoned(i1 noundef %c, i32 noundef %x) {
  %a = add nsw i32 %x, 1
  %s = select i1 %c, i32 %a, i32 0
  br i1 %c, label %t, label %e
t:
  ret i32 %s
e:
  ret i32 0
}

define void @to_nothing(ptr %p) {
  %h = alloca ptr
  store ptr %p, ptr %h
  call void @ignore(ptr %h)
  ret void
}

define void @ignore(ptr %h) { ret void }

define i32 @unpoisoned(i1 noundef %c, i32 noundef %x) {
  %a = add i32 %x, 1
  %s = select i1 %c, i32 %a, i32 0
  br i1 %c, label %t, label %e
t:
  ret i32 %s
e:
  ret i32 0
}
