; In optimised code, which the tail call shows this to be, one check serves until something may be freed. It is pinned.
; in @main has: %first = load volatile i64
; in @main has: %again = load i32*!nosanitize
; in @read has: %v = load i64*!nosanitize
; in @main lacks: %beyond = load*!nosanitize
; in @main lacks: %freed = load*!nosanitize
; in @main lacks: %joined = load*!nosanitize
; in @main lacks: %synced = load*!nosanitize
; in @after has: %returned = load*!nosanitize
; in @after lacks: %caught = load*!nosanitize
declare void @free(ptr)
declare void @fail() noreturn
declare i32 @personality(...)

define internal void @frees_and_fails(ptr %p, i1 %c) noinline sanitize_address {
  br i1 %c, label %bad, label %good
bad:
  call void @free(ptr %p)
  call void @fail()
  unreachable
good:
  ret void
}
define void @after(ptr %p, i1 %c, i1 %d) sanitize_address personality ptr @personality {
  %first = load i64, ptr %p
  call void @frees_and_fails(ptr %p, i1 %c)
  %returned = load i64, ptr %p
  invoke void @frees_and_fails(ptr %p, i1 %d) to label %end unwind label %pad
pad:
  %e = landingpad { ptr, i32 } catch ptr null
  %caught = load i64, ptr %p
  ret void
end:
  ret void
}

define internal i64 @read(ptr %p) noinline sanitize_address {
  %v = load i64, ptr %p
  ret i64 %v
}
define void @main(ptr %p, ptr %q, i1 %c) sanitize_address {
  %first = load i64, ptr %p
  %half = getelementptr i8, ptr %p, i64 4
  %again = load i32, ptr %half
  %beyond = load i64, ptr %half
  %v = tail call i64 @read(ptr %p)
  br i1 %c, label %one, label %both
one:
  %once = load i8, ptr %q
  br label %both
both:
  %joined = load i8, ptr %q
  fence acquire
  %synced = load i8, ptr %q
  call void @free(ptr %q)
  %freed = load i64, ptr %p
  ret void
}
