; source: LangRef
; must: @reads arg0 dereferenceable(48)
; must-not: @reads_trimmed arg0 dereferenceable(9)
; must-not: @compares arg0 dereferenceable(1)
; must-not: @reads_either arg0 dereferenceable(9)
; must-not: @reads_resized arg0 dereferenceable(9)
; must-not: @reads_next arg0 dereferenceable(9)
; must: @acquires arg0 dereferenceable(4)
; must-not: @acquires_and_signals arg0 dereferenceable(1)
; must-not: @exchanges arg0 dereferenceable(1)
; why: A stack slot never shrinks, so one access shows that all of it is still there. A mapping may. Only a release lets another thread free it.
declare void @unknown(ptr)
declare ptr @realloc(ptr, i64)

define internal i64 @reads(ptr %p) {
  %first = load i64, ptr %p
  ret i64 %first
}
define internal i1 @compares(ptr %p, ptr %q) {
  %same = icmp eq ptr %p, %q
  ret i1 %same
}
define internal i64 @reads_either(ptr %p) {
  %first = load i64, ptr %p
  ret i64 %first
}
define internal i64 @reads_resized(ptr %p) {
  %first = load i64, ptr %p
  ret i64 %first
}
define internal i64 @reads_next(ptr %p) {
  %first = load i64, ptr %p
  ret i64 %first
}
define internal i64 @reads_trimmed(ptr %p) {
  %first = load i64, ptr %p
  ret i64 %first
}
define i64 @trims(ptr %mapping) {
  %second_page = getelementptr inbounds i8, ptr %mapping, i64 4096
  store i8 1, ptr %second_page
  call void @unknown(ptr %second_page)
  %first = call i64 @reads_trimmed(ptr %mapping)
  ret i64 %first
}
@holder = internal global ptr null
define internal void @fetches() {
  %p = load ptr, ptr @holder
  call i64 @reads(ptr %p)
  ret void
}
define void @owner() {
  %slot = alloca [48 x i8]
  store ptr %slot, ptr @holder
  call void @fetches()
  ret void
}
define void @caller(ptr %p, ptr %q, i1 %which) {
entry:
  %last = getelementptr inbounds i8, ptr %p, i64 40
  store i64 0, ptr %last
  call void @unknown(ptr %p)
  call i1 @compares(ptr %p, ptr %q)
  %either = select i1 %which, ptr %p, ptr %q
  call i64 @reads_either(ptr %either)
  br label %loop
loop:
  %next = phi ptr [ %p, %entry ], [ %after, %loop ]
  %value = call i64 @reads_next(ptr %next)
  %after = getelementptr inbounds i8, ptr %next, i64 8
  %more = icmp ne i64 %value, 0
  br i1 %more, label %loop, label %done
done:
  %smaller = call ptr @realloc(ptr %p, i64 8)
  call i64 @reads_resized(ptr %smaller)
  ret void
}

define i32 @acquires(ptr %p) {
  %value = load atomic i32, ptr %p seq_cst, align 4
  ret i32 %value
}
define void @signals(ptr %done) {
  store atomic i32 1, ptr %done release, align 4
  ret void
}
define i32 @acquires_and_signals(ptr %p, ptr %done) {
  %value = load atomic i32, ptr %p acquire, align 4
  call void @signals(ptr %done)
  ret i32 %value
}
define i32 @exchanges(ptr %count) {
  %before = atomicrmw sub ptr %count, i32 1 seq_cst
  ret i32 %before
}
