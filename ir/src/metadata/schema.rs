//! The fields of every kind of node: one table for the readers, the writers, the verifier and the linker.

keywords! {
    /// The kind of a node.
    NodeKind {
        Tuple = "", Expression = "DIExpression", Location = "DILocation",
        GlobalVariableExpression = "DIGlobalVariableExpression", Generic = "GenericDINode",
        Subrange = "DISubrange", GenericSubrange = "DIGenericSubrange", Enumerator = "DIEnumerator",
        BasicType = "DIBasicType", FixedPointType = "DIFixedPointType", StringType = "DIStringType",
        SubrangeType = "DISubrangeType", DerivedType = "DIDerivedType", CompositeType = "DICompositeType",
        SubroutineType = "DISubroutineType", File = "DIFile", CompileUnit = "DICompileUnit",
        Subprogram = "DISubprogram", LexicalBlock = "DILexicalBlock", LexicalBlockFile = "DILexicalBlockFile",
        Namespace = "DINamespace", CommonBlock = "DICommonBlock", Module = "DIModule",
        TemplateTypeParameter = "DITemplateTypeParameter",
        TemplateValueParameter = "DITemplateValueParameter", GlobalVariable = "DIGlobalVariable",
        LocalVariable = "DILocalVariable", Label = "DILabel", ObjCProperty = "DIObjCProperty",
        ImportedEntity = "DIImportedEntity", AssignId = "DIAssignID", Macro = "DIMacro",
        MacroFile = "DIMacroFile",
    }
}

keywords! {
    /// The name of a field of a specialised node.
    Field {
        Align = "align", Allocated = "allocated", Annotations = "annotations", ApiNotes = "apinotes",
        Arg = "arg", Associated = "associated", AtomGroup = "atomGroup", AtomRank = "atomRank",
        Attributes = "attributes", BaseType = "baseType", Bias = "bias", BitStride = "bitStride", Cc = "cc",
        Checksum = "checksum", ChecksumKind = "checksumkind", Column = "column",
        ConfigMacros = "configMacros", ContainingType = "containingType", CoroSuspendIdx = "coroSuspendIdx",
        Count = "count", DataLocation = "dataLocation", DataSize = "dataSize",
        DebugInfoForProfiling = "debugInfoForProfiling", Declaration = "declaration", Defaulted = "defaulted",
        Denominator = "denominator", Dialect = "dialect", Directory = "directory", Discriminator = "discriminator",
        DwarfAddressSpace = "dwarfAddressSpace", DwoId = "dwoId", Elements = "elements",
        EmissionKind = "emissionKind", Encoding = "encoding", Entity = "entity", EnumKind = "enumKind",
        Enums = "enums", ExportSymbols = "exportSymbols", Expr = "expr", ExtraData = "extraData",
        Factor = "factor", File = "file", Filename = "filename", Flags = "flags", Getter = "getter",
        Globals = "globals", Header = "header", Identifier = "identifier", Imports = "imports",
        IncludePath = "includePath", InlinedAt = "inlinedAt", IsArtificial = "isArtificial",
        IsDecl = "isDecl", IsDefinition = "isDefinition", IsImplicitCode = "isImplicitCode",
        IsLocal = "isLocal", IsOptimized = "isOptimized", IsUnsigned = "isUnsigned",
        KeyInstructions = "keyInstructions", Kind = "kind", Language = "language", Line = "line",
        LinkageName = "linkageName", LowerBound = "lowerBound", Macros = "macros", Name = "name",
        NameTableKind = "nameTableKind", Nodes = "nodes", NumExtraInhabitants = "num_extra_inhabitants",
        Numerator = "numerator", Offset = "offset", Producer = "producer",
        PtrAuthAuthenticatesNullValues = "ptrAuthAuthenticatesNullValues",
        PtrAuthExtraDiscriminator = "ptrAuthExtraDiscriminator",
        PtrAuthIsAddressDiscriminated = "ptrAuthIsAddressDiscriminated",
        PtrAuthIsaPointer = "ptrAuthIsaPointer", PtrAuthKey = "ptrAuthKey",
        RangesBaseAddress = "rangesBaseAddress", Rank = "rank", RetainedNodes = "retainedNodes",
        RetainedTypes = "retainedTypes", RuntimeLang = "runtimeLang", RuntimeVersion = "runtimeVersion",
        Scope = "scope", ScopeLine = "scopeLine", Sdk = "sdk", Setter = "setter", Size = "size",
        Source = "source", SourceLanguageName = "sourceLanguageName",
        SourceLanguageVersion = "sourceLanguageVersion", Specification = "specification", SpFlags = "spFlags",
        SplitDebugFilename = "splitDebugFilename", SplitDebugInlining = "splitDebugInlining",
        Stride = "stride", StringLength = "stringLength", StringLengthExpression = "stringLengthExpression",
        StringLocationExpression = "stringLocationExpression", Sysroot = "sysroot", Tag = "tag",
        TargetFuncName = "targetFuncName", TemplateParams = "templateParams",
        ThisAdjustment = "thisAdjustment", ThrownTypes = "thrownTypes", Type = "type", Types = "types",
        Unit = "unit", UpperBound = "upperBound", Value = "value", Var = "var", VirtualIndex = "virtualIndex",
        VtableHolder = "vtableHolder",
    }
}

