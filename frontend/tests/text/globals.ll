source_filename = "a \22quoted\22\\name"
target datalayout = "e-p1:32:32-i64:64-n8:16:32:64"

module asm "first"
module asm "\09second \22line\22"

%0 = type { i8, %1 }
%1 = type <{ i16, ptr }>
%opaque = type opaque
%outer = type { %inner, [2 x %"with space"], <{}> }
%inner = type { <2 x ptr addrspace(1)>, { half, bfloat } }
%"with space" = type {}

$any = comdat any

$exact = comdat exactmatch

$"la rge" = comdat largest

$nodup = comdat nodeduplicate

$same = comdat samesize

@0 = private constant %0 { i8 -128, %1 <{ i16 7, ptr @1 }> }
@1 = internal unnamed_addr global ptr @2
@any = linkonce_odr dso_local global i32 0, comdat, align 4
@a = weak hidden global i1 true, section "s", partition "p", code_model "large", comdat($exact)
@b = weak_odr protected local_unnamed_addr addrspace(1) externally_initialized global i8 1, comdat($"la rge")
@c = common global i64 0, align 4294967296
@d = extern_weak hidden global %opaque
@e = external dllimport global %outer
@f = dllexport thread_local global i32 undef, comdat($nodup)
@g = linkonce thread_local(localdynamic) global i32 poison, comdat($same)
@h = available_externally thread_local(initialexec) global i32 1
@i = thread_local(localexec) global i32 2, no_sanitize_address, no_sanitize_hwaddress, sanitize_address_dyninit, !type !0, !type !1, !custom !2 #0
@j = appending global [1 x i8] zeroinitializer, sanitize_memtag
@"9 \E2\98\83$" = global [6 x i8] c"a\22\\\0A\FF~"
@ints = global { i7, i33, i64, i64, i65, i128, i128, i256 } { i7 -64, i33 4294967295, i64 -9223372036854775808, i64 9223372036854775807, i65 -18446744073709551616, i128 -1, i128 170141183460469231731687303715884105727, i256 10000000000000000000000000000000000000001 }
@doubles = global [10 x double] [double 0.000000e+00, double -0.000000e+00, double 1.500000e+00, double 1.000000e-01, double 0x3FF3C0C9539B8887, double 1.234560e+300, double 4.940660e-324, double 0x7FF0000000000000, double 0xFFF8000000000001, double 0x10000000000000]
@floats = global [5 x float] [float 1.000000e+00, float 0x3FB99999A0000000, float 0x36A0000000000000, float 0x7FF4000000000000, float 1.000000e+10]
@others = global { half, bfloat, x86_fp80, fp128, ppc_fp128 } { half 0xH3C00, bfloat 0xR3F80, x86_fp80 0xK3FFF8000000000000001, fp128 0xL00000000000000013FFF000000000000, ppc_fp128 0xM3FF00000000000000000000000000000 }
@vectors = global { <2 x i8>, <2 x i1>, <2 x half>, <2 x ptr>, <2 x i32>, <3 x i128>, [2 x i16] } { <2 x i8> <i8 1, i8 -2>, <2 x i1> <i1 true, i1 false>, <2 x half> splat (half 0xH3C00), <2 x ptr> <ptr @a, ptr @a>, <2 x i32> <i32 undef, i32 3>, <3 x i128> splat (i128 5), [2 x i16] [i16 -1, i16 -1] }
@casts = global { i32, ptr, ptr, i64, <2 x i32> } { i32 trunc (i64 sub (i64 0, i64 ptrtoint (ptr @a to i64)) to i32), ptr inttoptr (i64 8 to ptr), ptr addrspacecast (ptr addrspace(1) @b to ptr), i64 ptrtoaddr (ptr @a to i64), <2 x i32> bitcast (i64 ptrtoint (ptr @a to i64) to <2 x i32>) }
@sums = global [3 x i64] [i64 add nuw nsw (i64 ptrtoint (ptr @a to i64), i64 1), i64 sub (i64 ptrtoint (ptr @a to i64), i64 ptrtoint (ptr @c to i64)), i64 xor (i64 ptrtoint (ptr @a to i64), i64 3)]
@geps = global [3 x ptr] [ptr getelementptr inbounds nuw inrange(-8, 16) (%outer, ptr @e, i32 0, i32 1), ptr getelementptr nusw (i8, ptr @a, i64 -1), ptr getelementptr (i32, ptr null, i64 1)]
@lane = global i32 extractelement (<2 x i32> <i32 1, i32 2>, i64 ptrtoint (ptr @a to i64))
@lanes = global <2 x i32> insertelement (<2 x i32> zeroinitializer, i32 1, i64 ptrtoint (ptr @a to i64))
@code = global [4 x ptr] [ptr blockaddress(@jumps, %named), ptr blockaddress(@jumps, %2), ptr dso_local_equivalent @jumps, ptr no_cfi @jumps]
@signed = global [3 x ptr] [ptr ptrauth (ptr @a, i32 0), ptr ptrauth (ptr @a, i32 1, i64 5), ptr ptrauth (ptr @a, i32 2, i64 0, ptr @c)]

