; Every kind of record that LLVM 22 writes.
source_filename = "current.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

module asm "nop"
module asm "\09ret"

%0 = type { i7, %"odd name" }
%"odd name" = type <{ half, bfloat }>
%opaque = type opaque

$big = comdat largest
$calls = comdat nodeduplicate

@0 = internal addrspace(3) global %0 { i7 -3, %"odd name" <{ half 0xH3C00, bfloat 0xR4000 }> }, align 4294967296
@big = weak_odr dllexport thread_local(localexec) local_unnamed_addr global i129 -2, section "s", partition "p", code_model "large", no_sanitize_address, comdat, !type !40 #2
@outside = external externally_initialized global %opaque
@floats = protected constant { fp128, ppc_fp128, x86_fp80, [2 x double], <2 x float> } { fp128 0xL00000000000000014000000000000000, ppc_fp128 0xM40000000000000003C90000000000000, x86_fp80 0xKC000A000000000000001, [2 x double] [double 1.0, double -0.0], <2 x float> splat (float 2.0) }
@bytes = common global [3 x i8] zeroinitializer
@strings = global { [3 x i8], [3 x i8], [2 x i8], <2 x i8>, i64, i1 } { [3 x i8] c"a\00\00", [3 x i8] c"\FFb\00", [2 x i8] c"ab", <2 x i8> <i8 1, i8 0>, i64 -9223372036854775808, i1 true }
@addresses = global [6 x ptr] [ptr blockaddress(@branches, %second), ptr dso_local_equivalent @calls, ptr no_cfi @calls, ptr ptrauth (ptr @calls, i32 2, i64 77, ptr @bytes), ptr addrspacecast (ptr addrspace(3) @0 to ptr), ptr getelementptr inbounds nuw inrange(-8, 16) (i8, ptr @strings, i64 8)]
@arithmetic = global { i64, <2 x ptr>, i64 } { i64 add nuw (i64 ptrtoint (ptr @bytes to i64), i64 1), <2 x ptr> <ptr @bytes, ptr @bytes>, i64 ptrtoaddr (ptr @bytes to i64) }
@alias = weak hidden unnamed_addr alias i8, getelementptr (i8, ptr @strings, i64 1), partition "p"
@resolved = ifunc void (), ptr @resolver

define ptr @resolver() section "t" align 16 gc "shadow-stack" prefix i32 1 prologue i8 -112 {
  ret ptr null
}

define range(i128 -5, 36893488147419103232) i128 @numbers(i32 range(i32 -1, 9) %a, float nofpclass(nan) %f, <4 x i32> %v, { i8, [2 x i32] } %s, ptr %p, target("spirv.Image", float, 1, 2) %t) {
  %1 = udiv exact i32 %a, 3
  %2 = or disjoint i32 %1, 16777216
  %3 = trunc nuw nsw i32 %2 to i8
  %4 = zext nneg i8 %3 to i128
  %5 = icmp samesign ult i32 %1, %2
  %6 = fneg fast float %f
  %7 = frem reassoc nsz float %6, %f
  %8 = fpext contract float %7 to double
  %9 = fcmp ninf une float %7, 0.0
  %10 = select afn i1 %9, float %6, float %7
  %11 = extractelement <4 x i32> %v, i8 %3
  %12 = insertelement <4 x i32> splat (i32 5), i32 %11, i64 1
  %13 = shufflevector <4 x i32> %12, <4 x i32> poison, <2 x i32> <i32 poison, i32 2>
  %14 = icmp sge <2 x i32> %13, zeroinitializer
  %15 = getelementptr nusw i16, ptr %p, <2 x i32> %13
  %16 = extractvalue { i8, [2 x i32] } %s, 1, 1
  %17 = insertvalue { i8, [2 x i32] } undef, i32 %16, 1, 0
  %18 = freeze i128 %4
  %19 = va_arg ptr %p, double
  store <vscale x 2 x i64> splat (i64 3), ptr %p, align 16
  store <vscale x 2 x ptr> splat (ptr @bytes), ptr %p, align 16
  ret i128 %18
}

define void @memory(ptr captures(address, ret: provenance) initializes((0, 4), (8, 12)) %p, i16 %n) memory(read, argmem: readwrite, errnomem: write, target_mem0: none) {
  %1 = alloca i64, i16 %n, align 4294967296, addrspace(5)
  %2 = alloca inalloca i32, align 4
  %3 = alloca swifterror ptr, align 8
  %4 = load atomic volatile i32, ptr %p syncscope("singlethread") acquire, align 4, !noundef !{}, !own !40
  store atomic i32 %4, ptr %p syncscope("wavefront") release, align 8
  fence seq_cst
  %5 = cmpxchg weak volatile ptr %p, i32 %4, i32 1 acq_rel monotonic, align 4
  %6 = atomicrmw volatile fminimum ptr %p, float 1.0 monotonic, align 4
  %7 = atomicrmw usub_sat ptr %p, i32 1 monotonic, align 4
  ret void
}

