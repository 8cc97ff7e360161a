;; Each call of a helper has its own instance.
declare ptr @malloc(i64)
define internal ptr @box(ptr %f) {
  %block = call ptr @malloc(i64 24)
  store i64 8, ptr %block
  %p = getelementptr inbounds i8, ptr %block, i64 16
  store ptr %f, ptr %p
  ret ptr %p
}
define internal ptr @get(ptr %p) {
  %f = load ptr, ptr %p ; yields: %f uninit
  ret ptr %f
}
define void @f(ptr %any) {
  %p = call ptr @box(ptr @a)
  %q = call ptr @box(ptr @b)
  %f = call ptr @get(ptr %p)
  call void %f() ; targets: a
  %g = call ptr @get(ptr %q)
  call void %g() ; targets: b
  ret void
}
define internal void @a() { ret void }
define internal void @b() { ret void }

;; One instance that reads unknown memory is enough to leave a load unknown.
define internal i32 @get(ptr %p) {
  %v = load i32, ptr %p ; yields: unknown
  ret i32 %v
}
@own = internal global i32 1
@other = external global i32
define void @f() {
  %x = call i32 @get(ptr @own)
  %y = call i32 @get(ptr @other)
  ret void
}

;; An allocator behind a hook gives each call an object.
declare ptr @malloc(i64)
@hook = internal global ptr @malloc
define void @f(ptr %any) {
  %get = load ptr, ptr @hook
  %p = call ptr %get(i64 8) ; targets: malloc
  %q = call ptr %get(i64 8)
  store ptr @a, ptr %p
  store ptr @b, ptr %q
  %f = load ptr, ptr %p
  call void %f() ; targets: a
  ret void
}
define internal void @a() { ret void }
define internal void @b() { ret void }

;; A function that nothing calls adds no target.
@hook = internal global ptr @a
define internal void @unused() {
  store ptr @b, ptr @hook
  ret void
}
define void @f(ptr %any) {
  %f = load ptr, ptr @hook
  call void %f() ; targets: a
  ret void
}
define internal void @a() { ret void }
define internal void @b() { ret void }
