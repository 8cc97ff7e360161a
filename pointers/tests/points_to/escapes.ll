;; Unknown code.
declare void @use(ptr)
define void @main(ptr %any) {
  %m = alloca [2 x ptr]
  store ptr @a, ptr %m
  call void @use(ptr %m)
  %f = load ptr, ptr %m ; yields: unknown
  call void %f() ; targets: unknown
  ret void
}
define internal void @a() { ret void }

;; Code that keeps no pointer but may write.
declare void @use(ptr captures(none))
define void @main(ptr %any) {
  %m = alloca [2 x ptr]
  store ptr @a, ptr %m
  call void @use(ptr %m)
  %f = load ptr, ptr %m ; yields: unknown
  call void %f() ; targets: unknown
  ret void
}
define internal void @a() { ret void }

;; A body that the linker may replace.
define linkonce_odr void @use(ptr %p) { ret void }
define void @main(ptr %any) {
  %m = alloca [2 x ptr]
  store ptr @a, ptr %m
  call void @use(ptr %m)
  %f = load ptr, ptr %m ; yields: unknown
  call void %f() ; targets: unknown
  ret void
}
define internal void @a() { ret void }

;; A naked body.
define internal void @use(ptr %p) naked { unreachable }
define void @main(ptr %any) {
  %m = alloca [2 x ptr]
  store ptr @a, ptr %m
  call void @use(ptr %m)
  %f = load ptr, ptr %m ; yields: unknown
  call void %f() ; targets: unknown
  ret void
}
define internal void @a() { ret void }

;; Inline assembly.
define void @main(ptr %any) {
  %m = alloca [2 x ptr]
  store ptr @a, ptr %m
  call void asm "", "r"(ptr %m)
  %f = load ptr, ptr %m ; yields: unknown
  call void %f() ; targets: unknown
  ret void
}
define internal void @a() { ret void }

;; The operand of an unknown bundle.
define void @main(ptr %any) {
  %m = alloca [2 x ptr]
  store ptr @a, ptr %m
  call void @b() [ "new"(ptr %m) ]
  %f = load ptr, ptr %m ; yields: unknown
  call void %f() ; targets: unknown
  ret void
}
define internal void @a() { ret void }
define internal void @b() { ret void }

;; An unknown bundle overrides the callee's attributes.
declare void @use(ptr) memory(none) nounwind
define void @main(ptr %any) {
  %m = alloca [2 x ptr]
  store ptr @a, ptr %m
  call void @use(ptr %m) [ "new"() ]
  %f = load ptr, ptr %m ; yields: unknown
  call void %f() ; targets: unknown
  ret void
}
define internal void @a() { ret void }

;; A volatile access.
define void @main(ptr %any) {
  %m = alloca [2 x ptr]
  store ptr @a, ptr %m
  %v = load volatile ptr, ptr %m
  %f = load ptr, ptr %m ; yields: unknown
  call void %f() ; targets: unknown
  ret void
}
define internal void @a() { ret void }

;; Arithmetic on the address.
define void @main(ptr %any) {
  %m = alloca [2 x ptr]
  store ptr @a, ptr %m
  %i = ptrtoint ptr %m to i64
  %x = xor i64 %i, 123456789
  %y = xor i64 %x, 123456789
  %p = inttoptr i64 %y to ptr
  store ptr @b, ptr %p
  %f = load ptr, ptr %m ; yields: unknown
  call void %f() ; targets: unknown
  ret void
}
define internal void @a() { ret void }
define internal void @b() { ret void }

;; An address as the index of null.
define void @main(ptr %any) {
  %m = alloca [2 x ptr]
  store ptr @a, ptr %m
  %i = ptrtoint ptr %m to i64
  %p = getelementptr i8, ptr null, i64 %i
  store ptr @b, ptr %p
  %f = load ptr, ptr %m ; yields: unknown
  call void %f() ; targets: unknown
  ret void
}
define internal void @a() { ret void }
define internal void @b() { ret void }

;; An address that is copied byte by byte.
define void @main(ptr %any) {
  %m = alloca [2 x ptr]
  store ptr @a, ptr %m
  %box = alloca ptr
  store ptr %m, ptr %box
  %byte = load i8, ptr %box
  %f = load ptr, ptr %m ; yields: unknown
  call void %f() ; targets: unknown
  ret void
}
define internal void @a() { ret void }