/// The set of words that names the values of an enumerated field. Values are numbered as in LLVM.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vocabulary {
    /// `DW_TAG_*`
    Tag,
    /// `DW_ATE_*`
    Encoding,
    /// `DW_LANG_*`
    Language,
    /// `DW_LNAME_*`
    LanguageName,
    /// `DW_LLVM_LANG_DIALECT_*`
    Dialect,
    /// `DW_CC_*`
    CallingConv,
    /// `DW_MACINFO_*`
    Macinfo,
    /// `DW_APPLE_ENUM_KIND_*`, stored plus one, as a [`FieldType::Optional`] is.
    EnumKind,
    /// `CSK_*`; zero if there is no checksum.
    Checksum,
    /// `FullDebug` and its like.
    Emission,
    /// `Default`, `GNU`, `None` or `Apple`.
    NameTable,
    /// `Binary`, `Decimal` or `Rational`.
    FixedPointKind,
}

/// What a field holds. The first eight are references, the rest numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldType {
    /// Any metadata, or null.
    Ref,
    /// Any metadata but null.
    Node,
    /// A string; null stands for the empty one.
    String,
    /// A string that may be empty, or null.
    Text,
    /// A size or offset in bits: an `i64` constant, a node, or null.
    Size,
    /// A signed `i64` constant, a node, or null.
    Signed,
    /// A node or null, where text spells `!DIExpression(DW_OP_consts, N)` as `N`.
    Bound,
    /// An integer constant of any width. LLVM does not count it among the operands.
    BigInt,
    /// 0 or 1.
    Bool,
    /// Up to 8 bits.
    U8,
    /// Up to 16 bits.
    U16,
    /// Up to 32 bits.
    U32,
    /// Up to 64 bits.
    U64,
    /// A signed number of 32 bits.
    I32,
    /// Zero if absent, else one more than the number.
    Optional,
    /// `DIFlag*` bits.
    Flags,
    /// `DISPFlag*` bits.
    SpFlags,
    /// One of a set of named values.
    Enum(Vocabulary),
}

impl FieldType {
    /// Whether the field is among [`Node::references`](super::Node::references).
    #[inline]
    pub const fn is_reference(self) -> bool {
        use FieldType::*;
        matches!(self, Ref | Node | String | Text | Size | Signed | Bound | BigInt)
    }
}

/// One field of one kind of node.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct FieldSpec {
    /// Its name.
    pub field: Field,
    /// What it holds.
    pub ty: FieldType,
    /// Whether text must give it.
    pub required: bool,
    /// Whether LLVM prints it even when it has its default.
    pub always_printed: bool,
    /// Its number when text leaves it out.
    pub default: u32,
    pub(super) slot: u8,
}

/// The most words that a node of a fixed shape has after its header.
pub(super) const MAX_SLOTS: usize = 26;

