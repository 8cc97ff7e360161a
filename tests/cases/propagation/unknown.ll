; What unknown code is given may come back from any of it. Attributes and models narrow that.
; carries: @visible must= may=tag_a
; carries: @fetched must= may=tag_a
; carries: @filled must= may=tag_a
; carries: @caught must= may=tag_a
; carries: @computed must= may=tag_b
; carries: @computed_from_plain must= may=
; carries: @string_copy must= may=tag_b
; carries: @private must= may=
target triple = "x86_64-unknown-linux-gnu"
declare void @stash(i32)
declare i32 @fetch()
declare void @fill(ptr captures(none))
declare i32 @pure(i32) memory(none)
declare ptr @strcpy(ptr, ptr)
declare i32 @personality(...)

define void @visible(i32 %x) {
  ret void
}

define i32 @main(i32 %argc) personality ptr @personality {
  %buffer = alloca i32
  %from = alloca i32
  %to = alloca i32
  %own = alloca i32
  store i32 %argc, ptr %own
  %x = call i32 @llvm.annotation.i32.p0(i32 %argc, ptr @a, ptr null, i32 1)
  %y = call i32 @llvm.annotation.i32.p0(i32 %argc, ptr @b, ptr null, i32 1)
  call void @visible(i32 %x)
  call void @stash(i32 %x)
  call void @fill(ptr %buffer)
  %r1 = load i32, ptr %buffer
  call void @filled(i32 %r1)
  %r2 = call i32 @pure(i32 %y)
  call void @computed(i32 %r2)
  %r3 = call i32 @pure(i32 1)
  call void @computed_from_plain(i32 %r3)
  store i32 %y, ptr %from
  %same = call ptr @strcpy(ptr %to, ptr %from)
  %r4 = load i32, ptr %to
  call void @string_copy(i32 %r4)
  %r5 = load i32, ptr %own
  call void @private(i32 %r5)
  %r6 = invoke i32 @fetch() to label %normal unwind label %pad
normal:
  call void @fetched(i32 %r6)
  ret i32 0
pad:
  %thrown = landingpad { ptr, i32 } catch ptr null
  %exception = extractvalue { ptr, i32 } %thrown, 0
  call void @caught(ptr %exception)
  ret i32 1
}

define internal void @fetched(i32 %x) {
  ret void
}
define internal void @filled(i32 %x) {
  ret void
}
define internal void @caught(ptr %x) {
  ret void
}
define internal void @computed(i32 %x) {
  ret void
}
define internal void @computed_from_plain(i32 %x) {
  ret void
}
define internal void @string_copy(i32 %x) {
  ret void
}
define internal void @private(i32 %x) {
  ret void
}

@a = private constant [6 x i8] c"tag_a\00", section "llvm.metadata"
@b = private constant [6 x i8] c"tag_b\00", section "llvm.metadata"
