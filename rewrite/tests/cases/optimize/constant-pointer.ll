; Once the argument is the global itself, the function no longer writes just through its arguments.
; A thread's own variable is another one in each thread, so its address is no constant.
; in @bump has: store i32 %next, ptr @counter
; lacks: memory(argmem: readwrite)
; in @peek has: load ptr, ptr @published
@counter = global i32 0
@own = internal thread_local global i32 0
@published = internal global ptr undef

define internal void @bump(ptr noalias %p) memory(argmem: readwrite) {
  %old = load i32, ptr %p
  %next = add i32 %old, 1
  store i32 %next, ptr %p
  ret void
}

define void @main() {
  call void @bump(ptr noalias @counter) memory(argmem: readwrite)
  store ptr @own, ptr @published
  ret void
}

define ptr @peek() {
  %p = load ptr, ptr @published
  ret ptr %p
}
