;; A tag is put on an address and taken off again.
define void @f(i64 %n, ptr %any) {
  %m = alloca [2 x ptr], align 16
  %second = getelementptr inbounds i8, ptr %m, i64 8
  store ptr @a, ptr %m, align 8
  store ptr @b, ptr %second, align 8
  %i = ptrtoint ptr %m to i64
  %tagged = or i64 %i, 3
  %tag = and i64 %tagged, 7
  %plain = and i64 %tagged, -8
  %p = inttoptr i64 %plain to ptr
  %f = load ptr, ptr %p, align 8
  call void %f() ; targets: a
  ret void
}
define internal void @a() { ret void }
define internal void @b() { ret void }

;; A tag in the high bits.
define void @f(i64 %n, ptr %any) {
  %m = alloca [2 x ptr], align 16
  %second = getelementptr inbounds i8, ptr %m, i64 8
  store ptr @a, ptr %m, align 8
  store ptr @b, ptr %second, align 8
  %i = ptrtoint ptr %second to i64
  %tagged = or i64 %i, -281474976710656
  %plain = and i64 %tagged, 281474976710655
  %p = inttoptr i64 %plain to ptr
  %f = load ptr, ptr %p, align 8
  call void %f() ; targets: b
  ret void
}
define internal void @a() { ret void }
define internal void @b() { ret void }

;; Rounding up may move an address.
define void @f(i64 %n, ptr %any) {
  %m = alloca [2 x ptr], align 16
  %second = getelementptr inbounds i8, ptr %m, i64 8
  store ptr @a, ptr %m, align 8
  store ptr @b, ptr %second, align 8
  %i = ptrtoint ptr %m to i64
  %over = add i64 %i, 15
  %round = and i64 %over, -16
  %p = inttoptr i64 %round to ptr
  %f = load ptr, ptr %p, align 8
  call void %f() ; targets: a b
  ret void
}
define internal void @a() { ret void }
define internal void @b() { ret void }

;; A difference within one object lets nothing out.
declare void @print(i64)
define void @f(i64 %n, ptr %any) {
  %m = alloca [2 x ptr], align 16
  %second = getelementptr inbounds i8, ptr %m, i64 8
  store ptr @a, ptr %m, align 8
  store ptr @b, ptr %second, align 8
  %begin = ptrtoint ptr %m to i64
  %end = ptrtoint ptr %second to i64
  %size = sub i64 %end, %begin
  call void @print(i64 %size)
  %f = load ptr, ptr %m, align 8
  call void %f() ; targets: a
  ret void
}
define internal void @a() { ret void }
define internal void @b() { ret void }

;; A difference between two objects leads from one to the other.
define void @f(i64 %n, ptr %any) {
  %m = alloca [2 x ptr], align 16
  %second = getelementptr inbounds i8, ptr %m, i64 8
  store ptr @a, ptr %m, align 8
  store ptr @b, ptr %second, align 8
  %other = alloca ptr
  %begin = ptrtoint ptr %other to i64
  %end = ptrtoint ptr %m to i64
  %size = sub i64 %end, %begin
  %p = getelementptr inbounds i8, ptr %other, i64 %size
  store ptr %any, ptr %p
  %f = load ptr, ptr %m, align 8
  call void %f() ; targets: unknown
  ret void
}
define internal void @a() { ret void }
define internal void @b() { ret void }

;; A difference from null is the address itself.
define internal i64 @offset(ptr %p, ptr %base) {
  %begin = ptrtoint ptr %base to i64
  %end = ptrtoint ptr %p to i64
  %size = sub i64 %end, %begin
  ret i64 %size
}
define void @f(i64 %n, ptr %any) {
  %m = alloca [2 x ptr], align 16
  %second = getelementptr inbounds i8, ptr %m, i64 8
  store ptr @a, ptr %m, align 8
  store ptr @b, ptr %second, align 8
  %address = call i64 @offset(ptr %m, ptr null)
  %p = inttoptr i64 %address to ptr
  store ptr %any, ptr %p
  %f = load ptr, ptr %m, align 8
  call void %f() ; targets: unknown
  ret void
}
define internal void @a() { ret void }
define internal void @b() { ret void }

;; A volatile access spoils its own field, and not the next.
define void @f(i64 %n, ptr %any) {
  %m = alloca [2 x ptr], align 16
  %second = getelementptr inbounds i8, ptr %m, i64 8
  store ptr @a, ptr %m, align 8
  store ptr @b, ptr %second, align 8
  %flag = load volatile i32, ptr %second
  %f = load ptr, ptr %m, align 8
  call void %f() ; targets: a
  %g = load ptr, ptr %second, align 8
  call void %g() ; targets: unknown
  ret void
}
define internal void @a() { ret void }
define internal void @b() { ret void }
