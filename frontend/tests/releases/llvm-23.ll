source_filename = "llvm-23.ll"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-conda-linux-gnu"

module asm "nop"
module asm(target_features: "+avx,+sse4.2", target_cpu: "skylake")
    "vzeroupper"
    "nop"
module asm "ret"

@byte = global b8 -3
@bit = global b1 -1
@wide = global b128 -5
@zero = global b32 0
@string = global [3 x b8] [b8 97, b8 98, b8 0]
@halves = global [2 x b16] [b16 1, b16 -2]
@lanes = global <2 x b8> <b8 1, b8 1>
@address = global b64 bitcast (ptr @byte to b64)
@floats = global [9 x float] [float 1.000000e-01, float +inf, float -inf, float +qnan, float -qnan, float f0x7F800001, float f0x3F800001, float 1.401300e-45, float -0.000000e+00]
@doubles = global [3 x double] [double 1.000000e+300, double f0x3FD5555555555555, double -inf]
@half = global [2 x half] [half 9.997550e-02, half 0.000000e+00]
@bfloat = global bfloat 1.000980e-01
@long = global [3 x x86_fp80] [x86_fp80 1.000000e-01, x86_fp80 f0x3FFDAAAAAAAAAAAAAAAB, x86_fp80 +inf]
@quad = global [2 x fp128] [fp128 1.000000e-01, fp128 f0x3FFD5555555555555555555555555555]
@pair = global ppc_fp128 f0x3C755555555555553FD5555555555555

define ptr @instructions(ptr dead_on_return %p, ptr dead_on_return(8) %q, b8 zeroext %b, i32 %i) #0 align 4 prefalign(16) {
  %signed = sitofp fast i32 %i to float
  %unsigned = uitofp reassoc nnan nneg i32 %i to float
  %lanes = atomicrmw volatile elementwise add ptr %p, <2 x i32> splat (i32 1) monotonic, align 8
  %pointers = atomicrmw elementwise xchg ptr %p, <2 x ptr> zeroinitializer acquire, align 16
  %whole = atomicrmw add ptr %p, <2 x i32> %lanes seq_cst, align 8
  %most = atomicrmw fmaximumnum ptr %p, float f0x3EAAAAAB monotonic, align 4
  %least = atomicrmw fminimumnum ptr %p, float +inf monotonic, align 4
  %number = load float, ptr %q, align 4, !nofpclass !7
  %bits = load atomic b64, ptr %q monotonic, align 8
  %back = bitcast b64 %bits to ptr
  %spread = call i32 @llvm.pdep.i32(i32 %i, i32 5)
  %caller = call ptr @llvm.returnaddress.p0(i32 0)
  %joined = call <2 x i32> @llvm.vector.splice.left.v2i32(<2 x i32> %lanes, <2 x i32> %whole, i32 %i)
  ret ptr %back
}

declare i32 @llvm.pdep.i32(i32, i32) #1

declare ptr @llvm.returnaddress.p0(i32 immarg) #2

declare <2 x i32> @llvm.vector.splice.left.v2i32(<2 x i32>, <2 x i32>, i32) #3

declare void @ieee() #4

declare void @only_floats() #5

declare void @target_state() #6

attributes #0 = { flatten noipa nooutline denormal_fpenv(preservesign|ieee, float: dynamic) }
attributes #1 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
attributes #2 = { nocallback nofree nosync nounwind willreturn memory(none) }
attributes #3 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #4 = { denormal_fpenv(ieee) }
attributes #5 = { denormal_fpenv(float: positivezero) }
attributes #6 = { memory(inaccessiblemem: write, target_mem0: read, target_mem1: read) }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!6}

!0 = distinct !DICompileUnit(sourceLanguageName: DW_LNAME_HIP, file: !1, isOptimized: false, runtimeVersion: 0, emissionKind: FullDebug, retainedTypes: !2, dialect: DW_LLVM_LANG_DIALECT_tile)
!1 = !DIFile(filename: "a.hip", directory: "/")
!2 = !{!3, !5}
!3 = !DIBasicType(name: "small", scope: !4, file: !1, line: 7, size: 8, encoding: DW_ATE_signed)
!4 = !DINamespace(name: "space", scope: null)
!5 = !DIFixedPointType(name: "fixed", scope: !4, file: !1, line: 8, size: 8, encoding: DW_ATE_signed_fixed, kind: Binary, factor: 3)
!6 = !{i32 2, !"Debug Info Version", i32 3}
!7 = !{i32 3}