define float @branches(ptr %target, i1 %c) {
entry:
  br label %"later block"

second:
  %used = phi nnan float [ %ahead, %"later block" ], [ %early, %second ]
  %early = fadd float %ahead, %ahead
  br i1 %c, label %second, label %last

"later block":
  %ahead = sitofp i1 %c to float
  indirectbr ptr %target, [label %second, label %last]

last:
  callbr void asm sideeffect alignstack inteldialect "jmp $0", "!i"() to label %end [label %end]

end:
  ret float 0.0
}

define fastcc float @calls(float %x) #0 comdat {
  %1 = notail call i64 @llvm.read_register.i64(metadata !{!"rsp"})
  %2 = tail call nnan cc77 float @variadic(ptr sret(i8) null) #1 [ "one"(i64 %1, float %x), "none"(), "md"(metadata !"text") ]
  %3 = musttail call fastcc float @calls(float %x)
  ret float %3
}

define void @funclets() personality ptr @variadic {
entry:
  invoke void @funclets() to label %done unwind label %dispatch

dispatch:
  %switch = catchswitch within none [label %handler] unwind label %cleanup

handler:
  %pad = catchpad within %switch [ptr null, i32 64]
  catchret from %pad to label %done

cleanup:
  %clean = cleanuppad within none []
  cleanupret from %clean unwind label %outer

outer:
  %again = catchswitch within none [label %last] unwind to caller

last:
  %any = catchpad within %again []
  unreachable

done:
  ret void
}

define void @debugged(i32 %x) !dbg !4 {
  %slot = alloca i32, align 4, !DIAssignID !30
    #dbg_assign(i32 poison, !7, !DIExpression(), !30, ptr %slot, !DIExpression(DW_OP_deref), !9)
    #dbg_declare(ptr %slot, !7, !DIExpression(), !9)
    #dbg_declare_value(ptr %slot, !7, !DIExpression(), !9)
    #dbg_value(i32 %z, !7, !DIExpression(), !9)
    #dbg_value(!{}, !7, !DIExpression(), !9)
    #dbg_value(!DIArgList(i32 %x, i32 7), !7, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus), !9)
    #dbg_label(!16, !9)
  %y = add i32 %x, 1, !dbg !9
  %z = add i32 %y, 1, !dbg !9
    #dbg_value(i32 %y, !7, !DIExpression(), !9)
  ret void, !dbg !DILocation(line: 1, scope: !4, inlinedAt: !9, isImplicitCode: true, atomGroup: 3, atomRank: 2)
}

declare !type !40 extern_weak void @variadic(...) addrspace(0) allockind("alloc,zeroed") vscale_range(1, 4)
declare i64 @llvm.read_register.i64(metadata)

attributes #0 = { alignstack=16 uwtable(sync) "key"="value" "bare" }
attributes #1 = { cold nounwind }
attributes #2 = { "bss-section"="b" }

