; Scalar TBAA tags, module flags, and debug info with no version, which goes.
source_filename = "metadata"

@categories = global i32 0, section "__DATA, __objc_catlist, regular, no_dead_strip"

define void @f(ptr %p) !dbg !22 {
  store i32 0, ptr %p, !tbaa !1, !dbg !23
  store i32 0, ptr %p, !tbaa !2
  br label %plain

plain:
  br i1 poison, label %plain, label %unrolled, !llvm.loop !24

unrolled:
  br label %unrolled, !llvm.loop !25
}

!0 = !{!"root"}
!1 = !{!"char", !0}
!2 = !{!"const", !0, i64 1}

!llvm.module.flags = !{!10, !11, !12, !13, !14, !15, !16}
!10 = !{i32 7, !"PIC Level", i32 2}
!11 = !{i32 1, !"PIE Level", i32 2}
!12 = !{i32 1, !"sign-return-address-all", i32 1}
!13 = !{i32 1, !"Objective-C Image Info Version", i32 0}
!14 = !{i32 1, !"Objective-C Image Info Section", !"a, b, c"}
!15 = !{i32 4, !"Objective-C Garbage Collection", i32 83953408}
!16 = !{i32 1, !"amdgpu_code_object_version", i32 500}

!llvm.dbg.cu = !{!20}
!20 = distinct !DICompileUnit(language: DW_LANG_C99, file: !21)
!21 = !DIFile(filename: "f.c", directory: "")
!22 = distinct !DISubprogram(name: "f", spFlags: DISPFlagDefinition, unit: !20)
!23 = !DILocation(line: 1, scope: !22)
!24 = distinct !{!24, !23, !23}
!25 = distinct !{!25, !23, !{!"llvm.loop.unroll.disable"}}
