; must-not: @first arg0 captures(none)
; must-not: @flag ret noundef
; must-not: @bump fn memory(none)
; must-not: @either fn memory(argmem: readwrite)
; must-not: @remember arg1 captures(none)
; must-not: @inspect arg0 dereferenceable(1)
; must-not: @handshake arg0 dereferenceable(1)
; must-not: @advance arg0 captures(none)
; must-not: @stream ret noalias
; must-not: @adopt arg1 readnone
; must-not: @adopt arg1 nofree
; why: One of LLVM 22's passes deduces each of these, and each is false, as the comment before it says.
@kept = global ptr null
@commits = global i32 0
@aborts = global i32 0
declare void @release(ptr) nounwind willreturn

; The pointer reaches @third, which stores it.
define void @first(ptr %p, i1 %again) {
  call void @second(ptr %p, i1 %again)
  ret void
}
define void @second(ptr %p, i1 %again) {
  br i1 %again, label %more, label %done
more:
  call void @first(ptr %p, i1 false)
  ret void
done:
  call void @third(ptr %p)
  ret void
}
define void @third(ptr %p) {
  store ptr %p, ptr @kept
  call void @first(ptr null, i1 true)
  ret void
}

; Memory may hold poison, and a select on poison is poison.
define i32 @flag(ptr %p) {
  %bits = load i32, ptr %p
  %set = icmp ne i32 %bits, 0
  %size = select i1 %set, i32 44, i32 72
  ret i32 %size
}

; It writes one of two globals.
define void @bump(i1 %committed) {
  %counter = select i1 %committed, ptr @commits, ptr @aborts
  store i32 1, ptr %counter
  ret void
}

; It may write through the pointer that it loaded.
define void @either(ptr %p, i1 %own) {
  %parent = load ptr, ptr %p
  %target = select i1 %own, ptr %p, ptr %parent
  store i32 1, ptr %target
  ret void
}

; The copy outlives the call, and the caller reads through it.
define internal void @remember(ptr %state, ptr %table) {
  store ptr %table, ptr %state
  ret void
}
define i8 @recall(ptr %table) {
  %state = alloca ptr
  call void @remember(ptr %state, ptr %table)
  %copy = load ptr, ptr %state
  %byte = load i8, ptr %copy
  ret i8 %byte
}

; The object has been freed by the time of the call.
define internal i1 @inspect(ptr %p) {
  %last = load ptr, ptr @kept
  %same = icmp eq ptr %p, %last
  ret i1 %same
}
define i1 @dispose(ptr %p) {
  store i64 0, ptr %p
  call void @release(ptr %p)
  %same = call i1 @inspect(ptr %p)
  ret i1 %same
}

; Once it has signalled, another thread may free the object.
define void @handshake(ptr %object, ptr %done) {
  store i32 0, ptr %object
  store atomic i32 1, ptr %done release, align 4
  ret void
}

; It returns its argument, until a peer has seen that nobody uses the result.
define internal ptr @advance(ptr %p) {
  store i32 1, ptr %p
  ret ptr %p
}
; It returns a global, until a peer has put that in the caller.
define internal ptr @stream() {
  ret ptr @commits
}
define i32 @ignores(ptr %p) {
  call ptr @advance(ptr %p)
  %stream = call ptr @stream()
  %count = load i32, ptr %stream
  ret i32 %count
}

; The callee writes to the child and frees it, through the copy in a node that may be on the stack.
define void @destroy(ptr %node) {
  %child = load ptr, ptr %node
  store i8 0, ptr %child
  call void @release(ptr %child)
  ret void
}
define void @adopt(ptr %node, ptr %child) {
  %spare = alloca ptr
  %none = icmp eq ptr %node, null
  %parent = select i1 %none, ptr %spare, ptr %node
  store ptr %child, ptr %parent
  call void @destroy(ptr %parent)
  ret void
}
