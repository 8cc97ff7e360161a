; must-not: @nothing ret noundef
; must: @something ret noundef
; must: @splat ret noundef
; must-not: @half ret noundef
; why: A call's own nonnull makes poison of null, which the callee's noundef would turn into undefined behaviour; a vector is defined once each lane is.
@object = global i8 0
define ptr @nothing() {
  ret ptr null
}
define ptr @something() {
  ret ptr @object
}
define void @caller() {
  %unused = call nonnull ptr @nothing()
  %fine = call nonnull ptr @something()
  ret void
}
define <2 x i8> @splat(i8 noundef %x) {
  %one = insertelement <2 x i8> poison, i8 %x, i64 0
  %both = shufflevector <2 x i8> %one, <2 x i8> poison, <2 x i32> zeroinitializer
  ret <2 x i8> %both
}
define <2 x i8> @half(i8 noundef %x) {
  %one = insertelement <2 x i8> poison, i8 %x, i64 0
  ret <2 x i8> %one
}
