;; In a whole program, a lost pointer holds only functions that were lost.
declare i32 @getchar()
define i32 @main(i32 %n) {
  %m = alloca ptr
  store ptr @a, ptr %m
  %i = ptrtoint ptr %m to i64
  %hash = mul i64 %i, 31
  %own = alloca ptr
  store ptr @b, ptr %own
  %kept = load ptr, ptr %own
  call void %kept() ; targets: b
  %c = call i32 @getchar()
  %f = load ptr, ptr %m
  call void %f() ; targets: a
  ret i32 0
}
define internal void @a() { ret void }
define internal void @b() { ret void }

;; An unknown library may supply another.
declare ptr @plugin()
define i32 @main(i32 %n) {
  %m = alloca ptr
  store ptr @a, ptr %m
  %i = ptrtoint ptr %m to i64
  %hash = mul i64 %i, 31
  %own = alloca ptr
  store ptr @b, ptr %own
  %kept = load ptr, ptr %own
  call void %kept() ; targets: b
  %p = call ptr @plugin()
  %f = load ptr, ptr %m
  call void %f() ; targets: unknown
  ret i32 0
}
define internal void @a() { ret void }
define internal void @b() { ret void }

;; Not if it has no way to.
declare void @note(i32)
define i32 @main(i32 %n) {
  %m = alloca ptr
  store ptr @a, ptr %m
  %i = ptrtoint ptr %m to i64
  %hash = mul i64 %i, 31
  %own = alloca ptr
  store ptr @b, ptr %own
  %kept = load ptr, ptr %own
  call void %kept() ; targets: b
  call void @note(i32 1)
  %f = load ptr, ptr %m
  call void %f() ; targets: a
  ret i32 0
}
define internal void @a() { ret void }
define internal void @b() { ret void }

;; A function may be looked up.
declare ptr @dlsym(ptr, ptr)
define i32 @main(i32 %n) {
  %m = alloca ptr
  store ptr @a, ptr %m
  %i = ptrtoint ptr %m to i64
  %hash = mul i64 %i, 31
  %own = alloca ptr
  store ptr @b, ptr %own
  %kept = load ptr, ptr %own
  call void %kept() ; targets: b
  %p = call ptr @dlsym(ptr null, ptr null)
  %f = load ptr, ptr %m
  call void %f() ; targets: unknown
  ret i32 0
}
define internal void @a() { ret void }
define internal void @b() { ret void }

;; Code may be made at run time.
declare ptr @mmap(ptr, i64, i32, i32, i32, i64)
define i32 @main(i32 %n) {
  %m = alloca ptr
  store ptr @a, ptr %m
  %i = ptrtoint ptr %m to i64
  %hash = mul i64 %i, 31
  %own = alloca ptr
  store ptr @b, ptr %own
  %kept = load ptr, ptr %own
  call void %kept() ; targets: b
  %p = call ptr @mmap(ptr null, i64 1, i32 7, i32 34, i32 -1, i64 0)
  %f = load ptr, ptr %m
  call void %f() ; targets: unknown
  ret i32 0
}
define internal void @a() { ret void }
define internal void @b() { ret void }

;; Not in memory that cannot be run.
declare ptr @mmap(ptr, i64, i32, i32, i32, i64)
define i32 @main(i32 %n) {
  %m = alloca ptr
  store ptr @a, ptr %m
  %i = ptrtoint ptr %m to i64
  %hash = mul i64 %i, 31
  %own = alloca ptr
  store ptr @b, ptr %own
  %kept = load ptr, ptr %own
  call void %kept() ; targets: b
  %p = call ptr @mmap(ptr null, i64 1, i32 3, i32 34, i32 -1, i64 0)
  %f = load ptr, ptr %m
  call void %f() ; targets: a
  ret i32 0
}
define internal void @a() { ret void }
define internal void @b() { ret void }

;; An earlier handler of a signal may be any function.
declare ptr @signal(i32, ptr)
define i32 @main(i32 %n) {
  %m = alloca ptr
  store ptr @a, ptr %m
  %i = ptrtoint ptr %m to i64
  %hash = mul i64 %i, 31
  %own = alloca ptr
  store ptr @b, ptr %own
  %kept = load ptr, ptr %own
  call void %kept() ; targets: b
  %old = call ptr @signal(i32 2, ptr null)
  store ptr %old, ptr %m
  %f = load ptr, ptr %m
  call void %f() ; targets: unknown
  ret i32 0
}
define internal void @a() { ret void }
define internal void @b() { ret void }

