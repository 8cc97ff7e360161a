; From LLVM 14: a phi whose constants need code, and a type that is used by value before its definition.
source_filename = "edges.c"

%cycle = type { i32 (%cycle)* }

@a = extern_weak global i32
@b = external global %cycle

define i64 @choose(i8 %x) {
entry:
  switch i8 %x, label %other [ i8 0, label %join i8 1, label %join ]

other:
  br label %join

join:
  %result = phi i64 [ and (i64 ptrtoint (i32* @a to i64), i64 56), %entry ], [ and (i64 ptrtoint (i32* @a to i64), i64 56), %entry ], [ 0, %other ]
  %plain = phi i64 [ 1, %entry ], [ 1, %entry ], [ 2, %other ]
  ret i64 %result
}