@2 = alias i32, ptr @any
@part = weak hidden unnamed_addr alias i8, getelementptr (i8, ptr @any, i64 1), partition "q"

@picked = ifunc void (), ptr @resolver

define ptr @resolver() {
  ret ptr @3
}

define internal void @3() unnamed_addr #1 section "text" partition "p" comdat($any) align 16 gc "shadow-stack" prefix i32 1 prologue i8 -112 personality ptr @resolver !custom !2 {
  ret void
}

define void @jumps(ptr %0) {
  indirectbr ptr %0, [label %named, label %2]

named:
  indirectbr ptr blockaddress(@jumps, %2), [label %2]

2:
  indirectbr ptr %0, []
}

declare !custom !0 extern_weak void @types(target("spirv.Image", void, 1, 0), target("x"), <vscale x 4 x i1>, [0 x [1 x i3]], ...) addrspace(3)

declare cc11 void @cc11()

declare void @result(ptr sret(%inner))

declare cc1023 void @cc1023()

declare riscv_vls_cc(256) void @vls()

declare spir_func void @spir()

declare preserve_nonecc void @none()

declare x86_64_sysvcc void @sysv()

declare noalias noundef nonnull align 8 dereferenceable(4) dereferenceable_or_null(8) ptr @pointers(ptr dead_on_unwind writable, ptr byval(i32) alignstack(8), ptr byref(i8), ptr nest, ptr swiftself, ptr swifterror, ptr swiftasync, ptr nofree returned "flag" "key"="value", ptr dead_on_return writeonly initializes((-4, 0), (8, 12)), ptr readonly captures(none), ptr readnone captures(address_is_null, ret: address, provenance), ptr captures(ret: read_provenance), ptr captures(address, ret: none), ptr inalloca(i32))

declare signext range(i8 -1, 5) i8 @numbers(i32 inreg zeroext, i1 range(i1 -1, 0), i128 range(i128 0, 18446744073709551616), float nofpclass(nan pinf zero), double nofpclass(all), half nofpclass(snan nsub pnorm))

declare ptr @allocate(i64 allocalign, i64, ptr allocptr) #2

declare ptr @allocate_one(i64) #3

declare void @many() #4

attributes #0 = { "bss-section"="z" }
attributes #1 = { nounwind memory(none) }
attributes #2 = { allockind("realloc,zeroed,aligned") allocsize(0,1) "alloc-family"="x" }
attributes #3 = { allocsize(0) memory(read, argmem: readwrite, errnomem: none) uwtable(sync) vscale_range(1,0) }
attributes #4 = { cold convergent minsize mustprogress nobuiltin nocallback nofree noinline norecurse nosync nounwind null_pointer_is_valid optsize sspstrong willreturn memory(inaccessiblemem: write) alignstack=16 uwtable vscale_range(2,2) }

!\31name\20 = !{!2}

!0 = !{i64 0, !"t"}
!1 = !{i64 8, !"u"}
!2 = !{}
