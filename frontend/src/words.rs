//! The words that stand for numbers: calling conventions, and the vocabularies of debug information.

use std::sync::OnceLock;

use attrium_ir::metadata::{NodeKind, Vocabulary};
use rustc_hash::FxHashMap;

/// Words with a common prefix. Each is worth one more than the last, or what follows its `=` in hexadecimal.
pub struct Words {
    pub prefix: &'static str,
    list: &'static str,
    tables: OnceLock<Tables>,
}

struct Tables {
    values: FxHashMap<&'static [u8], u32>,
    names: FxHashMap<u32, &'static str>,
}

impl Words {
    const fn new(prefix: &'static str, list: &'static str) -> Self {
        Self { prefix, list, tables: OnceLock::new() }
    }

    /// Each word without the prefix, and its value.
    pub fn entries(&self) -> impl Iterator<Item = (&'static str, u32)> + use<> {
        self.list.split(' ').scan(0, |next, entry| {
            let explicit = |(name, hex)| (name, u32::from_str_radix(hex, 16).expect("a number in the list"));
            let (name, value) = entry.split_once('=').map_or((entry, *next), explicit);
            *next = value + 1;
            Some((name, value))
        })
    }

    fn tables(&self) -> &Tables {
        self.tables.get_or_init(|| Tables {
            values: self.entries().map(|(name, value)| (name.as_bytes(), value)).collect(),
            names: self.entries().map(|(name, value)| (value, name)).collect(),
        })
    }

    /// The value of a word with its prefix.
    pub fn value(&self, word: &[u8]) -> Option<u32> {
        self.tables().values.get(word.strip_prefix(self.prefix.as_bytes())?).copied()
    }

    /// The word for `value`, without the prefix.
    pub fn name(&self, value: u64) -> Option<&'static str> {
        self.tables().names.get(&u32::try_from(value).ok()?).copied()
    }

    /// The words of an enumerated field, and the largest number that it holds.
    pub fn of(vocabulary: Vocabulary) -> (&'static Self, u64) {
        match vocabulary {
            Vocabulary::Tag => (&TAGS, 0xffff),
            Vocabulary::Encoding => (&ENCODINGS, 0xff),
            Vocabulary::Language => (&LANGUAGES, 0xffff),
            Vocabulary::LanguageName => (&LANGUAGE_NAMES, 0xffff),
            Vocabulary::Dialect => (&DIALECTS, 0xffff),
            Vocabulary::CallingConv => (&DWARF_CONVENTIONS, 0xff),
            Vocabulary::Macinfo => (&MACRO_KINDS, 0xff),
            Vocabulary::EnumKind => (&ENUM_KINDS, 1),
            Vocabulary::Checksum => (&CHECKSUMS, 3),
            Vocabulary::Emission => (&EMISSIONS, 3),
            Vocabulary::NameTable => (&NAME_TABLES, 3),
            Vocabulary::FixedPointKind => (&FIXED_POINT_KINDS, 2),
        }
    }
}

/// `DISPFlagDefinition`
pub const DEFINITION: u64 = 1 << 3;

/// Whether a node needs the word `distinct`. `flags` gives those of a subprogram.
pub fn must_be_distinct(kind: NodeKind, flags: impl FnOnce() -> u64) -> bool {
    matches!(kind, NodeKind::CompileUnit | NodeKind::AssignId)
        || kind == NodeKind::Subprogram && flags() & DEFINITION != 0
}

/// The operation that a plain number stands for among the bounds of a `DIGenericSubrange`.
pub const DW_OP_CONSTS: u64 = 0x11;

/// How many numbers follow an operation in a `DIExpression`.
pub fn argument_count(operation: &str) -> usize {
    match operation {
        "LLVM_convert" | "LLVM_fragment" | "LLVM_extract_bits_sext" | "LLVM_extract_bits_zext" | "bregx" => 2,
        "constu" | "consts" | "deref_size" | "plus_uconst" | "regx" => 1,
        "LLVM_tag_offset" | "LLVM_entry_value" | "LLVM_arg" => 1,
        _ => operation.starts_with("breg").into(),
    }
}

