;; Fields of a global, across calls.
@state = internal global { i32, i32, [4 x i16] } { i32 1, i32 2, [4 x i16] [i16 3, i16 4, i16 3, i16 -6] }
define internal void @set(ptr %p, i32 %v) {
  store i32 %v, ptr %p
  ret void
}
define void @main(i64 %i) {
  call void @set(ptr getelementptr inbounds (i8, ptr @state, i64 4), i32 9)
  %first = load i32, ptr @state ; yields: 1
  %second = load i32, ptr getelementptr inbounds (i8, ptr @state, i64 4) ; yields: %v 2
  %p = getelementptr inbounds nuw i16, ptr getelementptr inbounds (i8, ptr @state, i64 8), i64 %i
  %element = load i16, ptr %p ; yields: -6 3 4
  %wide = load i64, ptr @state ; yields: unknown
  %bits = load float, ptr @state ; yields: 0x1
  %punned = load float, ptr getelementptr inbounds (i8, ptr @state, i64 4) ; yields: unknown
  ret void
}

;; An initialiser is read in the target's byte order, and padding is not guessed.
target datalayout = "E"
@numbers = internal constant { i8, i32, [2 x i16] } { i8 1, i32 258, [2 x i16] [i16 1, i16 2] }
define void @main() {
  %low = load i8, ptr getelementptr inbounds (i8, ptr @numbers, i64 7) ; yields: 2
  %both = load i32, ptr getelementptr inbounds (i8, ptr @numbers, i64 8) ; yields: 65538
  %padded = load i16, ptr @numbers ; yields: unknown
  ret void
}

;; A store to an unknown index reaches each element. One that may miss still counts.
define void @main(i64 %i, i1 %c, ptr %any) {
  %m = alloca [4 x i32]
  %p = getelementptr inbounds i32, ptr %m, i64 %i
  store i32 1, ptr %p
  %q = select i1 %c, ptr %m, ptr %any
  store i32 2, ptr %q
  %first = load i32, ptr %m ; yields: 1 2 uninit
  %either = load i32, ptr %q ; yields: unknown
  ret void
}

;; Fills.
@source = private constant { i32, i32 } { i32 7, i32 8 }
declare ptr @calloc(i64, i64)
declare ptr @realloc(ptr, i64)
declare i64 @strlen(ptr)
define void @main(i64 %n, ptr %any) {
  %zeroed = alloca [2 x i32]
  call void @llvm.memset.p0.i64(ptr %zeroed, i8 0, i64 6, i1 false)
  %whole = load i32, ptr %zeroed ; yields: 0 uninit
  %tail = getelementptr inbounds i8, ptr %zeroed, i64 4
  %cut = load i32, ptr %tail ; yields: unknown
  %some = alloca i32
  call void @llvm.memset.p0.i64(ptr %some, i8 0, i64 %n, i1 false)
  %part = load i32, ptr %some ; yields: unknown
  %copy = alloca [3 x i32]
  %into = getelementptr inbounds i8, ptr %copy, i64 4
  call void @llvm.memcpy.p0.p0.i64(ptr %into, ptr @source, i64 8, i1 false)
  %copied = load i32, ptr %into ; yields: 7 uninit
  %foreign = alloca i32
  call void @llvm.memcpy.p0.p0.i64(ptr %foreign, ptr %any, i64 4, i1 false)
  %unseen = load i32, ptr %foreign ; yields: unknown
  %heap = call ptr @calloc(i64 1, i64 8)
  store i8 3, ptr %heap
  %length = call i64 @strlen(ptr %heap)
  %before = load i8, ptr %heap ; yields: 0 3
  %grown = call ptr @realloc(ptr %heap, i64 16)
  %after = load i8, ptr %grown ; yields: 0 3 uninit
  %counter = alloca i32
  %old = atomicrmw add ptr %counter, i32 1 monotonic
  %count = load i32, ptr %counter ; yields: unknown
  ret void
}

;; A `byval` copy of a constant can be written.
@fixed = internal constant i32 1
define internal void @change(ptr byval(i32) %p) {
  store i32 2, ptr %p
  %v = load i32, ptr %p ; yields: 1 2
  ret void
}
define void @main() {
  call void @change(ptr byval(i32) @fixed)
  ret void
}

;; `strtol` leaves a pointer into its first argument in its second.
declare i64 @strtol(ptr, ptr, i32)
define void @main() {
  %text = alloca [4 x i8]
  %end = alloca ptr
  %n = call i64 @strtol(ptr %text, ptr %end, i32 10)
  %p = load ptr, ptr %end ; yields: unknown
  store i8 9, ptr %p
  %v = load i8, ptr %text ; yields: 9 uninit
  ret void
}

;; Others may write these.
@shown = global i32 1
@loaded = internal externally_initialized global i32 1
define void @main() {
  %x = load i32, ptr @shown ; yields: unknown
  %y = load i32, ptr @loaded ; yields: unknown
  ret void
}

;; Each call of an allocator's wrapper makes its own object, unless the wrapper keeps or changes it.
@last = internal global ptr null
declare ptr @calloc(i64, i64)
declare void @abort()
define internal ptr @checked(i64 %n) {
  %p = call ptr @calloc(i64 1, i64 %n)
  %failed = icmp eq ptr %p, null
  br i1 %failed, label %stop, label %done
stop:
  call void @abort()
  unreachable
done:
  ret ptr %p
}
define internal ptr @small() {
  %p = call ptr @checked(i64 4)
  ret ptr %p
}
define internal ptr @remembered() {
  %p = call ptr @small()
  store ptr %p, ptr @last
  ret ptr %p
}
define void @main() {
  %x = call ptr @small()
  %y = call ptr @small()
  %z = call ptr @remembered()
  store i32 1, ptr %x
  store i32 2, ptr %y
  %again = load ptr, ptr @last
  store i32 3, ptr %again
  %first = load i32, ptr %x ; yields: 0 1
  %third = load i32, ptr %z ; yields: 0 3
  ret void
}

;; A load that may read two objects, or two elements, leaves the other loads of each their own values.
@left = internal global i32 1
@right = internal global [2 x i32] [i32 2, i32 3]
define void @main(i1 %which, i64 %index) {
  %second = getelementptr inbounds i32, ptr @right, i64 1
  store i32 4, ptr @right
  store i32 5, ptr %second
  %either = select i1 %which, ptr @left, ptr @right
  %both = load i32, ptr %either ; yields: 1 2 4
  %any = getelementptr inbounds [2 x i32], ptr @right, i64 0, i64 %index
  %element = load i32, ptr %any ; yields: 2 3 4 5
  %one = load i32, ptr @left ; yields: 1
  %last = load i32, ptr %second ; yields: 3 5
  ret void
}