struct Schema {
    fields: &'static [FieldSpec],
    /// Indexed by [`Field`]; out of range for one that the kind lacks.
    positions: [u8; Field::ALL.len()],
    references: u8,
    slots: u8,
}

impl NodeKind {
    /// Its fields, in the order that LLVM prints them. A tuple and a `DIExpression` have none, and
    /// the `operands` of a `GenericDINode` are not among them.
    #[inline]
    pub fn fields(self) -> &'static [FieldSpec] {
        SCHEMAS[self as usize].fields
    }

    /// Its field of this name.
    #[inline]
    pub fn field(self, field: Field) -> Option<&'static FieldSpec> {
        let schema = &SCHEMAS[self as usize];
        schema.fields.get(usize::from(schema.positions[field as usize]))
    }

    /// Whether its fields are all that it has, so that a [`NodeBuilder`](super::NodeBuilder) can make one.
    pub fn has_fixed_shape(self) -> bool {
        !matches!(self, Self::Tuple | Self::Expression | Self::Generic)
    }

    #[inline]
    pub(super) fn reference_count(self) -> usize {
        SCHEMAS[self as usize].references.into()
    }

    #[inline]
    pub(super) fn slot_count(self) -> usize {
        SCHEMAS[self as usize].slots.into()
    }
}

impl FieldSpec {
    const fn new(field: Field, ty: FieldType) -> Self {
        Self { field, ty, required: false, always_printed: false, default: 0, slot: 0 }
    }

    const fn required(self) -> Self {
        Self { required: true, ..self }
    }

    const fn printed(self) -> Self {
        Self { always_printed: true, ..self }
    }

    const fn or(self, default: u32) -> Self {
        Self { default, ..self }
    }

    const fn width(&self) -> u8 {
        if matches!(self.ty, FieldType::U64) { 2 } else { 1 }
    }
}

/// Gives the references their slots in the order of `operands`, and the numbers the slots after them.
const fn with_slots<const N: usize>(mut fields: [FieldSpec; N], operands: &[Field]) -> [FieldSpec; N] {
    let (mut index, mut next_number) = (0, operands.len() as u8);
    while index < N {
        let spec = &mut fields[index];
        if spec.ty.is_reference() {
            while operands[spec.slot as usize] as u8 != spec.field as u8 {
                spec.slot += 1;
            }
        } else {
            spec.slot = next_number;
            next_number += spec.width();
        }
        index += 1;
    }
    fields
}

impl Schema {
    const fn new(fields: &'static [FieldSpec]) -> Self {
        let mut schema = Self { fields, positions: [u8::MAX; Field::ALL.len()], references: 0, slots: 0 };
        let mut index = 0;
        while index < fields.len() {
            schema.positions[fields[index].field as usize] = index as u8;
            schema.references += fields[index].ty.is_reference() as u8;
            schema.slots += fields[index].width();
            index += 1;
        }
        assert!(schema.slots as usize <= MAX_SLOTS);
        schema
    }
}

/// Each entry is `Kind [references in LLVM's operand order] { fields in printed order }`.
macro_rules! schemas {
    ($($kind:ident [$($operand:ident)*] {
        $($field:ident: $ty:ident $(($words:ident))? $(.$option:ident $(($value:literal))?)*),* $(,)?
    })*) => {
        static SCHEMAS: [Schema; NodeKind::ALL.len()] = {
            let mut schemas = [const { Schema::new(&[]) }; NodeKind::ALL.len()];
            $(schemas[NodeKind::$kind as usize] = Schema::new(&const {
                with_slots(
                    [$(FieldSpec::new(Field::$field, FieldType::$ty $((Vocabulary::$words))?)
                        $(.$option($($value)?))*),*],
                    &[$(Field::$operand),*],
                )
            });)*
            schemas
        };
    };
}