;; A visible variable may be set from outside.
@hook = global ptr null
define i32 @main(i32 %n) {
  %m = alloca ptr
  store ptr @a, ptr %m
  %i = ptrtoint ptr %m to i64
  %hash = mul i64 %i, 31
  %own = alloca ptr
  store ptr @b, ptr %own
  %kept = load ptr, ptr %own
  call void %kept() ; targets: b
  %f = load ptr, ptr %m
  call void %f() ; targets: unknown
  ret i32 0
}
define internal void @a() { ret void }
define internal void @b() { ret void }

;; So may the argument of a visible function.
define void @set(ptr %p) { ret void }
define i32 @main(i32 %n) {
  %m = alloca ptr
  store ptr @a, ptr %m
  %i = ptrtoint ptr %m to i64
  %hash = mul i64 %i, 31
  %own = alloca ptr
  store ptr @b, ptr %own
  %kept = load ptr, ptr %own
  call void %kept() ; targets: b
  %f = load ptr, ptr %m
  call void %f() ; targets: unknown
  ret i32 0
}
define internal void @a() { ret void }
define internal void @b() { ret void }

;; Assembly may name any function.
define i32 @main(i32 %n) {
  %m = alloca ptr
  store ptr @a, ptr %m
  %i = ptrtoint ptr %m to i64
  %hash = mul i64 %i, 31
  %own = alloca ptr
  store ptr @b, ptr %own
  %kept = load ptr, ptr %own
  call void %kept() ; targets: b
  %p = call ptr asm "lea system(%rip), $0", "=r"()
  %f = load ptr, ptr %m
  call void %f() ; targets: unknown
  ret i32 0
}
define internal void @a() { ret void }
define internal void @b() { ret void }

;; A fixed address may have code.
define i32 @main(i32 %n) {
  %m = alloca ptr
  store ptr @a, ptr %m
  %i = ptrtoint ptr %m to i64
  %hash = mul i64 %i, 31
  %own = alloca ptr
  store ptr @b, ptr %own
  %kept = load ptr, ptr %own
  call void %kept() ; targets: b
  store ptr inttoptr (i64 -10485760 to ptr), ptr %m
  %f = load ptr, ptr %m
  call void %f() ; targets: unknown
  ret i32 0
}
define internal void @a() { ret void }
define internal void @b() { ret void }

;; A volatile pointer is meant to stay unknown.
@wipe = internal global ptr @a
define i32 @main(i32 %n) {
  %f = load volatile ptr, ptr @wipe
  call void %f() ; targets: unknown
  ret i32 0
}
define internal void @a() { ret void }
define internal void @b() { ret void }

;; A Rust vtable has the function in the same slot, with the same signature.
declare ptr @dlsym(ptr, ptr)
@one = private constant <{ [24 x i8], ptr, ptr }> <{ [24 x i8] c"\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\08\00\00\00\00\00\00\00", ptr @a, ptr @b }>
@two = private constant <{ [24 x i8], ptr, ptr }> <{ [24 x i8] c"\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\08\00\00\00\00\00\00\00", ptr @c, ptr @a }>
@never = private constant <{ [24 x i8], ptr }> <{ [24 x i8] c"\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\08\00\00\00\00\00\00\00", ptr @d }>
define internal void @_RNvC4main4call(ptr %vtable) {
  %slot = getelementptr inbounds i8, ptr %vtable, i64 24
  %f = load ptr, ptr %slot, !invariant.load !0
  call void %f() ; targets: a
  ret void
}
define i32 @main(i32 %n) {
  %lost = call ptr @dlsym(ptr @one, ptr @two)
  call void @_RNvC4main4call(ptr %lost)
  ret i32 0
}
define internal void @a() { ret void }
define internal void @b() { ret void }
define internal void @c(i32 %x) { ret void }
define internal void @d() { ret void }
!0 = !{}
