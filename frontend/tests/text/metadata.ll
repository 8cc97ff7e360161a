source_filename = "metadata"

@g = global i32 0, !dbg !0

define void @f(i32 %x) !dbg !20 {
  %p = alloca i32, align 4, !DIAssignID !64
    #dbg_declare(ptr %p, !35, !DIExpression(), !65)
    #dbg_value(!DIArgList(i32 %x, i32 %later, i8 1), !19, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_LLVM_convert, 32, DW_ATE_signed, DW_OP_stack_value, DW_OP_LLVM_fragment, 0, 8), !65)
    #dbg_value(!4, !19, !DIExpression(DW_OP_constu, 18446744073709551615, DW_OP_minus, DW_OP_deref_size, 4), !65)
    #dbg_assign(i32 poison, !19, !DIExpression(), !64, ptr %p, !DIExpression(DW_OP_plus_uconst, 4), !65)
    #dbg_declare_value(i32 %x, !19, !DIExpression(), !65)
    #dbg_label(!66, !65)
  %later = add i32 %x, 1, !dbg !67
  ret void, !dbg !69
}

!llvm.dbg.cu = !{!2, !15}
!llvm.module.flags = !{!17}
!all = !{!18, !40, !32, !33, !41, !42, !43, !44, !27, !24, !37, !29, !25, !10, !9, !45, !30, !46, !48, !49, !23, !50, !51, !52, !53, !54, !55, !56, !57, !58, !59, !60, !61, !62, !63, !DIExpression(DW_OP_deref)}
!empty = !{}

