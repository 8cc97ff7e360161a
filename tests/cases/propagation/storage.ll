; An annotated member marks its bytes, however they are filled and read. It says nothing of the struct's address.
; carries: @whole must= may=tag_a
; carries: @first_half must= may=
; carries: @shared must= may=
%pair = type { i32, i32 }
@a = private constant [6 x i8] c"tag_a\00", section "llvm.metadata"

define internal void @whole(i64 %x) {
  ret void
}

define internal void @first_half(i32 %x) {
  ret void
}

define void @shared(ptr %theirs) {
  %own = alloca %pair
  store i64 -1, ptr %own
  %member = getelementptr %pair, ptr %own, i32 0, i32 1
  %one = call ptr @llvm.ptr.annotation.p0.p0(ptr %member, ptr @a, ptr null, i32 1, ptr null)
  %both = load i64, ptr %own
  call void @whole(i64 %both)
  %first = load i32, ptr %own
  call void @first_half(i32 %first)
  %other = getelementptr %pair, ptr %theirs, i32 0, i32 1
  %two = call ptr @llvm.ptr.annotation.p0.p0(ptr %other, ptr @a, ptr null, i32 1, ptr null)
  store i32 0, ptr %two
  ret void
}