!llvm.dbg.cu = !{!0, !29}
!llvm.module.flags = !{!2}
!kinds = !{!17, !18, !19, !20, !21, !22, !23, !24, !25, !26, !27, !28, !31, !32, !33, !34, !35, !41}
!empty = !{}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, producer: "p", isOptimized: true, flags: "-g", runtimeVersion: 2, splitDebugFilename: "a.dwo", emissionKind: FullDebug, enums: !{!15}, retainedTypes: !{!6}, globals: !{!12}, imports: !{!36}, macros: !{!37}, dwoId: 5000000000, splitDebugInlining: false, debugInfoForProfiling: true, nameTableKind: GNU, rangesBaseAddress: true, sysroot: "/", sdk: "s")
!1 = !DIFile(filename: "current.c", directory: "/src", checksumkind: CSK_MD5, checksum: "000102030405060708090a0b0c0d0e0f", source: "int x;")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!4 = distinct !DISubprogram(name: "debugged", linkageName: "d", scope: !22, file: !1, line: 3, type: !5, scopeLine: 4, containingType: !11, virtualIndex: 2, thisAdjustment: -8, flags: DIFlagPrototyped, spFlags: DISPFlagVirtual | DISPFlagDefinition, unit: !0, templateParams: !{!24}, retainedNodes: !{!7, !16}, thrownTypes: !{!6}, annotations: !{!40}, targetFuncName: "t", keyInstructions: true)
!5 = !DISubroutineType(flags: DIFlagLValueReference, cc: DW_CC_nocall, types: !{null, !6})
!6 = !DIBasicType(name: "int", size: 32, align: 16, dataSize: 17, encoding: DW_ATE_signed, num_extra_inhabitants: 3, flags: DIFlagBigEndian)
!7 = !DILocalVariable(name: "x", arg: 1, scope: !8, file: !1, line: 4, type: !6, flags: DIFlagArtificial, align: 64, annotations: !{!40})
!8 = distinct !DILexicalBlock(scope: !4, file: !1, line: 4, column: 2)
!9 = !DILocation(line: 5, column: 7, scope: !8)
!11 = distinct !DICompositeType(tag: DW_TAG_structure_type, name: "s", scope: !22, file: !1, line: 2, baseType: !6, size: 320, align: 8, offset: 16, num_extra_inhabitants: 1, flags: DIFlagPublic, elements: !{!14}, runtimeLang: DW_LANG_Swift, vtableHolder: !11, templateParams: !{!25}, identifier: "id", annotations: !{!40}, specification: !15)
!12 = !DIGlobalVariableExpression(var: !13, expr: !DIExpression(DW_OP_constu, 18446744073709551615, DW_OP_stack_value))
!13 = distinct !DIGlobalVariable(name: "g", linkageName: "l", scope: !0, file: !1, line: 1, type: !11, isLocal: true, isDefinition: true, declaration: !14, templateParams: !{!24}, align: 32, annotations: !{!40})
!14 = !DIDerivedType(tag: DW_TAG_member, name: "m", scope: !11, file: !1, line: 6, baseType: !6, size: 32, align: 8, offset: !7, flags: DIFlagStaticMember, extraData: i32 4, annotations: !{!40})
!15 = !DICompositeType(tag: DW_TAG_enumeration_type, name: "e", size: 32, elements: !{!DIEnumerator(name: "minus", value: -1), !DIEnumerator(name: "huge", value: 36893488147419103232, isUnsigned: true)}, enumKind: DW_APPLE_ENUM_KIND_Closed)
!16 = !DILabel(scope: !4, name: "done", file: !1, line: 9, column: 3, isArtificial: true, coroSuspendIdx: 0)
!17 = !GenericDINode(tag: DW_TAG_entry_point, header: "h", operands: {!6, null, !"s"})
!18 = !DICompositeType(tag: DW_TAG_array_type, baseType: !6, elements: !{!DISubrange(count: 3, lowerBound: -1, stride: !7), !DIGenericSubrange(lowerBound: 1, upperBound: !7, stride: 4)}, dataLocation: !DIExpression(), associated: !7, allocated: !13, rank: 2, bitStride: i64 4)
!19 = !DIFixedPointType(name: "f", size: 16, align: 8, encoding: DW_ATE_signed_fixed, kind: Rational, numerator: -3, denominator: -36893488147419103232)
!20 = !DIStringType(name: "c", stringLength: !7, stringLengthExpression: !DIExpression(), stringLocationExpression: !DIExpression(DW_OP_deref), size: 8, align: 16, encoding: DW_ATE_ASCII)
!21 = !DISubrangeType(name: "r", scope: !22, file: !1, line: 7, size: 8, align: 16, flags: DIFlagPublic, baseType: !6, lowerBound: -2, upperBound: 5, stride: 3, bias: 1)
!22 = !DINamespace(name: "n", scope: !23, exportSymbols: true)
!23 = !DIModule(scope: !1, name: "m", configMacros: "-D", includePath: "/i", apinotes: "a", file: !1, line: 8, isDecl: true)
!24 = !DITemplateTypeParameter(name: "T", type: !6, defaulted: true)
!25 = !DITemplateValueParameter(name: "N", type: !6, defaulted: true, value: ptr @bytes)
!26 = !DIObjCProperty(name: "o", file: !1, line: 9, setter: "set", getter: "get", attributes: 7, type: !6)
!27 = !DICommonBlock(scope: !4, declaration: !13, name: "b", file: !1, line: 10)
!28 = !DILexicalBlockFile(scope: !8, file: !1, discriminator: 6)
!29 = distinct !DICompileUnit(sourceLanguageName: DW_LNAME_C, sourceLanguageVersion: 201112, file: !1)
!30 = distinct !DIAssignID()
!31 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !6, dwarfAddressSpace: 0)
!32 = !DIDerivedType(tag: DW_TAG_LLVM_ptrauth_type, baseType: !31, ptrAuthKey: 2, ptrAuthIsAddressDiscriminated: true, ptrAuthExtraDiscriminator: 1234, ptrAuthIsaPointer: false, ptrAuthAuthenticatesNullValues: true)
!33 = !DIFixedPointType(name: "b", size: 16, encoding: DW_ATE_unsigned_fixed, kind: Binary, factor: -4)
!34 = distinct !DILocation(line: 1, scope: !4, inlinedAt: !9, atomGroup: 1, atomRank: 1)
!35 = !DICompositeType(tag: DW_TAG_variant_part, discriminator: !14)
!36 = !DIImportedEntity(tag: DW_TAG_imported_module, name: "i", scope: !0, entity: !22, file: !1, line: 11, elements: !{})
!37 = !DIMacroFile(line: 12, file: !1, nodes: !{!DIMacro(type: DW_MACINFO_define, line: 13, name: "M", value: "1")})
!40 = !{i64 0, !"tag"}
!41 = !{!41, null, !"", ptr @calls}
