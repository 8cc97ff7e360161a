; Intrinsics whose names or types have changed, among globals whose ids shift when they go.
source_filename = "intrinsics"

%Pair = type { i32, i1 }

declare void @llvm.lifetime.start.p0i8(i64, ptr)
declare void @llvm.lifetime.end.p4i8(i64, ptr addrspace(4))
declare void @llvm.memcpy.p0i8.p0i8.i32(ptr, ptr, i32, i32, i1)
declare void @llvm.memset.p0i8.i32(ptr, i8, i32, i32, i1)
declare void @llvm.memmove.p0i8.p0i8.i64(ptr, ptr, i64, i1)
declare void @llvm.memmove.p0i32.p0i32.i64(ptr, ptr, i64, i1)
declare i32 @llvm.ctlz.i32(i32)
declare i32 @llvm.objectsize.i32.p0i8(ptr, i1)
declare i64 @llvm.objectsize.i64.p0i8(ptr, i1, i1, i1)
declare dso_local spir_func ptr @llvm.stacksave() local_unnamed_addr
declare dso_local spir_func float @llvm.fabs.f32(float) local_unnamed_addr noinline
declare void @llvm.var.annotation(ptr, ptr, ptr, i32)
declare ptr @llvm.ptr.annotation.p0i8(ptr, ptr, ptr, i32)
declare <2 x i32> @llvm.masked.load.v2i32.p0(ptr, i32, <2 x i1>, <2 x i32>)
declare void @llvm.masked.store.v2i32.p0(<2 x i32>, ptr, i32, <2 x i1>)
declare <2 x i32> @llvm.masked.gather.v2i32.v2p0(<2 x ptr>, i32, <2 x i1>, <2 x i32>)
declare %Pair @llvm.sadd.with.overflow.i32(i32, i32)
declare i32 @llvm.flt.rounds()
declare i32 @llvm.experimental.vector.reduce.add.v2i32(<2 x i32>)
declare i32 @llvm.experimental.vector.extract.last.active.v2i32(<2 x i32>, <2 x i1>, i32)
declare <2 x i32> @llvm.experimental.vector.splice.v2i32(<2 x i32>, <2 x i32>, i32)
declare <8 x i16> @llvm.x86.avx512bf16.cvtne2ps2bf16.128(<4 x float>, <4 x float>)
declare void @llvm.stackprotectorcheck(ptr)
declare void @llvm.of.tomorrow(ptr) nounwind

@table = global { ptr, ptr } { ptr getelementptr (i8, ptr @late, i64 1), ptr blockaddress(@f, %loop) }
@alias = alias void (), ptr @late

define void @f(ptr %p, <2 x ptr> %v, <4 x float> %w) {
entry:
  %a = alloca [4 x i32]
  %first = getelementptr [4 x i32], ptr %a, i32 0, i32 0
  %generic = addrspacecast ptr %first to ptr addrspace(4)
  tail call void @llvm.lifetime.start.p0i8(i64 16, ptr nonnull %first) nounwind, !note !0
  call void @llvm.lifetime.start.p0i8(i64 4, ptr %p)
  br label %loop

loop:
  %n = phi i32 [ 0, %entry ], [ %zeros, %loop ]
  tail call void @llvm.memcpy.p0i8.p0i8.i32(ptr nonnull %p, ptr %a, i32 4, i32 2, i1 false) nounwind, !note !0
  call void @llvm.memset.p0i8.i32(ptr %p, i8 0, i32 4, i32 0, i1 false)
  call void @llvm.memmove.p0i8.p0i8.i64(ptr %p, ptr %a, i64 4, i1 false)
  tail call void @llvm.memmove.p0i32.p0i32.i64(ptr %p, ptr %a, i64 4, i1 false), !note !0
  %zeros = tail call i32 @llvm.ctlz.i32(i32 %n) nounwind
  %size = call i32 @llvm.objectsize.i32.p0i8(ptr %p, i1 true)
  %wide = tail call i64 @llvm.objectsize.i64.p0i8(ptr nonnull %p, i1 true, i1 true, i1 false)
  %stack = tail call spir_func ptr @llvm.stacksave() nounwind
  call void @llvm.var.annotation(ptr %p, ptr @table, ptr @table, i32 1)
  %noted = call ptr @llvm.ptr.annotation.p0i8(ptr %p, ptr @table, ptr @table, i32 1)
  %lanes = tail call <2 x i32> @llvm.masked.load.v2i32.p0(ptr nonnull %p, i32 4, <2 x i1> poison, <2 x i32> poison), !note !0
  call void @llvm.masked.store.v2i32.p0(<2 x i32> %lanes, ptr %p, i32 1, <2 x i1> poison)
  %gathered = call <2 x i32> @llvm.masked.gather.v2i32.v2p0(<2 x ptr> %v, i32 0, <2 x i1> poison, <2 x i32> poison)
  %pair = call %Pair @llvm.sadd.with.overflow.i32(i32 %n, i32 2) nounwind
  %overflows = extractvalue %Pair %pair, 1
  %spliced = call <2 x i32> @llvm.experimental.vector.splice.v2i32(<2 x i32> %lanes, <2 x i32> %lanes, i32 -1)
  %sum = call i32 @llvm.experimental.vector.reduce.add.v2i32(<2 x i32> %spliced)
  %halves = call <8 x i16> @llvm.x86.avx512bf16.cvtne2ps2bf16.128(<4 x float> %w, <4 x float> %w)
  call void @llvm.stackprotectorcheck(ptr %p)
  call void @llvm.of.tomorrow(ptr @late) [ "tag"(i32 %sum) ]
  br i1 %overflows, label %loop, label %exit

exit:
  call void @llvm.lifetime.end.p4i8(i64 16, ptr addrspace(4) %generic)
  ret void
}

define void @late() {
  ret void
}

!0 = !{ptr @late}

declare <4 x i32> @llvm.x86.avx512.vpdpbusd.128(<4 x i32>, <4 x i32>, <4 x i32>)
declare i16 @llvm.nvvm.fmax.bf16(i16, i16)

define void @retyped(<4 x i32> %v, i16 %h) {
  %1 = call <4 x i32> @llvm.x86.avx512.vpdpbusd.128(<4 x i32> %v, <4 x i32> %v, <4 x i32> %v)
  %2 = call i16 @llvm.nvvm.fmax.bf16(i16 %h, i16 %h)
  ret void
}