/// `riscv_vls_cc(32)` and its like: each convention has twice the vector length of the last.
pub const RISCV_VLS_CONVENTIONS: std::ops::RangeInclusive<u16> = 112..=123;

/// The words inside `allockind("...")`, from the lowest bit.
pub const ALLOC_KINDS: [&str; 6] = ["alloc", "realloc", "free", "uninitialized", "zeroed", "aligned"];

/// The words inside `denormal_fpenv(...)`. Its payload has two bits each for the outputs and the inputs of all
/// types, and then for those of `float`.
pub const DENORMAL_MODES: [&str; 4] = ["ieee", "preservesign", "positivezero", "dynamic"];

pub static CALLING_CONVENTIONS: Words = Words::new(
    "",
    "ccc fastcc=8 coldcc ghccc anyregcc=d preserve_mostcc preserve_allcc swiftcc cxx_fast_tlscc tailcc \
     cfguard_checkcc swifttailcc preserve_nonecc x86_stdcallcc=40 x86_fastcallcc arm_apcscc arm_aapcscc \
     arm_aapcs_vfpcc msp430_intrcc x86_thiscallcc ptx_kernel ptx_device spir_func=4b spir_kernel \
     intel_ocl_bicc x86_64_sysvcc win64cc x86_vectorcallcc hhvmcc hhvm_ccc x86_intrcc avr_intrcc \
     avr_signalcc amdgpu_vs=57 amdgpu_gs amdgpu_ps amdgpu_cs amdgpu_kernel x86_regcallcc amdgpu_hs \
     amdgpu_ls=5f amdgpu_es aarch64_vector_pcs aarch64_sve_vector_pcs amdgpu_gfx=64 \
     aarch64_sme_preservemost_from_x0=66 aarch64_sme_preservemost_from_x2 amdgpu_cs_chain \
     amdgpu_cs_chain_preserve m68k_rtdcc graalcc riscv_vector_cc=6e aarch64_sme_preservemost_from_x1 \
     amdgpu_gfx_whole_wave=7c cheriot_compartmentcallcc cheriot_compartmentcalleecc cheriot_librarycallcc",
);
pub static TAGS: Words = Words::new(
    "DW_TAG_",
    "null array_type class_type entry_point enumeration_type formal_parameter imported_declaration=8 \
     label=a lexical_block member=d pointer_type=f reference_type compile_unit string_type structure_type \
     subroutine_type=15 typedef union_type unspecified_parameters variant common_block common_inclusion \
     inheritance inlined_subroutine module ptr_to_member_type set_type subrange_type with_stmt \
     access_declaration base_type catch_block const_type constant enumerator file_type friend namelist \
     namelist_item packed_type subprogram template_type_parameter template_value_parameter thrown_type \
     try_block variant_part variable volatile_type dwarf_procedure restrict_type interface_type namespace \
     imported_module unspecified_type partial_unit imported_unit condition=3f shared_type type_unit \
     rvalue_reference_type template_alias coarray_type generic_subrange dynamic_type atomic_type \
     call_site call_site_parameter skeleton_unit immutable_type MIPS_loop=4081 format_label=4101 \
     function_template class_template GNU_BINCL GNU_EINCL GNU_template_template_param \
     GNU_template_parameter_pack GNU_formal_parameter_pack GNU_call_site GNU_call_site_parameter \
     APPLE_property=4200 SUN_function_template SUN_class_template SUN_struct_template SUN_union_template \
     SUN_indirect_inheritance SUN_codeflags SUN_memop_info SUN_omp_child_func SUN_rtti_descriptor \
     SUN_dtor_info SUN_dtor SUN_f90_interface SUN_fortran_vax_structure SUN_hi=42ff LLVM_ptrauth_type \
     ALTIUM_circ_type=5101 ALTIUM_mwa_circ_type ALTIUM_rev_carry_type ALTIUM_rom=5111 \
     LLVM_annotation=6000 GHS_namespace=8004 GHS_using_namespace GHS_using_declaration \
     GHS_template_templ_param UPC_shared_type=8765 UPC_strict_type UPC_relaxed PGI_kanji_type=a000 \
     PGI_interface_block=a020 BORLAND_property=b000 BORLAND_Delphi_string BORLAND_Delphi_dynamic_array \
     BORLAND_Delphi_set BORLAND_Delphi_variant",
);
pub static ENCODINGS: Words = Words::new(
    "DW_ATE_",
    "address=1 boolean complex_float float signed signed_char unsigned unsigned_char imaginary_float \
     packed_decimal numeric_string edited signed_fixed unsigned_fixed decimal_float UTF UCS ASCII \
     HP_complex_float=81 HP_float128 HP_complex_float128 HP_floathpintel HP_imaginary_float90 \
     HP_imaginary_float128",
);
pub static LANGUAGES: Words = Words::new(
    "DW_LANG_",
    "C89=1 C Ada83 C_plus_plus Cobol74 Cobol85 Fortran77 Fortran90 Pascal83 Modula2 Java C99 Ada95 \
     Fortran95 PLI ObjC ObjC_plus_plus UPC D Python OpenCL Go Modula3 Haskell C_plus_plus_03 \
     C_plus_plus_11 OCaml Rust C11 Swift Julia Dylan C_plus_plus_14 Fortran03 Fortran08 RenderScript \
     BLISS Kotlin Zig Crystal C_plus_plus_17=2a C_plus_plus_20 C17 Fortran18 Ada2005 Ada2012 HIP Assembly \
     C_sharp Mojo GLSL GLSL_ES HLSL OpenCL_CPP CPP_for_OpenCL SYCL Metal=3d Ruby=40 Move Hylo \
     Mips_Assembler=8001 GOOGLE_RenderScript=8e57 BORLAND_Delphi=b000",
);
pub static LANGUAGE_NAMES: Words = Words::new(
    "DW_LNAME_",
    "Ada=1 BLISS C C_plus_plus Cobol Crystal D Dylan Fortran Go Haskell Java Julia Kotlin Modula2 Modula3 \
     ObjC ObjC_plus_plus OCaml OpenCL_C Pascal PLI Python RenderScript Rust Swift UPC Zig Assembly \
     C_sharp Mojo GLSL GLSL_ES HLSL OpenCL_CPP CPP_for_OpenCL SYCL Ruby Move Hylo HIP Metal=2c",
);
pub static DWARF_CONVENTIONS: Words = Words::new(
    "DW_CC_",
    "normal=1 program nocall pass_by_reference pass_by_value GNU_renesas_sh=40 GNU_borland_fastcall_i386 \
     BORLAND_safecall=b0 BORLAND_stdcall BORLAND_pascal BORLAND_msfastcall BORLAND_msreturn \
     BORLAND_thiscall BORLAND_fastcall LLVM_vectorcall=c0 LLVM_Win64 LLVM_X86_64SysV LLVM_AAPCS \
     LLVM_AAPCS_VFP LLVM_IntelOclBicc LLVM_SpirFunction LLVM_DeviceKernel LLVM_Swift LLVM_PreserveMost \
     LLVM_PreserveAll LLVM_X86RegCall LLVM_M68kRTD LLVM_PreserveNone LLVM_RISCVVectorCall LLVM_SwiftTail \
     LLVM_RISCVVLSCall GDB_IBM_OpenCL=ff",
);
pub static VIRTUALITIES: Words = Words::new("DW_VIRTUALITY_", "none virtual pure_virtual");
pub static ENUM_KINDS: Words = Words::new("DW_APPLE_ENUM_KIND_", "Closed Open");
pub static OPERATIONS: Words = Words::new(
    "DW_OP_",
    "addr=3 deref=6 const1u=8 const1s const2u const2s const4u const4s const8u const8s constu consts dup \
     drop over pick swap rot xderef abs and div minus mod mul neg not or plus plus_uconst shl shr shra \
     xor bra eq ge gt le lt ne skip lit0 lit1 lit2 lit3 lit4 lit5 lit6 lit7 lit8 lit9 lit10 lit11 lit12 \
     lit13 lit14 lit15 lit16 lit17 lit18 lit19 lit20 lit21 lit22 lit23 lit24 lit25 lit26 lit27 lit28 \
     lit29 lit30 lit31 reg0 reg1 reg2 reg3 reg4 reg5 reg6 reg7 reg8 reg9 reg10 reg11 reg12 reg13 reg14 \
     reg15 reg16 reg17 reg18 reg19 reg20 reg21 reg22 reg23 reg24 reg25 reg26 reg27 reg28 reg29 reg30 \
     reg31 breg0 breg1 breg2 breg3 breg4 breg5 breg6 breg7 breg8 breg9 breg10 breg11 breg12 breg13 breg14 \
     breg15 breg16 breg17 breg18 breg19 breg20 breg21 breg22 breg23 breg24 breg25 breg26 breg27 breg28 \
     breg29 breg30 breg31 regx fbreg bregx piece deref_size xderef_size nop push_object_address call2 \
     call4 call_ref form_tls_address call_frame_cfa bit_piece implicit_value stack_value implicit_pointer \
     addrx constx entry_value const_type regval_type deref_type xderef_type convert reinterpret \
     GNU_push_tls_address=e0 HP_is_value HP_fltconst4 HP_fltconst8 HP_mod_range HP_unmod_range HP_tls \
     INTEL_bit_piece=e8 WASM_location=ed WASM_location_int APPLE_uninit=f0 GNU_implicit_pointer=f2 \
     GNU_entry_value PGI_omp_thread_num=f8 GNU_addr_index=fb GNU_const_index LLVM_user=e9 \
     LLVM_fragment=1000 LLVM_convert LLVM_tag_offset LLVM_entry_value LLVM_implicit_pointer LLVM_arg \
     LLVM_extract_bits_sext LLVM_extract_bits_zext",
);
pub static DIALECTS: Words = Words::new("DW_LLVM_LANG_DIALECT_", "simt=1 tile");
pub static MACRO_KINDS: Words = Words::new("DW_MACINFO_", "define=1 undef start_file end_file vendor_ext=ff");
pub static CHECKSUMS: Words = Words::new("CSK_", "MD5=1 SHA1 SHA256");
pub static EMISSIONS: Words = Words::new("", "NoDebug FullDebug LineTablesOnly DebugDirectivesOnly");
pub static NAME_TABLES: Words = Words::new("", "Default GNU None Apple");
pub static FIXED_POINT_KINDS: Words = Words::new("", "Binary Decimal Rational");
pub static FLAGS: Words = Words::new(
    "DIFlag",
    "Zero Private Protected Public FwdDecl AppleBlock=8 ReservedBit4=10 Virtual=20 Artificial=40 \
     Explicit=80 Prototyped=100 ObjcClassComplete=200 ObjectPointer=400 Vector=800 StaticMember=1000 \
     LValueReference=2000 RValueReference=4000 ExportSymbols=8000 SingleInheritance=10000 \
     MultipleInheritance=20000 VirtualInheritance=30000 IntroducedVirtual=40000 BitField=80000 \
     NoReturn=100000 TypePassByValue=400000 TypePassByReference=800000 EnumClass=1000000 Thunk=2000000 \
     NonTrivial=4000000 BigEndian=8000000 LittleEndian=10000000 AllCallsDescribed=20000000 \
     NameIsSimplified=40000000 IndirectVirtualBase=24",
);
pub static SUBPROGRAM_FLAGS: Words = Words::new(
    "DISPFlag",
    "Zero Virtual PureVirtual LocalToUnit=4 Definition=8 Optimized=10 Pure=20 Elemental=40 Recursive=80 \
     MainSubprogram=100 Deleted=200 ObjCDirect=800",
);