;; An address that passes through a union as a double.
define void @main(ptr %any) {
  %m = alloca [2 x ptr]
  store ptr @a, ptr %m
  %box = alloca ptr
  store ptr %m, ptr %box
  %d = load double, ptr %box
  %f = load ptr, ptr %m ; yields: unknown
  call void %f() ; targets: unknown
  ret void
}
define internal void @a() { ret void }

;; A write of part of the pointer.
define void @main(ptr %any) {
  %m = alloca [2 x ptr]
  store ptr @a, ptr %m
  %half = getelementptr inbounds i8, ptr %m, i64 4
  store i32 7, ptr %half
  %f = load ptr, ptr %m ; yields: unknown
  call void %f() ; targets: unknown
  ret void
}
define internal void @a() { ret void }

;; A copy that is out of step with the pointer.
define void @main(ptr %any) {
  %m = alloca [2 x ptr]
  store ptr @a, ptr %m
  %from = alloca [2 x ptr]
  store ptr @b, ptr %from
  %odd = getelementptr inbounds i8, ptr %m, i64 4
  call void @llvm.memcpy.p0.p0.i64(ptr %odd, ptr %from, i64 8, i1 false)
  %f = load ptr, ptr %m ; yields: unknown
  call void %f() ; targets: unknown
  ret void
}
define internal void @a() { ret void }
define internal void @b() { ret void }

;; A reader can follow a pointer in what it is lent.
declare void @use(ptr readonly captures(none))
define void @main(ptr %any) {
  %m = alloca [2 x ptr]
  store ptr @a, ptr %m
  %box = alloca ptr
  store ptr %m, ptr %box
  call void @use(ptr %box)
  %f = load ptr, ptr %m ; yields: unknown
  call void %f() ; targets: unknown
  ret void
}
define internal void @a() { ret void }

;; A reader may return its argument.
declare ptr @find(ptr) memory(read) nounwind
define void @main(ptr %any) {
  %m = alloca [2 x ptr]
  store ptr @a, ptr %m
  %p = call ptr @find(ptr %m)
  store ptr %any, ptr %p
  %f = load ptr, ptr %m ; yields: %any @a uninit
  call void %f() ; targets: unknown
  ret void
}
define internal void @a() { ret void }

;; A visible variable.
@shown = global ptr null
define void @main(ptr %any) {
  %m = alloca [2 x ptr]
  store ptr @a, ptr %m
  store ptr %m, ptr @shown
  %f = load ptr, ptr %m ; yields: unknown
  call void %f() ; targets: unknown
  ret void
}
define internal void @a() { ret void }

;; A variable in a section.
@listed = internal global ptr null, section "hooks"
define void @main(ptr %any) {
  %m = alloca [2 x ptr]
  store ptr @a, ptr %m
  store ptr %m, ptr @listed
  %f = load ptr, ptr %m ; yields: unknown
  call void %f() ; targets: unknown
  ret void
}
define internal void @a() { ret void }

;; A variable that assembly names.
@named = internal global ptr null
define void @main(ptr %any) {
  %m = alloca [2 x ptr]
  store ptr @a, ptr %m
  store ptr %m, ptr @named
  call void asm "movq named(%rip), %rax", ""()
  %f = load ptr, ptr %m ; yields: unknown
  call void %f() ; targets: unknown
  ret void
}
define internal void @a() { ret void }

;; The result of a function with unknown callers.
@kept = internal global ptr null
define ptr @get() {
  %p = load ptr, ptr @kept
  ret ptr %p
}
define void @main(ptr %any) {
  %m = alloca [2 x ptr]
  store ptr @a, ptr %m
  store ptr %m, ptr @kept
  %f = load ptr, ptr %m ; yields: unknown
  call void %f() ; targets: unknown
  ret void
}
define internal void @a() { ret void }

;; An argument of a call that may go anywhere.
define void @main(ptr %any) {
  %m = alloca [2 x ptr]
  store ptr @a, ptr %m
  call void %any(ptr %m)
  %f = load ptr, ptr %m ; yields: unknown
  call void %f() ; targets: unknown
  ret void
}
define internal void @a() { ret void }

;; A variadic argument that `va_arg` reads.
define internal void @set(i32 %n, ...) {
  %list = alloca [3 x ptr]
  call void @llvm.va_start.p0(ptr %list)
  %p = va_arg ptr %list, ptr
  store ptr @b, ptr %p
  ret void
}
define void @main(ptr %any) {
  %m = alloca [2 x ptr]
  store ptr @a, ptr %m
  call void (i32, ...) @set(i32 0, ptr %m)
  %f = load ptr, ptr %m ; yields: unknown
  call void %f() ; targets: unknown
  ret void
}
define internal void @a() { ret void }
define internal void @b() { ret void }

