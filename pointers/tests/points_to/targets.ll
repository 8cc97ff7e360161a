;; The fields of a table's rows stay apart.
@table = internal constant [2 x { ptr, i32, ptr }] [{ ptr, i32, ptr } { ptr @a, i32 77777, ptr @c }, { ptr, i32, ptr } { ptr @b, i32 1, ptr null }]
define void @main(i64 %i) {
  %p = getelementptr inbounds { ptr, i32, ptr }, ptr @table, i64 %i
  %f = load ptr, ptr %p
  call void %f() ; targets: a b
  %q = getelementptr inbounds i8, ptr %p, i64 16
  %g = load ptr, ptr %q
  call void %g() ; targets: c
  ret void
}
define internal void @a() { ; callers: known
  ret void
}
define internal void @b() { ret void }
define internal void @c() { ret void }

;; An index may leave its array, if it stays in the object. A product that may wrap may land anywhere.
@table = internal constant { ptr, [1 x ptr], ptr } { ptr @a, [1 x ptr] [ptr @b], ptr @c }
define void @main(i64 %i) {
  %p = getelementptr inbounds { ptr, [1 x ptr], ptr }, ptr @table, i64 0, i32 1, i64 %i
  %f = load ptr, ptr %p
  call void %f() ; targets: a b c
  %q = getelementptr inbounds nuw { ptr, [1 x ptr], ptr }, ptr @table, i64 0, i32 1, i64 %i
  %g = load ptr, ptr %q
  call void %g() ; targets: b c
  %r = getelementptr [3 x ptr], ptr @table, i64 %i
  %h = load ptr, ptr %r
  call void %h() ; targets: a b c
  %bit = and i64 %i, 1
  %s = getelementptr inbounds ptr, ptr @table, i64 %bit
  %k = load ptr, ptr %s
  call void %k() ; targets: a b
  ret void
}
define internal void @a() { ret void }
define internal void @b() { ret void }
define internal void @c() { ret void }

;; A pointer that walks a table keeps its stride.
@table = internal constant [4 x ptr] [ptr @a, ptr @c, ptr @b, ptr @c]
define void @main(i1 %more) {
entry:
  br label %loop
loop:
  %p = phi ptr [ @table, %entry ], [ %next, %loop ]
  %f = load ptr, ptr %p
  call void %f() ; targets: a b
  %next = getelementptr inbounds i8, ptr %p, i64 16
  br i1 %more, label %loop, label %done
done:
  ret void
}
define internal void @a() { ret void }
define internal void @b() { ret void }
define internal void @c() { ret void }

;; A virtual call on the heap, whose target passes a function on. The table may be visible.
@vtable = linkonce_odr constant [2 x ptr] [ptr null, ptr @method]
declare ptr @malloc(i64)
declare ptr @realloc(ptr, i64)
declare void @free(ptr)
define internal ptr @method(ptr %this) { ; callers: unknown
  ret ptr @a
}
define void @main() {
  %old = call ptr @malloc(i64 16)
  store ptr getelementptr inbounds (i8, ptr @vtable, i64 8), ptr %old
  %object = call ptr @realloc(ptr %old, i64 32)
  %vptr = load ptr, ptr %object
  %m = load ptr, ptr %vptr
  %f = call ptr %m(ptr %object) ; targets: method
  call void %f() ; targets: a
  call void @free(ptr %object)
  ret void
}
define internal void @a() { ret void }

;; Integers, aggregates, vectors and atomics carry pointers.
@slot = internal global i64 ptrtoint (ptr @a to i64)
define internal { ptr, i64 } @pair(i64 %n) {
  %first = insertvalue { ptr, i64 } poison, ptr @c, 0
  %both = insertvalue { ptr, i64 } %first, i64 %n, 1
  ret { ptr, i64 } %both
}
define void @main(i64 %n) {
  %old = atomicrmw xchg ptr @slot, i64 ptrtoint (ptr @b to i64) seq_cst
  %f = inttoptr i64 %old to ptr
  call void %f() ; targets: a b
  %pair = call { ptr, i64 } @pair(i64 %n)
  %g = extractvalue { ptr, i64 } %pair, 0
  call void %g() ; targets: c
  %m = alloca [2 x ptr]
  store <2 x ptr> <ptr @a, ptr @c>, ptr %m
  %second = getelementptr inbounds ptr, ptr %m, i64 1
  %swap = cmpxchg ptr %second, ptr null, ptr @b seq_cst seq_cst
  %h = extractvalue { ptr, i1 } %swap, 0
  call void %h() ; targets: b c
  ret void
}
define internal void @a() { ret void }
define internal void @b() { ret void }
define internal void @c() { ret void }

