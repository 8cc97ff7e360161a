; Each case is a program of its own, with a false fact. Its first line has what the check must print.

; case: @f: argument 0: nonnull
define void @f(ptr noundef nonnull %p) { ret void }
define i32 @main() {
  call void @f(ptr null)
  ret i32 0
}

; case: @main: argument 0 of call 0 (of @f): nonnull
define void @f(ptr nonnull %p) { ret void }
define i32 @main() {
  call void @f(ptr noundef null)
  ret i32 0
}

; case: @main: return value of call 0 (of @getenv): nonnull
@name = constant [13 x i8] c"NO_SUCH_NAME\00"
declare noundef nonnull ptr @getenv(ptr)
define i32 @main() {
  call ptr @getenv(ptr @name)
  ret i32 0
}

; case: @f: argument 0: dereferenceable(4)
define void @f(ptr dereferenceable(4) %p) { ret void }
define i32 @main() {
  call void @f(ptr null)
  ret i32 0
}

; case: @f: return value: align 16
@g = global [32 x i8] zeroinitializer, align 16
define noundef align 16 ptr @f() { ret ptr getelementptr (i8, ptr @g, i64 8) }
define i32 @main() {
  call ptr @f()
  ret i32 0
}

; case: @f: return value: range(i128 -3, 5)
define noundef range(i128 -3, 5) i128 @f(i128 %x) { ret i128 %x }
define i32 @main() {
  call i128 @f(i128 5)
  ret i32 0
}

; case: @f: argument 1: nofpclass(nzero)
define void @f(float noundef nofpclass(nzero) %x, double noundef nofpclass(nzero) %y) { ret void }
define i32 @main() {
  call void @f(float 0.0, double -0.0)
  ret i32 0
}

; case: @f: argument 0: returned
define i32 @f(i32 returned %x) {
  %y = and i32 %x, 1
  ret i32 %y
}
define i32 @main() {
  call i32 @f(i32 2)
  ret i32 0
}

; case: @f: function: noreturn
define void @f() noreturn { ret void }
define i32 @main() {
  call void @f()
  unreachable
}

; case: @main: call 0 (of @getpid): noreturn
declare i32 @getpid() noreturn
define i32 @main() {
  call i32 @getpid()
  unreachable
}

; case: @f: function: nounwind
define void @f() nounwind {
  call void @throw()
  ret void
}
define i32 @main() {
  call void @catching(ptr @f)
  ret i32 0
}

; case: @f: function: nounwind
define void @f() nounwind personality ptr @__gxx_personality_v0 {
  invoke void @throw() to label %done unwind label %pad
pad:
  %exception = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %exception
done:
  ret void
}
define i32 @main() {
  call void @f()
  ret i32 0
}

; case: @f: call 0 (of @throw): nounwind
define void @f() {
  call void @throw() nounwind
  ret void
}
define i32 @main() {
  call void @catching(ptr @f)
  ret i32 0
}

; case: @f: function: norecurse
define void @f(i1 %again) norecurse {
  br i1 %again, label %recurse, label %done
recurse:
  call void @g()
  br label %done
done:
  ret void
}
define void @g() {
  tail call void @f(i1 false)
  ret void
}
define i32 @main() {
  call void @f(i1 true)
  ret i32 0
}

; case: @f: function: nofree
define void @release(ptr %p) {
  call void @free(ptr %p)
  ret void
}
define void @f(ptr %p, ptr %callback) nofree {
  %own = call ptr @malloc(i64 8)
  call void @free(ptr %own)
  call void %callback(ptr %p)
  ret void
}
define i32 @main() {
  %p = call ptr @malloc(i64 8)
  call void @f(ptr %p, ptr @release)
  ret i32 0
}

; case: @main: call 1 (indirect): nofree
@callback = global ptr @free
define i32 @main() {
  %p = call ptr @malloc(i64 8)
  %callback = load ptr, ptr @callback
  call void %callback(ptr %p) nofree
  ret i32 0
}

; case: @main: call 0 (indirect): !callees
@callback = global ptr @c
define void @a() { ret void }
define void @b() { ret void }
define void @c() { ret void }
define i32 @main() {
  %callback = load ptr, ptr @callback
  call void %callback(), !callees !{ptr @a, ptr @b}
  ret i32 0
}

; case: @main: block %never: dead code
define i32 @main(i32 %count) {
  %one = icmp eq i32 %count, 1
  br i1 %one, label %never, label %done
never:
  unreachable
done:
  ret i32 0
}

; case: @f: function: memory(read)
define void @set(ptr %p) {
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 4, i1 false)
  ret void
}
define void @f(ptr %p) memory(read) {
  call void @set(ptr %p)
  ret void
}
define i32 @main() {
  %x = alloca i32
  call void @f(ptr %x)
  ret i32 0
}

; case: @f: function: memory(argmem: readwrite)
@g = global i32 0
define void @f() memory(argmem: readwrite) {
  store i32 1, ptr @g
  ret void
}
define i32 @main() {
  call void @f()
  ret i32 0
}

; case: @f: argument 1: readonly
define void @set(ptr %p) {
  %slot = alloca ptr
  store ptr %p, ptr %slot
  %same = load ptr, ptr %slot
  store i8 1, ptr %same
  ret void
}
define void @f(ptr %other, ptr readonly %p) {
  call void @set(ptr %other)
  %next = getelementptr i8, ptr %p, i64 1
  call void @set(ptr %next)
  ret void
}
define i32 @main() {
  %x = alloca i32
  call void @f(ptr %x, ptr %x)
  ret i32 0
}

; case: @f%s\n: argument 0: nonnull
define void @"f%s\0A"(ptr noundef nonnull %p) { ret void }
define i32 @main() {
  call void @"f%s\0A"(ptr null)
  ret i32 0
}
