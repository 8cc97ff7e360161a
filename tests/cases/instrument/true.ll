; Each case is a program of its own, with facts that are true though a naive check would fire.

; case: poison may be passed around
define nonnull ptr @f(ptr nonnull align 8 %p, i32 range(i32 0, 2) %x, double nofpclass(zero) %y) { ret ptr %p }
define i32 @g(i32 returned %x, i1 %c) {
  %y = select i1 %c, i32 %x, i32 undef
  ret i32 %y
}
define i32 @main() {
  call ptr @f(ptr null, i32 7, double 0.0)
  call i32 @g(i32 7, i1 false)
  ret i32 0
}

; case: a longjmp leaves a function
@buffer = global [512 x i8] zeroinitializer, align 16
@count = global i32 0
declare i32 @_setjmp(ptr) returns_twice
declare void @longjmp(ptr, i32) noreturn
define void @jump() norecurse nofree nounwind {
  call void @longjmp(ptr @buffer, i32 1)
  unreachable
}
define i32 @main() {
  %block = call ptr @malloc(i64 8)
  call i32 @_setjmp(ptr @buffer)
  %count = atomicrmw add ptr @count, i32 1 monotonic
  %again = icmp ult i32 %count, 3
  br i1 %again, label %jump, label %done
jump:
  call void @jump()
  unreachable
done:
  call void @free(ptr %block)
  ret i32 0
}

; case: an exception leaves a function
@g = global i32 0
define void @f() norecurse nofree {
  call void @throw()
  ret void
}
define i32 @main() nounwind {
  call void @catching(ptr @f)
  call void @catching(ptr @f)
  ret i32 0
}

; case: two threads are in one function
@barrier = global [64 x i8] zeroinitializer, align 16
declare i32 @pthread_barrier_init(ptr, ptr, i32)
declare i32 @pthread_barrier_wait(ptr)
declare i32 @pthread_create(ptr, ptr, ptr, ptr)
declare i32 @pthread_join(i64, ptr)
declare void @pthread_exit(ptr) noreturn
define void @meet() norecurse {
  call i32 @pthread_barrier_wait(ptr @barrier)
  ret void
}
define ptr @run(ptr %unused) nounwind {
  call void @meet()
  call void @pthread_exit(ptr null)
  unreachable
}
define i32 @main() {
  %slot = alloca i64
  call i32 @pthread_barrier_init(ptr @barrier, ptr null, i32 2)
  call i32 @pthread_create(ptr %slot, ptr null, ptr @run, ptr null)
  call void @meet()
  %thread = load i64, ptr %slot
  call i32 @pthread_join(i64 %thread, ptr null)
  ret i32 0
}

; case: a function frees what it allocated
@format = constant [3 x i8] c"%d\00"
declare i32 @asprintf(ptr, ptr, ...)
define void @f() nofree {
  %slot = alloca ptr
  %block = call ptr @malloc(i64 8)
  call void @free(ptr %block)
  call void @free(ptr null)
  call i32 (ptr, ptr, ...) @asprintf(ptr %slot, ptr @format, i32 1)
  %text = load ptr, ptr %slot
  call void @free(ptr %text)
  ret void
}
define i32 @main() {
  call void @f()
  ret i32 0
}

; case: a function writes to its own frame, and to bytes that it also reads
define void @set(ptr %p) {
  store i32 1, ptr %p
  ret void
}
define i32 @f(ptr %p) memory(none) {
  %x = alloca i32
  call void @set(ptr %x)
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 0, i1 false)
  %y = load i32, ptr %x
  ret i32 %y
}
define void @g(ptr readonly %from, ptr %to) {
  %x = load i32, ptr %from
  call void @set(ptr %to)
  ret void
}
define void @copied(ptr byval(i32) align 4 %p) {
  store i32 1, ptr %p
  ret void
}
define void @h(ptr readonly %p) memory(argmem: read) {
  call void @copied(ptr byval(i32) align 4 %p)
  ret void
}
define i32 @main() {
  %x = alloca i32
  call i32 @f(ptr %x)
  call void @g(ptr %x, ptr %x)
  call void @h(ptr %x)
  ret i32 0
}

; case: a musttail call and an invoke keep their shape
define noundef range(i32 0, 1) i32 @zero(i32 %x) norecurse nofree { ret i32 0 }
define noundef i32 @forward(i32 %x) norecurse {
  %y = musttail call i32 @zero(i32 %x)
  ret i32 %y
}
define i32 @main(i32 %count) personality ptr @__gxx_personality_v0 {
entry:
  %one = icmp eq i32 %count, 1
  br i1 %one, label %call, label %done
call:
  %y = invoke noundef range(i32 0, 2) i32 @forward(i32 1) to label %done unwind label %pad
pad:
  %exception = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %exception
done:
  %result = phi i32 [ 1, %entry ], [ %y, %call ]
  ret i32 %result
}

; case: a body exists only to be inlined
define available_externally void @plain(ptr %p) alwaysinline { ret void }
define available_externally void @guarded() alwaysinline personality ptr @__gxx_personality_v0 { ret void }
define i32 @main(i32 %count, ptr readonly %arguments) norecurse {
  call void @plain(ptr %arguments)
  call void @guarded()
  ret i32 0
}