;; A variadic argument that a thunk forwards.
define internal void @thunk(ptr %f, ...) {
  musttail call void (ptr, ...) %f(ptr %f, ...)
  ret void
}
define void @main(ptr %any) {
  %m = alloca [2 x ptr]
  store ptr @a, ptr %m
  call void (ptr, ...) @thunk(ptr %any, ptr %m)
  %f = load ptr, ptr %m ; yields: unknown
  call void %f() ; targets: unknown
  ret void
}
define internal void @a() { ret void }

;; A model that is switched off.
declare void @free(ptr)
define void @main(ptr %any) {
  %m = alloca [2 x ptr]
  store ptr @a, ptr %m
  call void @free(ptr %m) nobuiltin
  %f = load ptr, ptr %m ; yields: unknown
  call void %f() ; targets: unknown
  ret void
}
define internal void @a() { ret void }

;; The promise of a coroutine.
define void @main(ptr %any) {
  %m = alloca [2 x ptr]
  store ptr @a, ptr %m
  %id = call token @llvm.coro.id(i32 0, ptr %m, ptr null, ptr null)
  %f = load ptr, ptr %m ; yields: unknown
  call void %f() ; targets: unknown
  ret void
}
define internal void @a() { ret void }

;; A vector of addresses.
define void @main(ptr %any) {
  %m = alloca [2 x ptr]
  store ptr @a, ptr %m
  %one = insertelement <2 x ptr> poison, ptr %m, i64 0
  %all = shufflevector <2 x ptr> %one, <2 x ptr> poison, <2 x i32> zeroinitializer
  %f = load ptr, ptr %m ; yields: unknown
  call void %f() ; targets: unknown
  ret void
}
define internal void @a() { ret void }

;; The ways in which a function gets callers that the analysis does not see.
@llvm.used = appending global [1 x ptr] [ptr @used], section "llvm.metadata"
@relative = internal constant i32 trunc (i64 sub (i64 ptrtoint (ptr @offset to i64), i64 ptrtoint (ptr @relative to i64)) to i32)
@exported = alias void (), ptr @aliased
@resolved = internal ifunc void (), ptr @resolver
declare void @run(ptr readnone captures(none))
define internal void @used() { ; callers: unknown
  ret void
}
define internal void @offset() { ; callers: unknown
  ret void
}
define internal void @aliased() { ; callers: unknown
  ret void
}
define internal ptr @resolver() { ; callers: unknown
  ret ptr @picked
}
define internal void @picked() { ; callers: unknown
  ret void
}
define internal void @lent() { ; callers: unknown
  ret void
}
define internal void @unlisted() { ; callers: unknown
  ret void
}
define internal void @compared() { ; callers: known
  ret void
}
define void @main(ptr %any) {
  %f = call ptr @llvm.load.relative.i32(ptr @relative, i32 0)
  call void %f() ; targets: unknown
  call void @run(ptr @lent)
  %c = icmp eq ptr %any, @compared
  %g = select i1 %c, ptr %any, ptr @unlisted
  call void %g() ; targets: unknown
  ret void
}

;; A constant that the linker may replace.
@table = weak constant ptr @a
define void @main() {
  %f = load ptr, ptr @table ; yields: unknown
  call void %f() ; targets: unknown
  ret void
}
define internal void @a() { ret void }

;; An integer that is found equal to an address may be used in its place.
define void @main(i64 %guess) {
  %m = alloca i32
  %address = ptrtoint ptr %m to i64
  %same = icmp eq i64 %address, %guess
  %either = select i1 %same, i64 %guess, i64 0
  %p = inttoptr i64 %either to ptr
  store i32 1, ptr %p
  %v = load i32, ptr %m ; yields: unknown
  ret void
}

;; A comparison function may keep a pointer into the array.
@kept = internal global ptr null
declare void @qsort(ptr, i64, i64, ptr)
define internal i32 @compare(ptr %x, ptr %y) {
  store ptr %x, ptr @kept
  ret i32 0
}
define void @main() {
  %array = alloca [2 x ptr]
  %m = alloca i32
  call void @qsort(ptr %array, i64 2, i64 8, ptr @compare)
  %element = load ptr, ptr @kept
  store ptr %m, ptr %array
  %p = load ptr, ptr %element
  store i32 1, ptr %p
  %v = load i32, ptr %m ; yields: unknown
  ret void
}