;; A copy of known length keeps fields apart; one of unknown length does not.
@source = internal constant { ptr, ptr } { ptr @a, ptr @b }
define void @main(i64 %n) {
  %x = alloca [2 x ptr]
  %y = alloca [2 x ptr]
  call void @llvm.memcpy.p0.p0.i64(ptr %x, ptr @source, i64 16, i1 false)
  call void @llvm.memmove.p0.p0.i64(ptr %y, ptr %x, i64 %n, i1 false)
  %f = load ptr, ptr %x
  call void %f() ; targets: a
  %g = load ptr, ptr %y
  call void %g() ; targets: a b
  ret void
}
define internal void @a() { ret void }
define internal void @b() { ret void }

;; Variadic arguments, read as Clang reads them.
define internal void @take(i32 %n, ...) {
  %list = alloca { i32, i32, ptr, ptr }
  %copy = alloca { i32, i32, ptr, ptr }
  call void @llvm.va_start.p0(ptr %list)
  call void @llvm.va_copy.p0(ptr %copy, ptr %list)
  %used = load i32, ptr %copy ; yields: unknown
  %field = getelementptr inbounds i8, ptr %copy, i64 16
  %area = load ptr, ptr %field
  %at = getelementptr i8, ptr %area, i32 %used
  %f = load ptr, ptr %at ; yields: unknown
  call void %f() ; targets: a b
  call void @llvm.va_end.p0(ptr %list)
  ret void
}
define void @main() {
  call void (i32, ...) @take(i32 2, ptr @a, ptr @b)
  ret void
}
define internal void @a() { ret void }
define internal void @b() { ret void }

;; A target is never dropped for its signature. What it is not given is unknown.
define internal void @one(ptr %f) {
  call void %f() ; targets: a
  ret void
}
define internal void @two(ptr %f, ptr %g) {
  call void %g() ; targets: unknown
  ret void
}
@alias = internal alias void (ptr), ptr @one
define void @main(i1 %c) {
  %f = select i1 %c, ptr @one, ptr @two
  call void %f(i64 ptrtoint (ptr @a to i64)) ; targets: one two
  call void @alias(ptr @a) ; targets: one
  ret void
}
define internal void @a() { ret void }

;; Under an operating system, neither a small number nor private data can be called.
@data = internal global i32 0
@shown = internal constant i32 0
declare void @protect(ptr)
define void @main(i1 %c) {
  %f = select i1 %c, ptr @a, ptr inttoptr (i64 -1 to ptr)
  %g = select i1 %c, ptr %f, ptr @data
  call void %g() ; targets: a
  call void @protect(ptr @shown)
  %h = select i1 %c, ptr @a, ptr @shown
  call void %h() ; targets: unknown
  %k = select i1 %c, ptr @a, ptr inttoptr (i64 65536 to ptr)
  call void %k() ; targets: unknown
  ret void
}
define internal void @a() { ret void }

;; On bare metal they can, and so can null where it is valid.
target triple = "thumbv7m-none-eabi"
@data = internal global i32 0
define void @main(i1 %c) {
  %f = select i1 %c, ptr @a, ptr inttoptr (i64 1 to ptr)
  call void %f() ; targets: unknown
  %g = select i1 %c, ptr @a, ptr @data
  call void %g() ; targets: unknown
  ret void
}
define void @reset(i1 %c) null_pointer_is_valid {
  %slot = alloca ptr
  store ptr null, ptr %slot
  %f = load ptr, ptr %slot
  call void %f() ; targets: unknown
  ret void
}
define internal void @a() { ret void }

;; A broker passes its payload on without looking at it.
declare !callback !0 void @broker(ptr, i32, ptr, ...)
declare i32 @pthread_create(ptr, ptr, ptr, ptr)
declare void @qsort(ptr, i64, i64, ptr)
define internal ptr @work(ptr %hidden, ptr %f, ptr %g) { ; callers: known
  call void %hidden() ; targets: unknown
  call void %f() ; targets: a
  call void %g() ; targets: b
  ret ptr @c
}
define internal ptr @thread(ptr %p) {
  %v = load i32, ptr %p ; yields: 5 uninit
  ret ptr null
}
define internal i32 @compare(ptr %x, ptr %y) { ; callers: known
  %v = load i32, ptr %x ; yields: unknown
  ret i32 %v
}
define internal void @c() { ; callers: unknown
  ret void
}
define void @main(ptr %any) {
  call void (ptr, i32, ptr, ...) @broker(ptr @work, i32 0, ptr @a, ptr @b) ; callbacks: work (? 2 3)
  %shared = alloca i32
  store i32 5, ptr %shared
  %r = call i32 @pthread_create(ptr %any, ptr null, ptr @thread, ptr %shared) ; callbacks: thread (3)
  %sorted = alloca [2 x i32]
  call void @qsort(ptr %sorted, i64 2, i64 4, ptr @compare) ; callbacks: compare (? ?)
  %least = load i32, ptr %sorted ; yields: unknown
  %lost = alloca i32
  %s = call i32 @pthread_create(ptr %any, ptr null, ptr %any, ptr %lost) ; callbacks: none
  %v = load i32, ptr %lost ; yields: unknown
  ret void
}
!0 = !{!1}
!1 = !{i64 0, i64 -1, i64 2, i1 true}
define internal void @a() { ret void }
define internal void @b() { ret void }