schemas! {
    Location [Scope InlinedAt] {
        Line: U32.printed, Column: U16, Scope: Node.required.printed, InlinedAt: Ref, IsImplicitCode: Bool,
        AtomGroup: U64, AtomRank: U8,
    }
    GlobalVariableExpression [Var Expr] {
        Var: Ref.required, Expr: Ref.required,
    }
    Generic [Header] {
        Tag: Enum(Tag).required.printed, Header: String,
    }
    Subrange [Count LowerBound UpperBound Stride] {
        Count: Signed, LowerBound: Signed, UpperBound: Signed, Stride: Signed,
    }
    GenericSubrange [Count LowerBound UpperBound Stride] {
        Count: Bound, LowerBound: Bound, UpperBound: Bound, Stride: Bound,
    }
    Enumerator [Name Value] {
        Name: String.required.printed, Value: BigInt.required.printed, IsUnsigned: Bool,
    }
    BasicType [File Scope Name Size] {
        Tag: Enum(Tag).or(0x24), Name: String, Scope: Ref, File: Ref, Line: U32, Size: Size, Align: U32,
        DataSize: U32, Encoding: Enum(Encoding), NumExtraInhabitants: U32, Flags: Flags,
    }
    FixedPointType [File Scope Name Size Numerator Denominator] {
        Tag: Enum(Tag).or(0x24), Name: String, Scope: Ref, File: Ref, Line: U32, Size: Size, Align: U32,
        Encoding: Enum(Encoding), Flags: Flags, Kind: Enum(FixedPointKind).printed, Factor: I32,
        Numerator: BigInt, Denominator: BigInt,
    }
    StringType [Name Size StringLength StringLengthExpression StringLocationExpression] {
        Tag: Enum(Tag).or(0x12), Name: String, StringLength: Ref, StringLengthExpression: Ref,
        StringLocationExpression: Ref, Size: Size, Align: U32, Encoding: Enum(Encoding),
    }
    SubrangeType [File Scope Name Size BaseType LowerBound UpperBound Stride Bias] {
        Name: String, Scope: Ref, File: Ref, Line: U32, Size: Size, Align: U32, Flags: Flags, BaseType: Ref,
        LowerBound: Signed, UpperBound: Signed, Stride: Signed, Bias: Signed,
    }
    DerivedType [File Scope Name Size Offset BaseType ExtraData Annotations] {
        Tag: Enum(Tag).required.printed, Name: String, Scope: Ref, File: Ref, Line: U32,
        BaseType: Ref.required.printed, Size: Size, Align: U32, Offset: Size, Flags: Flags, ExtraData: Ref,
        DwarfAddressSpace: Optional, Annotations: Ref, PtrAuthKey: U8, PtrAuthIsAddressDiscriminated: Bool,
        PtrAuthExtraDiscriminator: U16, PtrAuthIsaPointer: Bool, PtrAuthAuthenticatesNullValues: Bool,
    }
    CompositeType [File Scope Name Size Offset BaseType Elements VtableHolder TemplateParams Identifier
    Discriminator DataLocation Associated Allocated Rank Annotations Specification BitStride] {
        Tag: Enum(Tag).required.printed, Name: String, Scope: Ref, File: Ref, Line: U32, BaseType: Ref,
        Size: Size, Align: U32, Offset: Size, NumExtraInhabitants: U32, Flags: Flags, Elements: Ref,
        RuntimeLang: Enum(Language), VtableHolder: Ref, TemplateParams: Ref, Identifier: String,
        Discriminator: Ref, DataLocation: Ref, Associated: Ref, Allocated: Ref, Rank: Signed,
        Annotations: Ref, Specification: Ref, EnumKind: Enum(EnumKind), BitStride: Ref,
    }
    SubroutineType [Types] {
        Flags: Flags, Cc: Enum(CallingConv), Types: Ref.required.printed,
    }
    File [Filename Directory Checksum Source] {
        Filename: String.required.printed, Directory: String.required.printed, ChecksumKind: Enum(Checksum),
        Checksum: String, Source: Text,
    }
    CompileUnit [File Producer Flags SplitDebugFilename Enums RetainedTypes Globals Imports Macros Sysroot
    Sdk] {
        Language: Enum(Language), SourceLanguageName: Enum(LanguageName), SourceLanguageVersion: U32,
        File: Node.required.printed, Producer: String, IsOptimized: Bool.printed, Flags: String,
        RuntimeVersion: U32.printed, SplitDebugFilename: String, EmissionKind: Enum(Emission).printed,
        Enums: Ref, RetainedTypes: Ref, Globals: Ref, Imports: Ref, Macros: Ref, DwoId: U64,
        SplitDebugInlining: Bool.or(1), DebugInfoForProfiling: Bool, NameTableKind: Enum(NameTable),
        RangesBaseAddress: Bool, Sysroot: String, Sdk: String, Dialect: Enum(Dialect),
    }
    Subprogram [File Scope Name LinkageName Type Unit Declaration RetainedNodes ContainingType TemplateParams
    ThrownTypes Annotations TargetFuncName] {
        Name: String, LinkageName: String, Scope: Ref.printed, File: Ref, Line: U32, Type: Ref,
        ScopeLine: U32, ContainingType: Ref, VirtualIndex: U32, ThisAdjustment: I32, Flags: Flags,
        SpFlags: SpFlags.printed, Unit: Ref, TemplateParams: Ref, Declaration: Ref, RetainedNodes: Ref,
        ThrownTypes: Ref, Annotations: Ref, TargetFuncName: String, KeyInstructions: Bool,
    }
    LexicalBlock [File Scope] {
        Scope: Node.required.printed, File: Ref, Line: U32, Column: U16,
    }
    LexicalBlockFile [File Scope] {
        Scope: Node.required.printed, File: Ref, Discriminator: U32.required.printed,
    }
    Namespace [Scope Name] {
        Name: String, Scope: Ref.required.printed, ExportSymbols: Bool,
    }
    CommonBlock [Scope Declaration Name File] {
        Scope: Ref.required.printed, Declaration: Ref.printed, Name: String, File: Ref, Line: U32,
    }
    Module [File Scope Name ConfigMacros IncludePath ApiNotes] {
        Scope: Ref.required.printed, Name: String.required, ConfigMacros: String, IncludePath: String,
        ApiNotes: String, File: Ref, Line: U32, IsDecl: Bool,
    }
    TemplateTypeParameter [Name Type] {
        Name: String, Type: Ref.required.printed, Defaulted: Bool,
    }
    TemplateValueParameter [Name Type Value] {
        Tag: Enum(Tag).or(0x30), Name: String, Type: Ref, Defaulted: Bool, Value: Ref.required.printed,
    }
    GlobalVariable [Scope Name File Type LinkageName Declaration TemplateParams Annotations] {
        Name: String, LinkageName: String, Scope: Ref.printed, File: Ref, Line: U32, Type: Ref,
        IsLocal: Bool.printed, IsDefinition: Bool.printed.or(1), Declaration: Ref, TemplateParams: Ref,
        Align: U32, Annotations: Ref,
    }
    LocalVariable [Scope Name File Type Annotations] {
        Name: String, Arg: U16, Scope: Node.required.printed, File: Ref, Line: U32, Type: Ref, Flags: Flags,
        Align: U32, Annotations: Ref,
    }
    Label [Scope Name File] {
        Scope: Node.required.printed, Name: String.required, File: Ref.required, Line: U32.required,
        Column: U32, IsArtificial: Bool, CoroSuspendIdx: Optional,
    }
    ObjCProperty [Name File Getter Setter Type] {
        Name: String, File: Ref, Line: U32, Setter: String, Getter: String, Attributes: U32, Type: Ref,
    }
    ImportedEntity [Scope Entity Name File Elements] {
        Tag: Enum(Tag).required.printed, Name: String, Scope: Ref.required.printed, Entity: Ref, File: Ref,
        Line: U32, Elements: Ref,
    }
    AssignId [] {}
    Macro [Name Value] {
        Type: Enum(Macinfo).required.printed, Line: U32, Name: String.required, Value: String,
    }
    MacroFile [File Nodes] {
        Type: Enum(Macinfo).or(3), Line: U32, File: Ref.required.printed, Nodes: Ref,
    }
}
