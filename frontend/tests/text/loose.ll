; Older spellings, defaults and a free layout. loose.expected is what LLVM makes of them.
source_filename = "loose" target datalayout = "i64:64-A5"
%list = type { i32, %list* } %word = type i64
%unused = type { i8 }
$unused = comdat any
	@text = constant [19 x i8] c"line
@fake = global" @first = global i8* getelementptr inbounds ([19 x i8], [19 x i8]* @text, i32 0, i32 0)
@cast = global i32* bitcast (i8** @first to i32*) @far = global i8 addrspace(3)* null
@hex = global [3 x %word] [%word u0xFFFFFFFFFFFFFFFF, i64 s0x0A, i64 18446744073709551615]
@zeros = global { i8, [2 x float] } { i8 0, [2 x float] [float 0.0, float +0.e0] }
@halves = global <2 x half> <half -2.5, half 0x3E70000000000000>
@bytes = global [2 x i8] [i8 104, i8 105] @5 = global i8 255 @"" = global i1 1
/* define void @commented() {
!9 = !{}
} */
declare void @old(i8* nocapture readonly, void (i32)*) argmemonly readonly nounwind align 8
declare void @older() #7 #8 #9
define
  i32
  @f ( %list* %l, i32 %3 )
{
%slot = alloca %word, addrspace("A") %value = load %word, %word addrspace(5)* %slot
add i32 %3, 1 ; an unnamed result takes the next number
%10 = atomicrmw add ptr %l, i16 1 seq_cst, !a !{!"inline", !{}}
call void (i8*, void (i32)*) @old(i8* null, void (i32)* null) readnone
%lanes = shufflevector <2 x i8> undef, <2 x i8> undef, <2 x i32> <i32 undef, i32 1>
br label %define
define: %type = call i32 @llvm.abs.i32(i32 %5, i1 false) cold
br label %"quoted label" "quoted label": ret i32 %5, !b !700, !a !20
uselistorder i32 %5, { 1, 0 }
}
attributes #7 = { inaccessiblemem_or_argmemonly writeonly align=4 }
attributes #8 = { alignstack=8 }
!named = !{!700} !named = !{!30, !40}
!700 = !{!1} !20 = ! { !2 } !1 = !{} !2 = !{}
!30 = !{!30} !31 = !{!"unused"}
!40 = !DISubprogram(isOptimized: true, virtuality: DW_VIRTUALITY_virtual, isLocal: true, isDefinition: false, name: "", flags: 256)
