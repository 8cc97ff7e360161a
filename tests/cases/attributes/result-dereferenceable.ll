; source: LangRef
; must: @second ret dereferenceable(12)
; must-not: @make ret dereferenceable(4)
; why: LLVM 22 takes dereferenceable on a result to last, so it would hoist a guarded load past the caller's free.
declare noalias ptr @malloc(i64)
define ptr @make() {
  %p = call ptr @malloc(i64 1048576)
  store i32 7, ptr %p
  ret ptr %p
}
@table = global [4 x i32] zeroinitializer
define ptr @second() {
  ret ptr getelementptr (i8, ptr @table, i64 4)
}