!0 = !DIGlobalVariableExpression(var: !1, expr: !DIExpression())
!1 = distinct !DIGlobalVariable(name: "g", linkageName: "_g", scope: !2, file: !3, line: 1, type: !6, isLocal: true, isDefinition: true, templateParams: !4, align: 32, annotations: !4)
!2 = distinct !DICompileUnit(language: DW_LANG_C11, file: !3, producer: "p", isOptimized: true, flags: "-O2", runtimeVersion: 2, splitDebugFilename: "a.dwo", emissionKind: FullDebug, enums: !4, retainedTypes: !5, globals: !7, imports: !8, macros: !11, dwoId: 18446744073709551615, splitDebugInlining: false, debugInfoForProfiling: true, nameTableKind: Apple, rangesBaseAddress: true, sysroot: "/", sdk: "s")
!3 = !DIFile(filename: "a.c", directory: "", checksumkind: CSK_MD5, checksum: "000102030405060708090a0b0c0d0e0f")
!4 = !{}
!5 = !{!6}
!6 = !DIBasicType(name: "int", size: 32, align: 32, dataSize: 31, encoding: DW_ATE_signed, num_extra_inhabitants: 3, flags: DIFlagBigEndian)
!7 = !{!0}
!8 = !{!9}
!9 = !DIImportedEntity(tag: DW_TAG_imported_module, name: "i", scope: !2, entity: !10, file: !3, line: 1, elements: !4)
!10 = !DIModule(scope: null, name: "m", configMacros: "-D", includePath: "/i", apinotes: "n", file: !3, line: 1, isDecl: true)
!11 = !{!12}
!12 = !DIMacroFile(line: 1, file: !3, nodes: !13)
!13 = !{!14}
!14 = !DIMacro(type: DW_MACINFO_define, line: 2, name: "M", value: "1")
!15 = distinct !DICompileUnit(sourceLanguageName: DW_LNAME_C_plus_plus, sourceLanguageVersion: 202002, file: !16, isOptimized: false, runtimeVersion: 0, emissionKind: NoDebug)
!16 = !DIFile(filename: "b.c", directory: "/d", source: "")
!17 = !{i32 2, !"Debug Info Version", i32 3}
!18 = !DISubrange(count: 0, lowerBound: -1, stride: !19)
!19 = !DILocalVariable(scope: !20, type: !6)
!20 = distinct !DISubprogram(name: "f", linkageName: "_f", scope: !3, file: !3, line: 2, type: !21, scopeLine: 3, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !2, templateParams: !36, declaration: !23, retainedNodes: !34, thrownTypes: !5, annotations: !38, targetFuncName: "t", keyInstructions: true)
!21 = !DISubroutineType(flags: DIFlagLValueReference, cc: DW_CC_LLVM_Swift, types: !22)
!22 = !{null, !6}
!23 = !DISubprogram(name: "f", scope: null, containingType: !24, virtualIndex: 0, thisAdjustment: -8, spFlags: DISPFlagPureVirtual)
!24 = distinct !DICompositeType(tag: DW_TAG_class_type, name: "c", scope: !25, file: !3, line: 1, size: 64, align: 8, offset: 8, num_extra_inhabitants: 1, flags: DIFlagProtected | DIFlagVirtualInheritance | DIFlagTypePassByValue, elements: !26, runtimeLang: DW_LANG_ObjC, vtableHolder: !24, templateParams: !28, identifier: "_c", annotations: !4, specification: !30)
!25 = !DINamespace(name: "n", scope: null, exportSymbols: true)
!26 = !{!27}
!27 = !DIDerivedType(tag: DW_TAG_member, name: "m", scope: !24, file: !3, line: 1, baseType: !6, size: 3, align: 8, offset: 5, flags: DIFlagPublic | DIFlagBitField, extraData: i64 0, annotations: !4)
!28 = !{!29}
!29 = !DITemplateValueParameter(tag: DW_TAG_GNU_template_template_param, name: "U", value: !"v")
!30 = !DICompositeType(tag: DW_TAG_enumeration_type, baseType: !6, elements: !31, enumKind: DW_APPLE_ENUM_KIND_Closed)
!31 = !{!32, !33}
!32 = !DIEnumerator(name: "min", value: -9223372036854775808)
!33 = !DIEnumerator(name: "max", value: 340282366920938463463374607431768211455, isUnsigned: true)
!34 = !{!35}
!35 = !DILocalVariable(name: "x", arg: 1, scope: !20, file: !3, line: 2, type: !6, flags: DIFlagArtificial | DIFlagObjectPointer, align: 64)
!36 = !{!37}
!37 = !DITemplateTypeParameter(name: "T", type: !6, defaulted: true)
!38 = !{!39}
!39 = !{!"a", !"b"}
!40 = !DIGenericSubrange(lowerBound: -3, upperBound: !DIExpression(DW_OP_push_object_address, DW_OP_deref), stride: 4)
!41 = !DIFixedPointType(name: "q", size: 16, encoding: DW_ATE_signed_fixed, kind: Binary, factor: -4)
!42 = !DIFixedPointType(name: "r", size: 16, encoding: DW_ATE_unsigned_fixed, kind: Rational, numerator: 1, denominator: 30)
!43 = !DIStringType(name: "s", stringLength: !19, stringLengthExpression: !DIExpression(), stringLocationExpression: !DIExpression(DW_OP_deref), size: 8, encoding: DW_ATE_UTF)
!44 = !DISubrangeType(name: "t", scope: !3, file: !3, line: 1, size: 8, align: 8, baseType: !6, lowerBound: i64 0, upperBound: i64 7, bias: i64 -1)
!45 = !DICommonBlock(scope: !20, declaration: null, name: "b", file: !3, line: 1)
!46 = !DICompositeType(tag: DW_TAG_array_type, baseType: !6, size: !19, elements: !47, dataLocation: !DIExpression(), associated: !19, allocated: !19, rank: 0, bitStride: i64 3)
!47 = !{!18}
!48 = !DIObjCProperty(name: "p", file: !3, line: 1, setter: "s", getter: "g", attributes: 7, type: !6)
!49 = !GenericDINode(tag: 65535, header: "h\00", operands: {!6, null, !"s"})
!50 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: null, dwarfAddressSpace: 0)
!51 = !DIDerivedType(tag: DW_TAG_LLVM_ptrauth_type, baseType: !50, ptrAuthKey: 2, ptrAuthIsAddressDiscriminated: false, ptrAuthExtraDiscriminator: 9, ptrAuthIsaPointer: true, ptrAuthAuthenticatesNullValues: false)
!52 = !DIDerivedType(tag: DW_TAG_inheritance, baseType: !24, flags: DIFlagIndirectVirtualBase | 2097152)
!53 = !DIBasicType(tag: DW_TAG_unspecified_type, name: "nullptr")
!54 = !DITemplateValueParameter(type: !6, value: ptr @g)
!55 = !GenericDINode(tag: DW_TAG_entry_point)
!56 = !DISubprogram(scope: null, spFlags: 0)
!57 = !DIEnumerator(name: "", value: 0)
!58 = !{!"\00\E2\98\83\22", ptr @f, <2 x i8> <i8 1, i8 2>, !59}
!59 = distinct !{}
!60 = !DIFixedPointType(name: "z", encoding: DW_ATE_signed_fixed, kind: Decimal)
!61 = !DIEnumerator(name: "top", value: 18446744073709551615, isUnsigned: true)
!62 = !DIMacroFile(file: !3)
!63 = !DISubrangeType(baseType: !6, lowerBound: i64 1, upperBound: !19)
!64 = distinct !DIAssignID()
!65 = !DILocation(line: 4294967295, column: 65535, scope: !20)
!66 = !DILabel(scope: !20, name: "l", file: !3, line: 4, column: 2, isArtificial: true, coroSuspendIdx: 0)
!67 = distinct !DILocation(line: 1, scope: !68, inlinedAt: !65, isImplicitCode: true, atomGroup: 7, atomRank: 2)
!68 = distinct !DILexicalBlock(scope: !20, file: !3, line: 5, column: 6)
!69 = !DILocation(line: 0, scope: !70)
!70 = !DILexicalBlockFile(scope: !68, file: !3, discriminator: 0)
